import { isHarmless, someExpression } from '../../plan/effects.ts';
import type { Expression } from '../../plan/expression.ts';
import { conjunctsOf } from '../../plan/expressions.ts';
import { conditionsOf, hasSeveralInputs, renamed } from '../../plan/nodes.ts';
import type { Join, Plan } from '../../plan/plan.ts';
import { readsFeedback } from '../../plan/walk.ts';
import type { RuleContext } from '../rule.ts';

/** Replaces what can have no rows, so that its inputs are not read. A continuous plan keeps them, for their watermarks. */
export function propagateEmptiness(node: Plan, { mode }: RuleContext): Plan | undefined {
  if (mode !== 'bounded') return undefined;
  if (hasNoRows(node)) {
    const hidesNoFailure = hasSeveralInputs(node) || !someExpression(node, (expression) => !isHarmless(expression));
    return hidesNoFailure && !readsFeedback(node) ? { kind: 'values', rows: [], columns: node.columns } : undefined;
  }
  if (node.kind === 'join' && node.type === 'anti' && isEmpty(node.right)) return node.left;
  if (node.kind !== 'union' || !node.inputs.some(isEmpty)) return undefined;
  const inputs = node.inputs.filter((input) => !isEmpty(input));
  return inputs.length === 1 ? renamed(inputs[0], node.columns) : { ...node, inputs };
}

function isEmpty(node: Plan): boolean {
  return node.kind === 'values' && node.rows.length === 0;
}

function isNeverTrue(conjunct: Expression): boolean {
  return conjunct.kind === 'constant' && conjunct.value !== true;
}

function hasNoRows(node: Plan): boolean {
  switch (node.kind) {
    case 'filter':
      return isEmpty(node.input) || conjunctsOf(node.predicate).some(isNeverTrue);
    case 'sort':
      return isEmpty(node.input) || node.limit === 0;
    case 'aggregate':
      return isEmpty(node.input) && node.keys.length > 0;
    case 'join':
      return joinHasNoRows(node);
    case 'union':
      return node.inputs.every(isEmpty);
    default:
      return 'input' in node && isEmpty(node.input);
  }
}

function joinHasNoRows(join: Join): boolean {
  const [left, right] = [isEmpty(join.left), isEmpty(join.right)];
  if (join.type === 'inner' || join.type === 'semi') return left || right || conditionsOf(join).some(isNeverTrue);
  return join.type === 'full' ? left && right : join.type === 'right' ? right : left;
}
