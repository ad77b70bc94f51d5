/** Lists of keys, as aggregates and windows have them. */
import type { OrderItem } from '../../parser/ast.ts';
import type { Expression } from '../../plan/expression.ts';
import { sameExpression } from '../../plan/expressions.ts';
import { checkComparable, settle } from './coerce.ts';
import type { BindOperand, Site } from './site.ts';

export interface OrderedValue {
  readonly value: Expression;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export function bindOrderedValues(items: readonly OrderItem[], site: Site, bind: BindOperand): OrderedValue[] {
  return items.map((item) => {
    const operand = bind(item.value, site);
    checkComparable(operand.value.type, 'ordering', operand.position);
    return { ...item, value: settle(site.binder, operand) };
  });
}

export function sameExpressions(a: readonly Expression[], b: readonly Expression[]): boolean {
  return a.length === b.length && a.every((expression, index) => sameExpression(expression, b[index]));
}

export function sameOrder(a: readonly OrderedValue[] = [], b: readonly OrderedValue[] = []): boolean {
  const same = (x: OrderedValue, y: OrderedValue): boolean =>
    x.descending === y.descending && x.nullsFirst === y.nullsFirst && sameExpression(x.value, y.value);
  return a.length === b.length && a.every((key, index) => same(key, b[index]));
}
