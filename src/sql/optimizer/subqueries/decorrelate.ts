/**
 * Turns every subquery and lateral join into plain joins.
 *
 * It works from the outside in: a subquery is first made to read no outer column, and only then are its own subqueries
 * removed. So the input that they take their domain from can always be shared.
 */
import { isRisky, isVolatile } from '../../plan/effects.ts';
import type { Expression } from '../../plan/expression.ts';
import { conjunctsOf } from '../../plan/expressions.ts';
import { filter, narrow, overInputs } from '../../plan/nodes.ts';
import { hasSubquery } from '../../plan/operands.ts';
import type { Aggregate, Filter, Plan } from '../../plan/plan.ts';
import { expressionsOf, inputsOf, mapCall, mapExpressions, mapInputs, rewriteDownwards } from '../../plan/walk.ts';
import type { RuleContext } from '../rule.ts';
import { attach, isTrue, restrict } from './attach.ts';
import { removeFromCondition } from './join-conditions.ts';
import { removeLateral } from './lateral.ts';
import { type Decorrelation, OuterInput } from './outer-input.ts';
import { splitAtSubqueries } from './values.ts';

export function decorrelate(plan: Plan, rules: RuleContext): Plan {
  const taken = new Set<number>();
  const finished = new WeakSet<Plan>();
  return rewriteDownwards(plan, (node, visit) => {
    if (finished.has(node)) return node;
    const result = decorrelateNode(node, { ...rules, finish: visit, taken });
    finished.add(result);
    return result;
  });
}

function decorrelateNode(node: Plan, context: Decorrelation): Plan {
  const { finish } = context;
  if (node.kind === 'join' && node.lateral) return finish(removeLateral(node, context));
  if (!expressionsOf(node).some(hasSubquery)) return mapInputs(node, finish);
  if (node.kind === 'join') return finish(removeFromCondition(node, context));
  if (node.kind === 'values') return finish(splitAtSubqueries(node, context));
  const outer = new OuterInput(finish(inputsOf(node)[0]), context);
  if (node.kind === 'filter') return decorrelateFilter(node, outer);
  const attached =
    node.kind === 'aggregate' ? attachToAggregate(node, outer) : mapExpressions(node, (value) => attach(outer, value, []));
  return narrow(overInputs(attached, [outer.plan]), node.columns);
}

/** Plain conjuncts go first, to leave the subqueries fewer rows, unless a subquery before them may be their guard. */
function decorrelateFilter({ predicate, columns }: Filter, outer: OuterInput): Plan {
  const conjuncts = conjunctsOf(predicate);
  const first = conjuncts.findIndex(hasSubquery);
  const goesFirst = (conjunct: Expression, index: number): boolean =>
    index < first || !(hasSubquery(conjunct) || isRisky(conjunct) || isVolatile(conjunct));
  outer.plan = filter(outer.plan, conjuncts.filter(goesFirst));
  for (const [index, conjunct] of conjuncts.entries()) if (!goesFirst(conjunct, index)) restrict(outer, conjunct);
  return narrow(outer.plan, columns);
}

/** FILTER guards a call's arguments. */
function attachToAggregate(node: Aggregate, outer: OuterInput): Plan {
  const calls = node.calls.map(({ filter: condition, ...call }) => {
    const kept = condition && attach(outer, condition, []);
    return { ...mapCall(call, (value) => attach(outer, value, kept ? [isTrue(kept)] : [])), ...(kept && { filter: kept }) };
  });
  return { ...node, keys: node.keys.map((key) => attach(outer, key, [])), calls };
}
