import { isHarmless, isVolatile } from '../../plan/effects.ts';
import type { Expression } from '../../plan/expression.ts';
import { columnsRead, conjunctsOf, substitute } from '../../plan/expressions.ts';
import { definitionsOf, filter } from '../../plan/nodes.ts';
import type { Plan } from '../../plan/plan.ts';

/**
 * Filter(Project(x)) => Project(Filter(x)), for conjuncts on columns that are only passed on.
 *
 * This settles what a plan means: as in Postgres, a subquery's select list cannot fail on a row that such a WHERE rejects.
 */
export function filterBeforeProjection(node: Plan): Plan | undefined {
  return node.kind === 'filter' && node.input.kind === 'project' ? place(conjunctsOf(node.predicate), node.input) : undefined;
}

function place(conjuncts: readonly Expression[], node: Plan): Plan {
  if (node.kind !== 'project' || conjuncts.length === 0 || node.expressions.some(isVolatile)) return filter(node, conjuncts);
  const definitions = definitionsOf(node);
  const moves = (conjunct: Expression): boolean =>
    isHarmless(conjunct) && columnsRead([conjunct]).every((id) => definitions.get(id)?.kind === 'column');
  const input = place(conjuncts.filter(moves).map((conjunct) => substitute(conjunct, definitions)), node.input);
  return filter({ ...node, input }, conjuncts.filter((conjunct) => !moves(conjunct)));
}
