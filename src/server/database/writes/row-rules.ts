import { Batch } from '../../../dataflow/batch/batch.ts';
import { type Column, NumberColumn, TextColumn } from '../../../dataflow/batch/column.ts';
import { compileRowFunction } from '../../../dataflow/codegen/row-loop.ts';
import { SqlError, SqlState, toSqlError } from '../../../sql/errors.ts';
import type { WritableDefinition } from '../../../sql/plan/command.ts';
import type { Permissions } from '../../../sql/plan/permissions.ts';
import type { ColumnDefinition } from '../../../sql/plan/relation.ts';
import { definitionOf } from '../../../sql/types/catalog.ts';
import type { EvalContext } from '../../../sql/types/type.ts';
import type { Row, Value } from '../../../sql/types/value.ts';

/** Told of a row that cannot be written. It throws, or returns to have the row left out. */
export type Reject = (error: SqlError, row: number) => void;

export const rejectAll: Reject = (error) => {
  throw error;
};

const LONGEST_SHOWN = 64;

/** As PostgreSQL shows values in the detail of an error. */
export function describeValues(values: Row, columns: readonly ColumnDefinition[], context: EvalContext): string {
  const texts = columns.flatMap(({ type, hidden }, i) => (hidden ? [] : [values[i] === null ? 'null' : definitionOf(type).format(values[i], context)]));
  return `(${texts.map((text) => (text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN).replace(/[\ud800-\udbff]$/, '')}...` : text)).join(', ')})`;
}

/** As in PostgreSQL, an error shows the values of a row only to a role that may read every row there. */
export interface Audience {
  readonly evaluation: EvalContext;
  readonly permissions: Permissions;
}

const mayHoldNull = (column: Column): boolean => !(column instanceof NumberColumn || column instanceof TextColumn) || column.nulls !== undefined;

/** What a row needs by itself: its generated columns, NOT NULL, CHECK, and a finite event time. */
export class RowRules {
  readonly #target: WritableDefinition;
  readonly #context: EvalContext;
  readonly #permissions: Permissions;
  readonly #checks: readonly { readonly name: string; readonly test: (row: Row) => Value }[];
  readonly #generated: readonly { readonly column: number; readonly compute: (row: Row) => Value }[];

  constructor(target: WritableDefinition, { evaluation: context, permissions }: Audience) {
    this.#target = target;
    this.#context = context;
    this.#permissions = permissions;
    this.#checks = target.checks.map(({ name, condition }) => ({ name, test: compileRowFunction(condition.value, context) }));
    this.#generated = target.columns.flatMap(({ generated }, column) => (generated ? [{ column, compute: compileRowFunction(generated.value, context) }] : []));
  }

  /** Returns the rows that pass, whole, and their numbers unless all do. It gives their time range if it knows it. */
  apply(batch: Batch, reject: Reject): { readonly batch: Batch; readonly passed?: Uint32Array; readonly timeRange?: [number, number] } {
    const target = this.#target;
    const required = target.columns.flatMap(({ notNull }, i) => (notNull && mayHoldNull(batch.columns[i]) ? [i] : []));
    const timeRange = timeRangeOf(target, batch);
    const isFinite = timeRange?.every(Number.isFinite) ?? true;
    if (required.length + this.#checks.length + this.#generated.length === 0 && isFinite) return { batch, timeRange };
    const rows = batch.rows();
    const numbers: number[] = [];
    for (const [i, row] of rows.entries()) {
      const error = this.#generate(row) ?? this.#violation(row, required);
      if (error) reject(error.with({ table: target.name, detail: this.#describe(row) }), i);
      else numbers.push(i);
    }
    const whole = this.#generated.length === 0 ? batch : Batch.fromRows(rows, target.columns.length);
    if (numbers.length === batch.length) return { batch: whole };
    const passed = Uint32Array.from(numbers);
    return { batch: whole.select(passed), passed };
  }

  #describe(row: Row): string | undefined {
    const target = this.#target;
    return this.#permissions.mayReadAll(target) ? `Failing row contains ${describeValues(row, target.columns, this.#context)}.` : undefined;
  }

  #generate(row: Value[]): SqlError | undefined {
    try {
      for (const { column, compute } of this.#generated) row[column] = compute(row);
      return undefined;
    } catch (error) {
      return toSqlError(error);
    }
  }

  #violation(row: Row, required: readonly number[]): SqlError | undefined {
    const target = this.#target;
    const missing = required.find((column) => row[column] === null);
    if (missing !== undefined) {
      const column = target.columns[missing].name;
      return new SqlError(SqlState.NotNullViolation, `null value in column "${column}" of relation "${target.name}" violates not-null constraint`, { column });
    }
    const time = target.kind === 'stream' ? target.watermark?.column : undefined;
    if (time !== undefined && !Number.isFinite(Number(row[time]))) {
      const column = target.columns[time].name;
      return new SqlError(SqlState.DatetimeFieldOverflow, `event time in column "${column}" of stream "${target.name}" must be finite`, { column });
    }
    try {
      const constraint = this.#checks.find(({ test }) => test(row) === false)?.name;
      if (constraint === undefined) return undefined;
      return new SqlError(SqlState.CheckViolation, `new row for relation "${target.name}" violates check constraint "${constraint}"`, { constraint });
    } catch (error) {
      return toSqlError(error);
    }
  }
}

/** The least and greatest event time of some rows, to the nearest double. */
export function timeRangeOf(target: WritableDefinition, batch: Batch): [number, number] | undefined {
  if (target.kind !== 'stream' || !target.watermark) return undefined;
  const times = batch.columns[target.watermark.column].values();
  let least = Infinity;
  let greatest = -Infinity;
  for (let i = 0; i < times.length; i++) {
    const time = Number(times[i]);
    if (time < least) least = time;
    if (time > greatest) greatest = time;
  }
  return [least, greatest];
}
