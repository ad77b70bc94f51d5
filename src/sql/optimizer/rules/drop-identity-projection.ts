import type { Plan } from '../../plan/plan.ts';

/** Removes a projection that passes on its input's columns as they are: in their order, under their ids and names. */
export function dropIdentityProjection(node: Plan): Plan | undefined {
  if (node.kind !== 'project' || node.columns.length !== node.input.columns.length) return undefined;
  const unchanged = node.input.columns.every(({ id, name }, index) => {
    const expression = node.expressions[index];
    const column = node.columns[index];
    return expression.kind === 'column' && expression.id === id && column.id === id && column.name === name;
  });
  return unchanged ? node.input : undefined;
}
