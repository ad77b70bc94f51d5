import { conditionsOf, narrow } from '../../plan/nodes.ts';
import type { Plan } from '../../plan/plan.ts';
import { inputsOf, readsFeedback, rewriteUpwards } from '../../plan/walk.ts';
import { joinOn } from '../joins/build.ts';
import { cheapestOrder } from '../joins/cheapest-order.ts';
import { connectedOrder } from '../joins/connected-order.ts';
import { Estimator } from '../joins/estimate.ts';
import { reorderJoins } from '../joins/graph.ts';
import type { RuleContext } from '../rule.ts';

const MIRRORED = { left: 'right', right: 'left', full: 'full' } as const;
/** An outer join is turned round only for a clear gain, since its rows then come in a less natural order. */
const CLEAR_GAIN = 4;

/** Chooses the order of inner joins, and the side that each bounded join keeps. */
export function orderJoins(plan: Plan, context: RuleContext): Plan {
  const { mode } = context;
  const estimator = new Estimator(context);
  const ordered = reorderJoins(plan, (graph) => {
    const isSettled = mode === 'bounded' ? isSorted(graph.inputs[0]) : graph.inputs.length === 2;
    return isSettled ? connectedOrder(graph) : cheapestOrder(graph, estimator, mode);
  });
  if (mode === 'continuous') return ordered;
  return rewriteUpwards(ordered, (node) => {
    if (node.kind !== 'join' || (node.type !== 'left' && node.type !== 'right' && node.type !== 'full')) return undefined;
    const { left, right } = node;
    if (isSorted(left) || readsFeedback(left) || estimator.of(left).rows * CLEAR_GAIN >= estimator.of(right).rows) return undefined;
    return narrow(joinOn(MIRRORED[node.type], right, left, conditionsOf(node)), node.columns);
  });
}

/** SQL does not promise that a join keeps the order of a subquery, but people rely on it. */
function isSorted(node: Plan): boolean {
  if (node.kind === 'sort') return node.keys.length > 0 && !node.partitionBy;
  return ['project', 'filter', 'join', 'shared'].includes(node.kind) && isSorted(inputsOf(node)[0]);
}
