/** FOR UPDATE and its kin, which lock whole tables. */
import { notSupported, SqlError, SqlState } from '../../errors.ts';
import type { LockingClause, QualifiedName } from '../../parser/ast.ts';
import type { Plan, Scan } from '../../plan/plan.ts';
import { KIND_NAMES } from '../../plan/relation.ts';
import { inputsOf } from '../../plan/walk.ts';
import type { Binder } from '../binder.ts';
import type { Scope } from '../scope.ts';

/** Each row of a locking query must come from one row of each table. */
function obstacleIn(node: Plan): string | undefined {
  if (node.kind === 'aggregate') return 'DISTINCT, GROUP BY, HAVING or aggregate functions';
  if (node.kind === 'sort' && node.partitionBy) return 'DISTINCT clause';
  if (node.kind === 'over') return 'window functions';
  return node.kind === 'union' ? 'UNION/INTERSECT/EXCEPT' : undefined;
}

/** `plan` is that of the whole SELECT, and `scope` that of its FROM. */
export function lockRows(binder: Binder, clause: LockingClause, plan: Plan, scope: Scope): void {
  const { strength, of } = clause;
  if (binder.mode === 'continuous') throw notSupported(`${strength} in a materialized view, a sink or a subscription`);
  const items = new Set(scope.ranges.map((range) => range.plan));
  const locked = of.length === 0 ? items : new Set(of.map((name) => lockedItem(binder, strength, name, scope)));
  const visit = (node: Plan, isLocked: boolean, isPadded: boolean): void => {
    if (binder.origins.get(node) === 'WITH' || (items.has(node) && !locked.has(node))) return;
    const obstacle = obstacleIn(node);
    if (obstacle) throw new SqlError(SqlState.FeatureNotSupported, `${strength} is not allowed with ${obstacle}`);
    const inside = isLocked || locked.has(node);
    if (node.kind === 'scan' && inside) lockTable(binder, clause, node, isPadded);
    for (const [side, input] of inputsOf(node).entries()) {
      const pads = node.kind === 'join' && (node.type === 'full' || node.type === (side === 0 ? 'right' : 'left'));
      visit(input, inside, isPadded || pads);
    }
  };
  visit(plan, false, false);
}

function lockedItem(binder: Binder, strength: string, { schema, name, position }: QualifiedName, scope: Scope): Plan {
  if (schema !== undefined)
    throw new SqlError(SqlState.SyntaxError, `${strength} must specify unqualified relation names`, { position });
  const range = scope.findRange([name], position);
  if (!range)
    throw new SqlError(SqlState.UndefinedTable, `relation "${name}" in ${strength} clause not found in FROM clause`, { position });
  const { plan, isFunction } = range;
  if (plan && !isFunction && binder.origins.get(plan) !== 'WITH') return plan;
  const what = isFunction ? 'a function' : plan ? 'a WITH query' : 'a join';
  throw new SqlError(SqlState.FeatureNotSupported, `${strength} cannot be applied to ${what}`, { position });
}

function lockTable(binder: Binder, { strength, noWait }: LockingClause, scan: Scan, isPadded: boolean): void {
  if (isPadded)
    throw new SqlError(SqlState.FeatureNotSupported, `${strength} cannot be applied to the nullable side of an outer join`);
  const relation = binder.context.catalog.get(scan.relation);
  if (relation && relation.kind !== 'table') {
    throw new SqlError(SqlState.WrongObjectType, `cannot lock rows in ${KIND_NAMES[relation.kind]} "${relation.name}"`);
  }
  if (relation) binder.locks.push({ table: scan.relation, noWait });
}
