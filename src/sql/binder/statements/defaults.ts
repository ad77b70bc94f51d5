import type { Expression } from '../../plan/expression.ts';
import { constant } from '../../plan/expressions.ts';
import type { Values } from '../../plan/plan.ts';
import type { ColumnDefinition } from '../../plan/relation.ts';
import { withFreshIds } from '../../plan/renumber.ts';
import type { Binder } from '../binder.ts';

/** A stored expression has ids from the statement that made it, which may be in use in this one. */
export function defaultOf(binder: Binder, column: ColumnDefinition): Expression {
  const stored = column.default ?? constant(null, column.type);
  if (stored.kind === 'constant') return stored;
  const row: Values = { kind: 'values', rows: [[stored]], columns: [] };
  return (withFreshIds(row, () => binder.nextId()) as Values).rows[0][0];
}
