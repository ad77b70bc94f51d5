import { isRisky, isVolatile } from '../../plan/effects.ts';
import type { Expression } from '../../plan/expression.ts';
import { columnsRead, conjunction, readsOnly } from '../../plan/expressions.ts';
import { isPairing } from '../../plan/nodes.ts';
import { hasSubquery } from '../../plan/operands.ts';
import type { Join, JoinKey, Plan, PlanColumn } from '../../plan/plan.ts';

/** A join on `conditions`, with a key for each that can be one. `mark` is the last column of a mark join. */
export function joinOn(type: Join['type'], left: Plan, right: Plan, conditions: readonly Expression[], mark?: PlanColumn): Join {
  const candidates = conditions.map((condition) => keyOf(condition, left.columns, right.columns));
  // A key is computed for every row, so the other keys would no longer guard it.
  const safe = candidates.map((key, index) => (key && !isRisky(conditions[index]) ? key : undefined));
  const chosen = safe.some((key) => key !== undefined) ? safe : candidates;
  const rest = conditions.filter(
    (condition, index) => !chosen[index] && !(condition.kind === 'constant' && condition.value === true),
  );
  return {
    kind: 'join',
    type,
    left,
    right,
    keys: chosen.filter((key) => key !== undefined),
    ...(rest.length > 0 && { condition: conjunction(rest) }),
    columns: [...left.columns, ...(isPairing(type) ? right.columns : []), ...(mark ? [mark] : [])],
  };
}

/** `join` with other inputs and conditions. */
export function rejoin(join: Join, left: Plan, right: Plan, conditions: readonly Expression[]): Join {
  const rebuilt = joinOn(join.type, left, right, conditions, join.type === 'mark' ? join.columns.at(-1) : undefined);
  return join.lateral ? { ...rebuilt, lateral: true } : rebuilt;
}

/** The two sides of `=` or IS NOT DISTINCT FROM, each way round. */
export function equalitiesOf(condition: Expression): JoinKey[] {
  if (condition.kind !== 'compare' || (condition.operator !== '=' && condition.operator !== 'is not distinct from')) return [];
  if (isVolatile(condition) || hasSubquery(condition)) return [];
  const { left, right } = condition;
  const nullsMatch = condition.operator !== '=';
  return [
    { left, right, nullsMatch },
    { left: right, right: left, nullsMatch },
  ];
}

function keyOf(condition: Expression, left: readonly PlanColumn[], right: readonly PlanColumn[]): JoinKey | undefined {
  const isOver = (side: Expression, columns: readonly PlanColumn[]): boolean =>
    columnsRead([side]).length > 0 && readsOnly(side, columns);
  return equalitiesOf(condition).find((key) => isOver(key.left, left) && isOver(key.right, right));
}
