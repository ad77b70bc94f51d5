import { notSupported, SqlError, SqlState } from '../../errors.ts';
import { commonType, comparisonType } from '../../functions/registry.ts';
import type { ExprOf, Position } from '../../parser/ast.ts';
import { isVolatile } from '../../plan/effects.ts';
import type { Comparison, Expression } from '../../plan/expression.ts';
import { BOOL, checkExpandedSize, constant } from '../../plan/expressions.ts';
import type { DataType } from '../../types/type.ts';
import type { Binder } from '../binder.ts';
import { coerce, coerceArgument, nameOfType, TEXT, unify } from './coerce.ts';
import type { BindOperand, Operand, Site } from './site.ts';

type Compare = Expression & { readonly kind: 'compare' };

export function isComparison(operator: string): operator is Comparison {
  return ['=', '<>', '<', '<=', '>', '>='].includes(operator);
}

function isInteger({ name }: DataType): boolean {
  return name === 'int2' || name === 'int4' || name === 'int8';
}

export function compare(binder: Binder, operator: Comparison, left: Operand, right: Operand, position: Position): Compare {
  if (isInteger(left.value.type) && isInteger(right.value.type)) {
    return { kind: 'compare', operator, left: left.value, right: right.value, type: BOOL };
  }
  const name = comparisonType(left.value.type.name, right.value.type.name);
  if (!name) {
    const use = `${nameOfType(left.value.type)} ${isComparison(operator) ? operator : '='} ${nameOfType(right.value.type)}`;
    const hint = 'No operator matches the given name and argument types. You might need to add explicit type casts.';
    throw new SqlError(SqlState.UndefinedFunction, `operator does not exist: ${use}`, { position, hint });
  }
  const type = { name };
  return {
    kind: 'compare',
    operator,
    left: coerce(binder, left, type, 'implicit'),
    right: coerce(binder, right, type, 'implicit'),
    type: BOOL,
  };
}

function negateIf(negated: boolean, arg: Expression): Expression {
  return negated ? { kind: 'not', arg, type: BOOL } : arg;
}

/** For an operand that is written once but copied in the plan. */
export function repeatable(operand: Operand, construct: string): Operand {
  if (!isVolatile(operand.value)) return operand;
  throw notSupported(`a volatile operand of ${construct}`, { position: operand.position, hint: 'Compute it in a subquery.' });
}

export function bindIs({ arg, test, negated }: ExprOf<'is'>, site: Site, bind: BindOperand): Expression {
  const operand = bind(arg, site);
  if (test === 'null') {
    // This says nothing of a parameter's type, which a later use may still decide.
    const { value } = operand;
    return negateIf(negated, { kind: 'isNull', arg: value.type.name === 'unknown' ? { ...value, type: TEXT } : value, type: BOOL });
  }
  const left = coerceArgument(site.binder, operand, BOOL, `IS ${negated ? 'NOT ' : ''}${test.toUpperCase()}`);
  if (test === 'unknown') return negateIf(negated, { kind: 'isNull', arg: left, type: BOOL });
  const operator = negated ? 'is distinct from' : 'is not distinct from';
  return { kind: 'compare', operator, left, right: constant(test === 'true', BOOL), type: BOOL };
}

export function bindIn(expr: ExprOf<'in'>, site: Site, bind: BindOperand): Expression {
  const { binder } = site;
  const arg = bind(expr.arg, site);
  const list = expr.list.map((item) => bind(item, site));
  if (list.length > 1 && commonType([arg, ...list].map(({ value }) => value.type.name))) {
    const [value, ...items] = unify(binder, [arg, ...list], 'IN').values;
    return negateIf(expr.negated, { kind: 'in', arg: value, list: items, type: BOOL });
  }
  // Without a common type each item is compared on its own, or says why it cannot be.
  const args = list.map((item) => compare(binder, expr.negated ? '<>' : '=', arg, item, expr.position));
  return args.length === 1 ? args[0] : checkExpandedSize({ kind: expr.negated ? 'and' : 'or', args, type: BOOL });
}

export function bindBetween(expr: ExprOf<'between'>, site: Site, bind: BindOperand): Expression {
  const [arg, low, high] = [expr.arg, expr.low, expr.high].map((operand) => bind(operand, site));
  const within = (from: Operand, to: Operand): Expression => ({
    kind: 'and',
    args: [compare(site.binder, '>=', arg, from, expr.position), compare(site.binder, '<=', arg, to, expr.position)],
    type: BOOL,
  });
  const between: Expression = expr.symmetric
    ? { kind: 'or', args: [within(low, high), within(high, low)], type: BOOL }
    : within(low, high);
  return checkExpandedSize(negateIf(expr.negated, between));
}
