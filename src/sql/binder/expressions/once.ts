import type { Expression } from '../../plan/expression.ts';
import { reference } from '../../plan/expressions.ts';
import type { Binder } from '../binder.ts';
import type { Operand } from './site.ts';

/** Lets `build` use each operand as often as it likes, while each is evaluated once. */
export function once(binder: Binder, operands: readonly Operand[], build: (shared: Operand[]) => Expression): Expression {
  const bindings: { readonly id: number; readonly arg: Expression }[] = [];
  const shared = operands.map((operand) => {
    const { value } = operand;
    if (value.kind === 'constant' || value.kind === 'column') return operand;
    const column = binder.column('value', value.type);
    bindings.push({ id: column.id, arg: value });
    return { ...operand, value: reference(column) };
  });
  return bindings.reduceRight((body, binding): Expression => ({ kind: 'let', ...binding, body, type: body.type }), build(shared));
}
