import type { ExprOf } from '../../parser/ast.ts';
import type { Expression } from '../../plan/expression.ts';
import { BOOL, checkExpandedSize, constant } from '../../plan/expressions.ts';
import { coerceArgument, settle, unify } from './coerce.ts';
import { compare, repeatable } from './comparisons.ts';
import type { BindOperand, Site } from './site.ts';

export function bindCase(expr: ExprOf<'case'>, site: Site, bind: BindOperand): Expression {
  const { binder } = site;
  const written = expr.operand && repeatable(bind(expr.operand, site), 'CASE');
  const operand = written && { ...written, value: settle(binder, written) };
  const bound = expr.branches.map(({ when, result, position }) => ({
    when: operand
      ? compare(binder, '=', operand, bind(when, site), position)
      : coerceArgument(binder, bind(when, site), BOOL, 'CASE/WHEN'),
    result: bind(result, site),
  }));
  // Postgres weighs the type of ELSE first.
  const fallback = bind(expr.otherwise ?? { kind: 'null', position: expr.position }, site);
  const { type, values } = unify(binder, [fallback, ...bound.map(({ result }) => result)], 'CASE');
  const branches = bound.map(({ when }, index) => ({ when, result: values[index + 1] }));
  const result: Expression = { kind: 'case', branches, otherwise: values[0], type };
  return operand ? checkExpandedSize(result) : result;
}

export function bindNullIf(expr: ExprOf<'nullif'>, site: Site, bind: BindOperand): Expression {
  const left = repeatable(bind(expr.left, site), 'NULLIF');
  const when = compare(site.binder, '=', left, bind(expr.right, site), expr.position);
  // Postgres compares these with their wider kin directly, so the result is not widened.
  const otherwise = ['float4', 'date', 'timestamp'].includes(left.value.type.name) ? left.value : when.left;
  const type = { name: otherwise.type.name };
  return checkExpandedSize({ kind: 'case', branches: [{ when, result: constant(null, type) }], otherwise, type });
}
