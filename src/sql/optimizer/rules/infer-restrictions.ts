import type { ColumnId, Expression } from '../../plan/expression.ts';
import {
  columnsRead,
  conjunctsOf,
  mapOperands,
  operandsOf,
  plainColumn,
  reference,
  sameExpression,
  substitute,
} from '../../plan/expressions.ts';
import { byPosition } from '../../plan/nodes.ts';
import type { Join, Plan } from '../../plan/plan.ts';
import { mapInputs, rewriteDownwards } from '../../plan/walk.ts';
import { pushConjuncts } from './push-filter-down.ts';

/** `a.x = b.x AND a.x < 7` => `… AND b.x < 7`, so that both inputs of a join are narrowed, perhaps by an index. */
export function inferRestrictions(plan: Plan): Plan {
  return rewriteDownwards(plan, (node, visit) => {
    if (node.kind !== 'join' || node.type === 'full') return mapInputs(node, visit);
    const narrowsLeft = node.type === 'inner' || node.type === 'semi' || node.type === 'right';
    const left = narrowsLeft ? pushConjuncts(inferred(node, 'right', 'left'), node.left) : node.left;
    const right = node.type === 'right' ? node.right : pushConjuncts(inferred(node, 'left', 'right'), node.right);
    return { ...node, left: visit(left), right: visit(right) };
  });
}

/** What the rows of one input must satisfy to have a match, and are not known to. */
function inferred(join: Join, from: 'left' | 'right', to: 'left' | 'right'): Expression[] {
  const found: Expression[] = [];
  const known = restrictionsOf(join[to]);
  for (const key of join.keys) {
    const [source, target] = [plainColumn(key[from]), key[to]];
    if (source === undefined || plainColumn(target) === undefined) continue;
    for (const restriction of restrictionsOf(join[from])) {
      if (columnsRead([restriction])[0] !== source) continue;
      const carried = mapOperands(restriction, (operand) => (operand.kind === 'constant' ? operand : target));
      if (![...known, ...found].some((other) => sameExpression(other, carried))) found.push(carried);
    }
  }
  return found;
}

/** A comparison of a column with constants. It holds for any equal value, however spelt. */
function isRestriction(conjunct: Expression): boolean {
  if (conjunct.kind !== 'compare' && conjunct.kind !== 'in') return false;
  const variables = operandsOf(conjunct).filter(({ kind }) => kind !== 'constant');
  return variables.length === 1 && plainColumn(variables[0]) !== undefined;
}

const restrictions = new WeakMap<Plan, readonly Expression[]>();

/** Restrictions that every row satisfies. */
function restrictionsOf(node: Plan): readonly Expression[] {
  const known = restrictions.get(node) ?? derive(node);
  restrictions.set(node, known);
  return known;
}

function derive(node: Plan): readonly Expression[] {
  switch (node.kind) {
    case 'filter':
      return [...restrictionsOf(node.input), ...conjunctsOf(node.predicate).filter(isRestriction)];
    case 'sort':
    case 'over':
    case 'unnest':
      return restrictionsOf(node.input);
    case 'shared':
      return carriedOver(node.input, byPosition(node.input.columns, node.columns));
    case 'project':
    case 'aggregate': {
      const sources = node.kind === 'project' ? node.expressions : node.keys;
      return carriedOver(
        node.input,
        new Map(sources.flatMap((item, index) => (item.kind === 'column' ? [[item.id, reference(node.columns[index])]] : []))),
      );
    }
    case 'join':
      if (node.type === 'inner')
        return [
          ...restrictionsOf(node.left),
          ...restrictionsOf(node.right),
          ...inferred(node, 'left', 'right'),
          ...inferred(node, 'right', 'left'),
        ];
      return node.type === 'full' ? [] : restrictionsOf(node.type === 'right' ? node.right : node.left);
    default:
      return [];
  }
}

function carriedOver(input: Plan, columns: ReadonlyMap<ColumnId, Expression>): Expression[] {
  return restrictionsOf(input)
    .filter((test) => columns.has(columnsRead([test])[0]))
    .map((test) => substitute(test, columns));
}
