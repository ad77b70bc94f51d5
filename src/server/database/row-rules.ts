import type { Batch } from '../../dataflow/batch/batch.ts';
import { type Column, NumberColumn, TextColumn } from '../../dataflow/batch/column.ts';
import { compileRowFunction } from '../../dataflow/codegen/row-loop.ts';
import { SqlError, SqlState, toSqlError } from '../../sql/errors.ts';
import type { WritableDefinition } from '../../sql/plan/command.ts';
import type { ColumnDefinition } from '../../sql/plan/relation.ts';
import { definitionOf } from '../../sql/types/catalog.ts';
import type { EvalContext } from '../../sql/types/type.ts';
import type { Row, Value } from '../../sql/types/value.ts';

/** Told of a row that cannot be written. It throws, or returns to have the row left out. */
export type Reject = (error: SqlError, row: number) => void;

export const rejectAll: Reject = (error) => {
  throw error;
};

const LONGEST_SHOWN = 64;

/** As PostgreSQL shows values in the detail of an error. */
export function describeValues(values: Row, columns: readonly ColumnDefinition[], context: EvalContext): string {
  const texts = columns.map(({ type }, i) => (values[i] === null ? 'null' : definitionOf(type).format(values[i], context)));
  return `(${texts.map((text) => (text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN).replace(/[\ud800-\udbff]$/, '')}...` : text)).join(', ')})`;
}

const mayHoldNull = (column: Column): boolean => !(column instanceof NumberColumn || column instanceof TextColumn) || column.nulls !== undefined;

/** The rules that a row must keep by itself: NOT NULL, CHECK, and a finite event time. */
export class RowRules {
  readonly #target: WritableDefinition;
  readonly #context: EvalContext;
  readonly #checks: readonly { readonly name: string; readonly test: (row: Row) => Value }[];

  constructor(target: WritableDefinition, context: EvalContext) {
    this.#target = target;
    this.#context = context;
    this.#checks = target.checks.map(({ name, condition }) => ({ name, test: compileRowFunction(condition, context) }));
  }

  /** Returns the numbers of the rows that pass, or nothing if all do. */
  check(batch: Batch, reject: Reject): Uint32Array | undefined {
    const target = this.#target;
    const required = target.columns.flatMap(({ notNull }, i) => (notNull && mayHoldNull(batch.columns[i]) ? [i] : []));
    const isFinite = timeRangeOf(target, batch)?.every(Number.isFinite) ?? true;
    if (required.length === 0 && this.#checks.length === 0 && isFinite) return undefined;
    const passed: number[] = [];
    for (const [i, row] of batch.rows().entries()) {
      const error = this.#violation(row, required);
      if (error) reject(error.with({ table: target.name, detail: `Failing row contains ${describeValues(row, target.columns, this.#context)}.` }), i);
      else passed.push(i);
    }
    return passed.length === batch.length ? undefined : Uint32Array.from(passed);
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
