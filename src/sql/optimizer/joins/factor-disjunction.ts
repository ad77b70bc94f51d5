import { isRisky, isVolatile } from '../../plan/effects.ts';
import type { Expression } from '../../plan/expression.ts';
import { conjunction, conjunctsOf, disjunction, sameExpression } from '../../plan/expressions.ts';

/** `(a AND b) OR (a AND c)` => `a AND (b OR c)` in each conjunct, since `a` may be a join's only key. */
export function factorDisjunction(predicate: Expression): Expression {
  return conjunction(conjunctsOf(predicate).flatMap(factor));
}

function factor(conjunct: Expression): readonly Expression[] {
  if (conjunct.kind !== 'or') return [conjunct];
  const arms = conjunct.args.map(conjunctsOf);
  const isIn = (terms: readonly Expression[], term: Expression): boolean => terms.some((other) => sameExpression(term, other));
  const common = arms[0].filter((term) => arms.every((arm) => isIn(arm, term)) && !isRisky(term) && !isVolatile(term));
  if (common.length === 0) return [conjunct];
  const rests = arms.map((arm) => arm.filter((term) => !isIn(common, term)));
  return rests.some((rest) => rest.length === 0) ? common : [...common, disjunction(rests.map(conjunction))];
}
