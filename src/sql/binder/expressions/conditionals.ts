import type { ExprOf } from '../../parser/ast.ts';
import type { Expression } from '../../plan/expression.ts';
import { BOOL, constant } from '../../plan/expressions.ts';
import { coerceArgument, resultType, settle, unify } from './coerce.ts';
import { compare } from './compare.ts';
import { once } from './once.ts';
import { type BindOperand, type Operand, type Site, withinConditional } from './site.ts';

export function bindCase(expr: ExprOf<'case'>, outer: Site, bind: BindOperand): Expression {
  const { binder } = outer;
  const site = withinConditional(outer, 'CASE');
  const choose = ([operand]: readonly (Operand | undefined)[]): Expression => {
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
    return { kind: 'case', branches, otherwise: values[0], type };
  };
  const written = expr.operand && bind(expr.operand, site);
  return once(binder, written ? [{ ...written, value: settle(binder, written) }] : [], choose);
}

export function bindNullIf(expr: ExprOf<'nullif'>, site: Site, bind: BindOperand): Expression {
  return once(site.binder, [bind(expr.left, site)], ([left]) => {
    const when = compare(site.binder, '=', left, bind(expr.right, site), expr.position);
    // Postgres compares these with their wider kin directly, so the result is not widened.
    const otherwise = ['float4', 'date', 'timestamp'].includes(left.value.type.name) ? left.value : when.left;
    const type = resultType(otherwise.type.name, [otherwise]);
    return { kind: 'case', branches: [{ when, result: constant(null, type) }], otherwise, type };
  });
}
