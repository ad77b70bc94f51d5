import { isHarmless } from '../../plan/effects.ts';
import { readsOnly } from '../../plan/expressions.ts';
import { keepsIds } from '../../plan/nodes.ts';
import type { Join, Plan } from '../../plan/plan.ts';
import { expressionsOf } from '../../plan/walk.ts';

/** A semi or anti join by keys is a filter, so it goes to the one input of an inner join that it tests. */
export function pushSemiJoinDown(node: Plan): Plan | undefined {
  if (node.kind !== 'join' || (node.type !== 'semi' && node.type !== 'anti') || node.keys.length === 0) return undefined;
  return expressionsOf(node).every(isHarmless) ? below(node, node.left) : undefined;
}

function below(semi: Join, node: Plan): Plan | undefined {
  if (node.kind === 'project' && keepsIds(node)) {
    const input = below(semi, node.input);
    return input && { ...node, input };
  }
  if (node.kind !== 'join' || node.type !== 'inner') return undefined;
  for (const side of ['left', 'right'] as const) {
    const input = node[side];
    const columns = [...input.columns, ...semi.right.columns];
    if (expressionsOf(semi).every((expression) => readsOnly(expression, columns)))
      return { ...node, [side]: below(semi, input) ?? { ...semi, left: input, columns: input.columns } };
  }
  return undefined;
}
