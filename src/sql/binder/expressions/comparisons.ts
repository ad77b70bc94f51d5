/** Operators and predicates, whose operands may be written as rows. */
import { commonType, comparisonType } from '../../functions/registry.ts';
import type { Expr, ExprOf } from '../../parser/ast.ts';
import type { Expression } from '../../plan/expression.ts';
import { BOOL, conjunction, constant, disjunction } from '../../plan/expressions.ts';
import { applyOperator, typesOf } from './calls.ts';
import { coerceArgument, TEXT, unify } from './coerce.ts';
import { isComparison, negateIf } from './compare.ts';
import { once } from './once.ts';
import { bindRowItems, fieldsOf } from './records.ts';
import { compareRows } from './row-comparisons.ts';
import type { BindOperand, Operand, Site } from './site.ts';
import { compareWithQuery } from './subqueries.ts';

/** The fields of each, if all are written as rows. Otherwise each is a row of one value. */
function bindSides(sides: readonly Expr[], site: Site, bind: BindOperand): Operand[][] {
  if (sides.every((side) => side.kind === 'row')) return sides.map((side) => bindRowItems(side as ExprOf<'row'>, site, bind));
  return sides.map((side) => [bind(side, site)]);
}

export function bindOperator({ operator, left, right, position }: ExprOf<'operator'>, site: Site, bind: BindOperand): Expression {
  const { binder } = site;
  if (!left) return applyOperator(binder, operator, [bind(right, site)], position);
  if (left.kind === 'row' && right.kind === 'subquery' && right.form === 'scalar') {
    return compareWithQuery(operator, bindRowItems(left, site, bind), right.query, position, site);
  }
  const [a, b] = bindSides([left, right], site, bind);
  const compares = isComparison(operator) || (left.kind === 'row' && right.kind === 'row');
  return compares ? compareRows(binder, operator, a, b, position) : applyOperator(binder, operator, [...a, ...b], position);
}

export function bindIsDistinct(
  { left, right, negated, position }: ExprOf<'isDistinct'>,
  site: Site,
  bind: BindOperand,
): Expression {
  // Against a bare NULL it needs no equality, so it takes any type.
  const other = right.kind === 'null' ? left : left.kind === 'null' ? right : undefined;
  if (other) return negateIf(!negated, isNull(bind(other, site).value));
  const [a, b] = bindSides([left, right], site, bind);
  return compareRows(site.binder, negated ? 'is not distinct from' : 'is distinct from', a, b, position);
}

/** This says nothing of a parameter's type, which a later use may still decide. */
function isNull(value: Expression): Expression {
  return { kind: 'isNull', arg: value.type.name === 'unknown' ? { ...value, type: TEXT } : value, type: BOOL };
}

/** A row IS NULL if all its fields are, and IS NOT NULL if none is. */
function bindNullTest(arg: Expr, negated: boolean, site: Site, bind: BindOperand): Expression {
  const all = (fields: readonly { readonly value: Expression }[]): Expression =>
    fields.length === 0 ? constant(true, BOOL) : conjunction(fields.map(({ value }) => negateIf(negated, isNull(value))));
  if (arg.kind === 'row') return all(bindRowItems(arg, site, bind));
  const operand = bind(arg, site);
  if (!fieldsOf(operand.value)?.length) return all([operand]);
  return once(site.binder, [operand], ([record]) => all(fieldsOf(record.value) ?? []));
}

export function bindIs({ arg, test, negated }: ExprOf<'is'>, site: Site, bind: BindOperand): Expression {
  if (test === 'null') return bindNullTest(arg, negated, site, bind);
  const left = coerceArgument(site.binder, bind(arg, site), BOOL, `IS ${negated ? 'NOT ' : ''}${test.toUpperCase()}`);
  if (test === 'unknown') return negateIf(negated, isNull(left));
  const operator = negated ? 'is distinct from' : 'is not distinct from';
  return { kind: 'compare', operator, left, right: constant(test === 'true', BOOL), type: BOOL };
}

export function bindIn(expr: ExprOf<'in'>, site: Site, bind: BindOperand): Expression {
  const { binder } = site;
  const { negated, position } = expr;
  const [arg, ...list] = bindSides([expr.arg, ...expr.list], site, bind);
  const operands = [arg, ...list].flat();
  const common = [arg, ...list].every(({ length }) => length === 1) ? commonType(typesOf(operands)) : undefined;
  if (list.length > 1 && common && common !== 'record' && comparisonType(common, common)) {
    const [value, ...items] = unify(binder, operands, 'IN').values;
    return negateIf(negated, { kind: 'in', arg: value, list: items, type: BOOL });
  }
  // Without a common type each item is compared on its own, or says why it cannot be.
  const test = (row: readonly Operand[]): Expression =>
    (negated ? conjunction : disjunction)(list.map((item) => compareRows(binder, negated ? '<>' : '=', row, item, position)));
  return list.length === 1 ? test(arg) : once(binder, arg, test);
}

export function bindBetween(expr: ExprOf<'between'>, site: Site, bind: BindOperand): Expression {
  const { binder } = site;
  const [arg, low, high] = bindSides([expr.arg, expr.low, expr.high], site, bind);
  const within = (row: readonly Operand[], from: readonly Operand[], to: readonly Operand[]): Expression =>
    conjunction([compareRows(binder, '>=', row, from, expr.position), compareRows(binder, '<=', row, to, expr.position)]);
  const test = (row: readonly Operand[]): Expression =>
    expr.symmetric
      ? once(binder, low, (a) => once(binder, high, (b) => disjunction([within(row, a, b), within(row, b, a)])))
      : within(row, low, high);
  return negateIf(expr.negated, once(binder, arg, test));
}
