import { aggregateById } from '../../functions/registry.ts';
import { cutsRows, isPairing } from '../../plan/nodes.ts';
import type { Plan } from '../../plan/plan.ts';
import { mapInputs } from '../../plan/walk.ts';

/** Removes a sort whose order is lost: on a total that does not collect its rows, or on rows that are only searched for a match. */
export function dropNeedlessSorts(node: Plan): Plan | undefined {
  if (node.kind === 'join' && !isPairing(node.type)) return { ...node, right: unsorted(node.right) };
  if (node.kind !== 'aggregate' || node.keys.length > 0) return undefined;
  return node.calls.some(({ fn }) => aggregateById(fn).method.kind === 'collection') ? undefined : mapInputs(node, unsorted);
}

function unsorted(node: Plan): Plan {
  if (node.kind === 'sort' && !cutsRows(node)) return unsorted(node.input);
  return node.kind === 'project' || node.kind === 'filter' ? mapInputs(node, unsorted) : node;
}
