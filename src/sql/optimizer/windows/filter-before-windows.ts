import { isVolatile } from '../../plan/effects.ts';
import type { Expression } from '../../plan/expression.ts';
import { checkExpandedSize, conjunctsOf, readsAny, substitute } from '../../plan/expressions.ts';
import { definitionsOf, filter, labelsOf } from '../../plan/nodes.ts';
import type { Plan, Project, Window } from '../../plan/plan.ts';
import { rewriteUpwards } from '../../plan/walk.ts';

/**
 * Under GROUP BY, conditions on a window's input apply before the window does: sessions form from the rows that pass,
 * and a row that does not pass is not a late row. A subquery that selects from sessions has already formed them, so
 * only for fixed windows does this reach through projections.
 */
export function filterBeforeWindows(plan: Plan): Plan {
  return rewriteUpwards(plan, (node) => {
    if (node.kind !== 'aggregate' || node.keys.length === 0) return undefined;
    const path = pathToWindow(node.input);
    const window = path.at(-1);
    if (window?.kind !== 'window') return undefined;
    if (window.windows.kind === 'session' && path.some(({ kind }) => kind === 'project')) return undefined;
    return { ...node, input: moveConditions(path.slice(0, -1).reverse(), window) };
  });
}

/** Filters and projections from the top, and then the first node that is neither. */
function pathToWindow(node: Plan): Plan[] {
  return node.kind === 'filter' || node.kind === 'project' ? [node, ...pathToWindow(node.input)] : [node];
}

/** `above` runs upwards from the window, so the filters keep their order. */
function moveConditions(above: readonly Plan[], window: Window): Plan {
  const projections: Project[] = [];
  const rebuild: ((input: Plan) => Plan)[] = [];
  let windowInput = window.input;
  for (const node of above) {
    if (node.kind === 'project') {
      projections.unshift(node);
      rebuild.push((input) => ({ ...node, input }));
    } else if (node.kind === 'filter') {
      const conjuncts = conjunctsOf(node.predicate);
      const lowered = conjuncts.map((conjunct) => overWindowInput(conjunct, projections, window));
      const moved = lowered.filter((conjunct) => conjunct !== undefined);
      const staying = conjuncts.filter((_, index) => lowered[index] === undefined);
      windowInput = filter(windowInput, moved);
      rebuild.push((input) => filter(input, staying));
    }
  }
  return rebuild.reduce<Plan>((input, build) => build(input), { ...window, input: windowInput });
}

/** The conjunct in terms of the window's input, if it can be put so. */
function overWindowInput(conjunct: Expression, projections: readonly Project[], window: Window): Expression | undefined {
  const lowered = projections.reduce(
    (current, project) => checkExpandedSize(substitute(current, definitionsOf(project))),
    conjunct,
  );
  // A row's copies in several fixed windows each get their own throw of the dice.
  if (window.windows.kind !== 'session' && isVolatile(lowered)) return undefined;
  return readsAny(lowered, labelsOf(window)) ? undefined : lowered;
}
