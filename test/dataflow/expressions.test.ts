import { expect, test } from 'vitest';
import { compileRowFunction } from '../../src/dataflow/codegen/row-loop.ts';
import type { Expression } from '../../src/sql/plan/expression.ts';
import { BOOL, comparison, constant } from '../../src/sql/plan/expressions.ts';
import type { EvalContext } from '../../src/sql/types/type.ts';

const type = { name: 'int4' } as const;
const int = (value: number | null) => constant(value, type);
const column = (id: number): Expression => ({ kind: 'column', type, id });
const call = (operator: string, ...args: Expression[]): Expression => ({ kind: 'call', type, fn: `${operator}(int4,int4)`, args });
const compiled = (expression: Expression) => compileRowFunction(expression, {} as EvalContext);
const upTo = (length: number) => Array.from({ length }, (_, i) => i);

test('a chain of 20,000 operators is evaluated in order', () => {
  const step = (inner: Expression, i: number) => (i % 2 ? call('-', int(i), inner) : call('+', inner, call('*', column(0), int(2))));
  const evaluate = compiled(upTo(20_000).reduce(step, column(0)));
  expect(evaluate([3])).toBe(upTo(20_000).reduce((inner, i) => (i % 2 ? i - inner : inner + 6), 3));
  expect(evaluate([null])).toBeNull();
});

test('a CASE and an OR may have 20,000 arms, and evaluate only those they need', () => {
  const tests = upTo(20_000).map((i) => comparison('=', column(0), int(i)));
  const otherwise = call('/', int(1), int(0));
  const choose = compiled({ kind: 'case', type, branches: tests.map((when, i) => ({ when, result: int(i === 1 ? null : -i) })), otherwise });
  expect([choose([1]), choose([19_999])]).toEqual([null, -19_999]);
  expect(() => choose([-1])).toThrow('division by zero');
  const any = compiled({ kind: 'or', type: BOOL, args: tests });
  expect([any([19_999]), any([-1]), any([null])]).toEqual([true, false, null]);
});

test('a let names its value only within its body', () => {
  const bind = (arg: Expression, body: Expression): Expression => ({ kind: 'let', type, id: 7, arg, body });
  const inner = bind(call('*', column(7), int(10)), call('+', column(7), column(7)));
  expect(compiled(bind(call('+', column(0), int(1)), call('-', inner, column(7))))([2])).toBe(57);
});
