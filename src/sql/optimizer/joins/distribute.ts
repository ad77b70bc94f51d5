import type { Expression } from '../../plan/expression.ts';
import { readsOnly } from '../../plan/expressions.ts';
import { conditionsOf, filter } from '../../plan/nodes.ts';
import type { Join, Plan } from '../../plan/plan.ts';
import { rejoin } from './build.ts';

/** The inputs that WHERE may test instead of the output: those that are never padded with NULLs. */
const BY_FILTER: Record<Join['type'], readonly ('left' | 'right')[]> = {
  inner: ['left', 'right'],
  left: ['left'],
  right: ['right'],
  full: [],
  semi: ['left'],
  anti: ['left'],
  mark: ['left'],
};

/** The inputs that ON may test instead of the pairs: those whose rows leave no trace if they have no match. */
const BY_CONDITION: typeof BY_FILTER = {
  inner: ['left', 'right'],
  left: ['right'],
  right: ['left'],
  full: [],
  semi: ['left', 'right'],
  anti: ['right'],
  mark: ['right'],
};

/**
 * Filter(`above`, `join`), with each conjunct of the filter and of the join as low as it can go, if it `mayMove`.
 * `push` applies conjuncts to an input.
 */
export function distribute(
  join: Join,
  above: readonly Expression[],
  mayMove: (conjunct: Expression) => boolean,
  push: (conjuncts: readonly Expression[], input: Plan) => Plan,
): Plan {
  const places: Record<'left' | 'right' | 'on' | 'above', Expression[]> = { left: [], right: [], on: [], above: [] };
  const sideFor = (conjunct: Expression, sides: typeof BY_FILTER): 'left' | 'right' | undefined =>
    sides[join.type].find((side) => !(side === 'right' && join.lateral) && readsOnly(conjunct, join[side].columns));
  for (const conjunct of conditionsOf(join)) places[(mayMove(conjunct) && sideFor(conjunct, BY_CONDITION)) || 'on'].push(conjunct);
  for (const conjunct of above) {
    const isMovable = mayMove(conjunct) && readsOnly(conjunct, join.columns);
    places[isMovable ? (sideFor(conjunct, BY_FILTER) ?? (join.type === 'inner' ? 'on' : 'above')) : 'above'].push(conjunct);
  }
  return filter(rejoin(join, push(places.left, join.left), push(places.right, join.right), places.on), places.above);
}
