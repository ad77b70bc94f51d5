import { functionById } from '../../functions/registry.ts';
import type { ColumnId, Expression } from '../../plan/expression.ts';
import { conditionsOf, definitionsOf } from '../../plan/nodes.ts';
import type { Join, Plan } from '../../plan/plan.ts';
import { mapInputs, someInput } from '../../plan/walk.ts';

/** An outer join stops padding an input if a condition above it rejects the rows in which that input's columns are NULL. */
export function simplifyOuterJoins(node: Plan): Plan | undefined {
  if ((node.kind !== 'filter' && node.kind !== 'join') || !someInput(node, isOuterJoin)) return undefined;
  return withoutPadding(node, node.kind === 'filter' ? rejectedIfNull(node.predicate) : []);
}

function isOuterJoin(node: Plan): boolean {
  return node.kind === 'join' && (node.type === 'left' || node.type === 'right' || node.type === 'full');
}

/** No row of `node` is wanted that has NULL in one of `rejected`. */
function withoutPadding(node: Plan, rejected: readonly ColumnId[]): Plan {
  if (node.kind === 'filter') return mapInputs(node, (input) => withoutPadding(input, rejected));
  if (node.kind === 'project') {
    const definitions = definitionsOf(node);
    const below = rejected.flatMap((id) => nullIfNull(definitions.get(id)));
    return below.length === 0 ? node : mapInputs(node, (input) => withoutPadding(input, below));
  }
  if (node.kind !== 'join') return node;
  const isRejected = ({ columns }: Plan): boolean => columns.some(({ id }) => rejected.includes(id));
  const keepsLeft = (node.type === 'left' || node.type === 'full') && !isRejected(node.right);
  const keepsRight = (node.type === 'right' || node.type === 'full') && !isRejected(node.left);
  const type = isOuterJoin(node) ? outerType(keepsLeft, keepsRight) : node.type;
  const own = conditionsOf(node).flatMap(rejectedIfNull);
  const simplified = (input: Plan, needsMatch: boolean): Plan => {
    const wanted = new Set(needsMatch ? [...rejected, ...own] : rejected);
    const ids = input.columns.flatMap(({ id }) => (wanted.has(id) ? [id] : []));
    return ids.length === 0 ? input : withoutPadding(input, ids);
  };
  const left = simplified(node.left, !keepsLeft && type !== 'anti' && type !== 'mark');
  return { ...node, type, left, right: simplified(node.right, !keepsRight) };
}

function outerType(keepsLeft: boolean, keepsRight: boolean): Join['type'] {
  if (keepsLeft) return keepsRight ? 'full' : 'left';
  return keepsRight ? 'right' : 'inner';
}

/** Columns of which any one, by being NULL, keeps `condition` from being true. */
function rejectedIfNull(condition: Expression): ColumnId[] {
  if (condition.kind === 'and') return condition.args.flatMap(rejectedIfNull);
  if (condition.kind === 'or') return condition.args.map(rejectedIfNull).reduce((all, arm) => all.filter((id) => arm.includes(id)));
  return nullIfNull(condition.kind === 'not' && condition.arg.kind === 'isNull' ? condition.arg.arg : condition);
}

/** Columns of which any one, by being NULL, makes `value` NULL. */
function nullIfNull(value: Expression | undefined): ColumnId[] {
  switch (value?.kind) {
    case 'column':
      return [value.id];
    case 'call':
      return functionById(value.fn).acceptsNull ? [] : value.args.flatMap(nullIfNull);
    case 'compare':
      return value.operator.startsWith('is') ? [] : [value.left, value.right].flatMap(nullIfNull);
    case 'in':
    case 'not':
    case 'relabel':
      return nullIfNull(value.arg);
    default:
      return [];
  }
}
