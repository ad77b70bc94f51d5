import type { ColumnId } from '../../plan/expression.ts';
import { factsOf, isTimed } from '../../plan/facts.ts';
import { definitionsOf, indexOfColumn, labelsOf } from '../../plan/nodes.ts';
import type { Aggregate, Plan, Timing } from '../../plan/plan.ts';
import type { CatalogReader } from '../../plan/relation.ts';
import { nodesOf, rewriteUpwards } from '../../plan/walk.ts';

/**
 * Gives `timing` to the nodes of a continuous plan that obey a watermark: sessions over event time, aggregates by a
 * window over event time, and the fixed windows that label such an aggregate's rows. The lowest reports late rows.
 */
export function assignTiming(plan: Plan, timing: Timing, catalog: CatalogReader): Plan {
  const timed = rewriteUpwards(plan, (node) => {
    if (node.kind === 'aggregate') return timeAggregate(node, timing, catalog);
    if (node.kind !== 'window' || node.windows.kind !== 'session') return undefined;
    return isTimed(node, factsOf(node.input, catalog, 'continuous')) ? { ...node, timing } : undefined;
  });
  const lowest = nodesOf(timed).find(obeysWatermark);
  return rewriteUpwards(timed, (node) => (node === lowest ? { ...lowest, reportsLate: true } : undefined));
}

export function obeysWatermark(node: Plan): node is Plan & { readonly kind: 'window' | 'aggregate' } {
  return (node.kind === 'window' && node.timing !== undefined) || (node.kind === 'aggregate' && node.window !== undefined);
}

function timeAggregate(aggregate: Aggregate, timing: Timing, catalog: CatalogReader): Plan | undefined {
  const { input } = aggregate;
  const { windowBounds } = factsOf(input, catalog, 'continuous');
  for (const [key, expression] of aggregate.keys.entries()) {
    if (expression.kind !== 'column') continue;
    const bound = windowBounds.find(({ column }) => column === indexOfColumn(input, expression.id));
    if (bound)
      return { ...aggregate, input: timeLabeller(input, expression.id, timing), window: { key, toEnd: bound.toEnd, timing } };
  }
  return undefined;
}

/** Follows a bound down to the Window that made it, unless it comes from another aggregate or another view. */
function timeLabeller(node: Plan, bound: ColumnId, timing: Timing): Plan {
  switch (node.kind) {
    case 'filter':
      return { ...node, input: timeLabeller(node.input, bound, timing) };
    case 'project': {
      const source = definitionsOf(node).get(bound);
      return source?.kind === 'column' ? { ...node, input: timeLabeller(node.input, source.id, timing) } : node;
    }
    case 'window':
      return labelsOf(node).some(({ id }) => id === bound) ? { ...node, timing } : node;
    default:
      return node;
  }
}
