import { SqlError, SqlState } from '../../errors.ts';
import type { OverClause, SelectBody } from '../../parser/ast.ts';
import type { Expression } from '../../plan/expression.ts';
import { BOOL, constant, reference } from '../../plan/expressions.ts';
import type { OverCall, Plan, PlanColumn } from '../../plan/plan.ts';
import { expressionsOfOverCall, mapOverCall } from '../../plan/walk.ts';
import type { DataType } from '../../types/type.ts';
import type { Binder } from '../binder.ts';
import { type OrderedValue, sameExpressions, sameOrder } from '../expressions/sort-keys.ts';
import { extend } from './source.ts';

export interface Partitioning {
  readonly partitionBy: readonly Expression[];
  readonly orderBy: readonly OrderedValue[];
}

interface Group extends Partitioning {
  readonly calls: OverCall[];
  readonly columns: PlanColumn[];
}

/** The window functions of one SELECT, grouped by how they partition and order its rows, and its WINDOW clause. */
export class Windowing {
  readonly named = new Map<string, OverClause>();
  private readonly binder: Binder;
  private groups: Group[] = [];

  constructor(binder: Binder, definitions: SelectBody['windows'] = []) {
    this.binder = binder;
    for (const { name, clause } of definitions) {
      if (this.named.has(name))
        throw new SqlError(SqlState.WindowingError, `window "${name}" is already defined`, { position: clause.position });
      this.named.set(name, this.resolve(clause));
    }
  }

  get columns(): PlanColumn[] {
    return this.groups.flatMap(({ columns }) => columns);
  }

  /** The clause, with what it takes from a named window written out. */
  resolve(clause: OverClause): OverClause {
    const { base, position } = clause;
    if (!base) return clause;
    const known = this.named.get(base.name);
    if (!known) throw new SqlError(SqlState.UndefinedObject, `window "${base.name}" does not exist`, { position });
    if (!base.copies) return known;
    const invalid = (message: string): SqlError => new SqlError(SqlState.WindowingError, message, { position });
    if (clause.partitionBy.length > 0) throw invalid(`cannot override PARTITION BY clause of window "${base.name}"`);
    if (clause.orderBy.length > 0 && known.orderBy.length > 0)
      throw invalid(`cannot override ORDER BY clause of window "${base.name}"`);
    if (known.frame) throw invalid(`cannot copy window "${base.name}" because it has a frame clause`);
    return { partitionBy: known.partitionBy, orderBy: [...known.orderBy, ...clause.orderBy], frame: clause.frame, position };
  }

  add(partitioning: Partitioning, call: OverCall, name: string, type: DataType): Expression {
    let group = this.groups.find((known) => samePartitioning(known, partitioning));
    if (!group) this.groups.push((group = { ...partitioning, calls: [], columns: [] }));
    let index = group.calls.findIndex((known) => sameCall(known, call));
    if (index < 0) {
      index = group.calls.push(call) - 1;
      group.columns.push(this.binder.column(name, type));
    }
    return reference(group.columns[index]);
  }

  regroup(map: (expression: Expression) => Expression): void {
    this.groups = this.groups.map(({ partitionBy, orderBy, calls, columns }) => ({
      partitionBy: partitionBy.map(map),
      orderBy: orderBy.map((key) => ({ ...key, value: map(key.value) })),
      calls: calls.map((call) => mapOverCall(call, map)),
      columns,
    }));
  }

  apply(rows: Plan): Plan {
    return this.groups.reduce((below, { partitionBy, orderBy, calls, columns }): Plan => {
      const values = [...partitionBy, ...orderBy.map(({ value }) => value)];
      const { plan: input, columns: keys } = extend(
        this.binder,
        below,
        values.map((value, i) => ({ name: `key${i + 1}`, value })),
      );
      return {
        kind: 'over',
        input,
        partitionBy: [...new Set(keys.slice(0, partitionBy.length).map(({ id }) => id))],
        orderBy: orderBy.map(({ descending, nullsFirst }, i) => ({
          column: keys[partitionBy.length + i].id,
          descending,
          nullsFirst,
        })),
        calls,
        columns: [...input.columns, ...columns],
      };
    }, rows);
  }
}

function samePartitioning(a: Partitioning, b: Partitioning): boolean {
  return sameExpressions(a.partitionBy, b.partitionBy) && sameOrder(a.orderBy, b.orderBy);
}

function sameCall(a: OverCall, b: OverCall): boolean {
  const outline = (call: OverCall): string => JSON.stringify(mapOverCall(call, () => constant(null, BOOL)));
  return outline(a) === outline(b) && sameExpressions(expressionsOfOverCall(a), expressionsOfOverCall(b));
}
