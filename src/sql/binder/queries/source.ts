/** Rows and the names for their columns, and the ways to add to them. */
import { SqlError, SqlState } from '../../errors.ts';
import type { Alias, Position } from '../../parser/ast.ts';
import type { Expression } from '../../plan/expression.ts';
import { reference } from '../../plan/expressions.ts';
import { select } from '../../plan/nodes.ts';
import type { Plan, PlanColumn } from '../../plan/plan.ts';
import type { Binder } from '../binder.ts';
import type { Scope } from '../scope.ts';

export interface Source {
  readonly plan: Plan;
  readonly scope: Scope;
}

/** What a SELECT without FROM reads. */
export const ONE_ROW: Plan = { kind: 'values', rows: [[]], columns: [] };

export function renameColumns(columns: readonly PlanColumn[], alias: Alias, what: string, position: Position): PlanColumn[] {
  if (alias.columns.length > columns.length) {
    const message = `${what} "${alias.name}" has ${columns.length} columns available but ${alias.columns.length} columns specified`;
    throw new SqlError(SqlState.InvalidColumnReference, message, { position });
  }
  return columns.map((column, index) => ({ ...column, name: alias.columns[index] ?? column.name }));
}

export function renameOutputs(plan: Plan, alias: Alias, what: string, position: Position): Plan {
  return alias.columns.length === 0 ? plan : select(plan, renameColumns(plan.columns, alias, what, position));
}

/** Gives a column for each value: the input's own if it is one of those, and otherwise a new one after them. */
export function extend(
  binder: Binder,
  input: Plan,
  values: readonly { readonly name: string; readonly value: Expression }[],
): { plan: Plan; columns: PlanColumn[] } {
  const all = [...input.columns];
  const expressions = all.map(reference);
  const columns = values.map(({ name, value }) => {
    if (value.kind === 'column' && input.columns.some(({ id }) => id === value.id)) return { id: value.id, name, type: value.type };
    const column = binder.column(name, value.type);
    all.push(column);
    expressions.push(value);
    return column;
  });
  return { plan: all.length === input.columns.length ? input : { kind: 'project', input, expressions, columns: all }, columns };
}
