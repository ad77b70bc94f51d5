/** What evaluating an expression may do beside giving a value. Rewrites must keep both. */
import { aggregateById, functionById } from '../functions/registry.ts';
import type { Expression } from './expression.ts';
import { someNode } from './expressions.ts';
import type { AggregateCall, Plan } from './plan.ts';
import { expressionsOf, expressionsOfCall, inputsOf } from './walk.ts';

export function canFail(expression: Expression): boolean {
  return someNode(expression, (node) => {
    if (node.kind === 'call') return !functionById(node.fn).cannotFail;
    if (node.kind === 'subquery') return true;
    return node.kind === 'relabel' && node.type.modifier !== undefined;
  });
}

export function isVolatile(expression: Expression): boolean {
  return someNode(expression, (node) =>
    node.kind === 'subquery' ? isVolatilePlan(node.plan) : node.kind === 'call' && functionById(node.fn).reads === 'volatile',
  );
}

/** Shared rows are computed once, and so are the same for every reader. */
export function isVolatilePlan(plan: Plan): boolean {
  return plan.kind !== 'shared' && (expressionsOf(plan).some(isVolatile) || inputsOf(plan).some(isVolatilePlan));
}

/** Whether it can be evaluated for more rows or fewer, and any number of times, without anyone telling. */
export function isHarmless(expression: Expression): boolean {
  return !canFail(expression) && !isVolatile(expression);
}

/** A sum of floats or intervals can overflow; counting, choosing and adding integers into a wider type cannot. */
export function isHarmlessCall(call: AggregateCall): boolean {
  const { name, method } = aggregateById(call.fn);
  const cannotOverflow =
    name === 'count' || method.kind === 'least' || method.kind === 'greatest' ||
    (method.kind === 'summation' && ['int2', 'int4', 'int8'].includes(call.args.at(0)?.type.name ?? ''));
  return cannotOverflow && expressionsOfCall(call).every(isHarmless);
}
