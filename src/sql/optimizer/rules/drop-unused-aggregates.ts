import { isHarmlessCall } from '../../plan/effects.ts';
import type { ColumnId } from '../../plan/expression.ts';
import { columnsRead } from '../../plan/expressions.ts';
import type { Plan } from '../../plan/plan.ts';

/** Removes the calls that neither a projection nor the filters between it and the aggregate read, unless they can fail. */
export function dropUnusedAggregates(node: Plan): Plan | undefined {
  if (node.kind !== 'project') return undefined;
  const input = prune(node.input, columnsRead(node.expressions));
  return input && { ...node, input };
}

function prune(node: Plan, needed: readonly ColumnId[]): Plan | undefined {
  if (node.kind === 'filter') {
    const input = prune(node.input, [...needed, ...columnsRead([node.predicate])]);
    return input && { ...node, input, columns: input.columns };
  }
  if (node.kind !== 'aggregate' && node.kind !== 'windowAggregate') return undefined;
  const first = node.columns.length - node.calls.length;
  const kept = node.calls.map((call, index) => needed.includes(node.columns[first + index].id) || !isHarmlessCall(call));
  if (!kept.includes(false)) return undefined;
  const columns = node.columns.filter((_, index) => index < first || kept[index - first]);
  return { ...node, calls: node.calls.filter((_, index) => kept[index]), columns };
}
