import { isHarmless } from '../../plan/effects.ts';
import { conjunctsOf } from '../../plan/expressions.ts';
import { filter } from '../../plan/nodes.ts';
import type { Plan } from '../../plan/plan.ts';

/**
 * Filter(p, Filter(q, x)) => Filter(q AND p, x).
 *
 * AND goes on past a NULL, so `p` would see rows that the lower filter hid from it. It must be harmless.
 */
export function mergeFilters(node: Plan): Plan | undefined {
  if (node.kind !== 'filter' || node.input.kind !== 'filter' || !isHarmless(node.predicate)) return undefined;
  return filter(node.input.input, [...conjunctsOf(node.input.predicate), ...conjunctsOf(node.predicate)]);
}
