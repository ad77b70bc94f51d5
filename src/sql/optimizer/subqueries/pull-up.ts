/** Detaches a subquery without a domain, where only its filters read the outer row. */
import { canFail, isHarmless, isVolatile } from '../../plan/effects.ts';
import type { Expression } from '../../plan/expression.ts';
import { comparison, conjunctsOf, outerReferencesOf, readsAny, readsOnly, reference } from '../../plan/expressions.ts';
import { conditionsOf, cutsRows, extend, filter, overInputs } from '../../plan/nodes.ts';
import { hasSubquery } from '../../plan/operands.ts';
import type { Join, Plan, PlanColumn } from '../../plan/plan.ts';
import { expressionsOf } from '../../plan/walk.ts';
import { equalitiesOf, rejoin } from '../joins/build.ts';
import type { RuleContext } from '../rule.ts';
import { type Detached, isTotal, perBinding } from './per-binding.ts';

/**
 * Lifts the conjuncts that read outer columns to the top. The nodes that they pass then see rows that no outer row
 * asks for, so those must be harmless. With `sparse`, an aggregate at the top may lack its row for no input.
 */
export function pullUp(node: Plan, context: RuleContext, sparse = false): Detached | undefined {
  if (outerReferencesOf(node).size === 0) return { plan: node, conditions: [] };
  if (node.kind === 'join') return pullThroughJoin(node, context);
  if (!('input' in node) || node.kind === 'window' || node.kind === 'unnest' || (isTotal(node) && !sparse)) return undefined;
  const below = pullUp(node.input, context);
  if (!below) return undefined;
  if (node.kind === 'filter') {
    const split = splitConjuncts(conjunctsOf(node.predicate), node.input.columns, below.conditions);
    return split && { plan: filter(below.plan, split.staying), conditions: split.pulled };
  }
  if (!expressionsOf(node).every((expression) => isHarmless(expression) && readsOnly(expression, node.input.columns)))
    return undefined;
  const isRowByRow = node.kind === 'project' || (node.kind === 'sort' && !cutsRows(node));
  const keyed = isRowByRow ? below : withPlainKeys(below, context);
  if (!keyed) return undefined;
  const binding = keyed.plan.columns.filter((column) => keyed.conditions.some((condition) => readsAny(condition, [column])));
  if (binding.length === 0 && isTotal(node)) return undefined;
  return { plan: perBinding(node, keyed.plan, binding, context), conditions: keyed.conditions };
}

function splitConjuncts(
  conjuncts: readonly Expression[],
  own: readonly PlanColumn[],
  earlier: readonly Expression[],
): { staying: Expression[]; pulled: Expression[] } | undefined {
  const staying: Expression[] = [];
  const pulled = [...earlier];
  for (const conjunct of conjuncts) {
    const isGuarded = pulled.length > 0 && (canFail(conjunct) || isVolatile(conjunct));
    (isGuarded || !readsOnly(conjunct, own) ? pulled : staying).push(conjunct);
  }
  return pulled.some(hasSubquery) ? undefined : { staying, pulled };
}

function pullThroughJoin(join: Join, context: RuleContext): Detached | undefined {
  if (join.lateral) return undefined;
  const [left, right] = [pullUp(join.left, context), pullUp(join.right, context)];
  if (!left || !right) return undefined;
  const own = [...join.left.columns, ...join.right.columns];
  if (join.type === 'inner') {
    const split = splitConjuncts(conditionsOf(join), own, [...left.conditions, ...right.conditions]);
    return split && { plan: rejoin(join, left.plan, right.plan, split.staying), conditions: split.pulled };
  }
  const padded = join.type === 'full' ? [left, right] : [join.type === 'right' ? left : right];
  if (padded.some(({ conditions }) => conditions.length > 0)) return undefined;
  if (!expressionsOf(join).every((expression) => isHarmless(expression) && readsOnly(expression, own))) return undefined;
  return { plan: overInputs(join, [left.plan, right.plan]), conditions: [...left.conditions, ...right.conditions] };
}

/** Makes each condition equate a column of the plan with outer values, so that it keeps or rejects whole groups of those columns. */
export function withPlainKeys({ plan, conditions }: Detached, { nextId }: RuleContext): Detached | undefined {
  const columns: PlanColumn[] = [];
  const expressions: Expression[] = [];
  const plain: Expression[] = [];
  for (const condition of conditions) {
    if (!readsAny(condition, plan.columns) && !isVolatile(condition)) {
      plain.push(condition);
      continue;
    }
    const key = equalitiesOf(condition).find(({ left, right }) => !readsAny(left, plan.columns) && readsOnly(right, plan.columns));
    if (!key || canFail(key.right)) return undefined;
    let inner = key.right;
    if (inner.kind !== 'column') {
      const column = { id: nextId(), name: 'key', type: inner.type };
      columns.push(column);
      expressions.push(inner);
      inner = reference(column);
    }
    plain.push(comparison(key.nullsMatch ? 'is not distinct from' : '=', key.left, inner));
  }
  return { plan: extend(plan, columns, expressions), conditions: plain };
}
