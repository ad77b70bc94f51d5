/** Joins the subqueries of an expression to the rows that it is evaluated for. */
import { isHarmless } from '../../plan/effects.ts';
import type { Expression } from '../../plan/expression.ts';
import { BOOL, comparison, constant, isNull, mapOperands, readsAny, substitute, TRUE } from '../../plan/expressions.ts';
import { filter } from '../../plan/nodes.ts';
import { hasSubquery, type Subquery } from '../../plan/operands.ts';
import type { Plan } from '../../plan/plan.ts';
import { expressionWithFreshIds } from '../../plan/renumber.ts';
import { inputsOf } from '../../plan/walk.ts';
import type { Guard, OuterInput } from './outer-input.ts';
import { anyMatches, anyValue, existsMatches, passing } from './quantified.ts';
import { joinScalar } from './single-row.ts';

export function isTrue(condition: Expression): Expression {
  return comparison('is not distinct from', condition, TRUE);
}

function isNot(value: boolean, condition: Expression): Expression {
  return comparison('is distinct from', condition, constant(value, BOOL));
}

/** `expression` without subqueries, in terms of the columns that `outer` gains. */
export function attach(outer: OuterInput, expression: Expression, guard: Guard): Expression {
  if (!hasSubquery(expression)) return expression;
  let reached = guard;
  const inTurn = (operand: Expression, goesOn: (value: Expression) => Expression): Expression => {
    const value = attach(outer, operand, reached);
    reached = [...reached, goesOn(value)];
    return value;
  };
  switch (expression.kind) {
    case 'and':
    case 'or':
      return mapOperands(expression, (arg) => inTurn(arg, (value) => isNot(expression.kind === 'or', value)));
    case 'coalesce':
      return mapOperands(expression, (arg) => inTurn(arg, isNull));
    case 'case': {
      const branches = expression.branches.map((branch) => {
        const before = reached;
        const when = inTurn(branch.when, (value) => isNot(true, value));
        return { when, result: attach(outer, branch.result, [...before, isTrue(when)]) };
      });
      return { ...expression, branches, otherwise: attach(outer, expression.otherwise, reached) };
    }
    case 'let': {
      const arg = attach(outer, expression.arg, guard);
      if (!hasSubquery(expression.body)) return { ...expression, arg };
      const column = outer.compute(arg, guard);
      return attach(outer, substitute(expression.body, new Map([[expression.id, column]])), guard);
    }
    case 'subquery':
      return attachSubquery(outer, withOwnIds(outer, expression), guard);
    default:
      return mapOperands(expression, (operand) => attach(outer, operand, guard));
  }
}

function attachSubquery(outer: OuterInput, subquery: Subquery, guard: Guard): Expression {
  if (subquery.form === 'scalar') return attach(outer, joinScalar(outer, subquery.plan, guard), guard);
  if (subquery.form === 'exists') return outer.mark(existsMatches(outer, subquery.plan, guard));
  const test = withOperandsComputed(outer, subquery.test, subquery.plan, guard);
  const { certain, unknown } = anyMatches(outer.detach(subquery.plan, guard), test, outer.context);
  return anyValue(
    outer.mark(certain),
    unknown.map((rows) => outer.mark(rows)),
  );
}

/** Keeps the rows of `outer` that satisfy `conjunct`: by a semi or an anti join, if it is EXISTS or ANY or their opposite. */
export function restrict(outer: OuterInput, conjunct: Expression): void {
  let [operand, isNegated] = [conjunct, false];
  while (operand.kind === 'not') [operand, isNegated] = [operand.arg, !isNegated];
  if (operand.kind !== 'subquery' || operand.form === 'scalar') {
    const predicate = attach(outer, conjunct, []);
    outer.plan = filter(outer.plan, [predicate]);
    return;
  }
  const subquery = withOwnIds(outer, operand);
  if (subquery.form !== 'any') return outer.join(isNegated ? 'anti' : 'semi', existsMatches(outer, subquery.plan, []));
  const test = withOperandsComputed(outer, subquery.test, subquery.plan, []);
  const rows = outer.detach(subquery.plan, []);
  if (!isNegated) return outer.join('semi', passing(rows, test));
  const { certain, unknown } = anyMatches(rows, test, outer.context);
  for (const matches of [certain, ...unknown]) outer.join('anti', matches);
}

/** A test is evaluated for many pairs, and in several joins, so what it takes from the outer row is computed first. */
function withOperandsComputed(outer: OuterInput, test: Expression, subquery: Plan, guard: Guard): Expression {
  if (isHarmless(test) && !hasSubquery(test)) return test;
  if (!readsAny(test, subquery.columns)) return outer.compute(attach(outer, test, guard), guard);
  if (test.kind === 'let') return withOperandsComputed(outer, inlined(outer, test, subquery, guard), subquery, guard);
  return mapOperands(test, (operand) => withOperandsComputed(outer, operand, subquery, guard));
}

function inlined(outer: OuterInput, { id, arg, body }: Expression & { kind: 'let' }, subquery: Plan, guard: Guard): Expression {
  return substitute(body, new Map([[id, withOperandsComputed(outer, arg, subquery, guard)]]));
}

/** An expression may have been copied, and each copy's columns are about to meet in one row. */
function withOwnIds({ context, plan }: OuterInput, subquery: Subquery): Subquery {
  const idsOf = (node: Plan): number[] => [
    ...node.columns.map(({ id }) => id),
    ...(node.kind === 'shared' ? [] : inputsOf(node).flatMap(idsOf)),
  ];
  for (const { id } of plan.columns) context.taken.add(id);
  const ids = idsOf(subquery.plan);
  if (ids.some((id) => context.taken.has(id))) return expressionWithFreshIds(subquery, context.nextId) as Subquery;
  for (const id of ids) context.taken.add(id);
  return subquery;
}
