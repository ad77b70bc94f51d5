import { expect, test } from 'vitest';
import {
  comparisonType, findCast, functionById, outputFunction, resolveAggregate, resolveFunction, resolveOperator, SCALAR_FUNCTIONS,
} from '../../../src/sql/functions/registry.ts';
import { SqlArray } from '../../../src/sql/types/composite.ts';
import { parseDecimal } from '../../../src/sql/types/numeric-type.ts';

const call = (id, ...args) => functionById(id).evaluate(...args);
const failsWith = (code) => expect.objectContaining({ code });

test('ids are unique', () => {
  expect(new Set(SCALAR_FUNCTIONS.map(({ name, parameters }) => `${name}(${parameters.join()})`)).size).toBe(SCALAR_FUNCTIONS.length);
});

test.each([
  ['+', ['unknown', 'int4'], '+(int4,int4)'],
  ['+', ['timestamptz', 'unknown'], '+(timestamptz,interval)'],
  ['-', ['timestamp', 'unknown'], '-(timestamp,timestamp)'],
  ['*', ['unknown', 'interval'], '*(float8,interval)'],
  ['||', ['unknown', 'unknown'], '||(text,text)'],
  ['||', ['int4', 'unknown'], '||(any,text)'],
  ['||', ['unknown', 'bool'], '||(text,bool)'],
  ['||', ['varchar', 'unknown'], '||(text,text)'],
  ['~~', ['varchar', 'unknown'], '~~(text,text)'],
])('%s on %j is %s', (symbol, types, id) => {
  expect(resolveOperator(symbol, types).id).toBe(id);
});

test('a failed resolution names the call', () => {
  expect(() => resolveOperator('+', ['text', 'int4'])).toThrow('operator does not exist: text + integer');
  expect(() => resolveOperator('+', ['unknown', 'unknown'])).toThrow(failsWith('42725'));
  expect(() => resolveFunction('round', ['float8', 'int4'])).toThrow('function round(double precision, integer) does not exist');
  expect(() => resolveAggregate('sum', ['text'])).toThrow(failsWith('42883'));
});

test.each([
  ['float4', 'int4', 'float8'], ['numeric', 'float4', 'float8'], ['float4', 'unknown', 'float4'], ['int8', 'numeric', 'numeric'],
  ['varchar', 'unknown', 'text'], ['date', 'timestamptz', 'timestamptz'], ['int4', 'bool', undefined],
])('%s is compared with %s as %s', (left, right, type) => {
  expect(comparisonType(left, right)).toBe(type);
});

test('a boolean prints as t and casts to true', () => {
  expect([outputFunction('bool').evaluate(true), findCast('bool', 'text').convert.evaluate(true)]).toEqual(['t', 'true']);
});

test('a whole power has the scale of PostgreSQL 15', () => {
  expect(call('^(numeric,numeric)', parseDecimal('2'), parseDecimal('70'))).toEqual(parseDecimal('1180591620717411303424.0000000000000000'));
});

test('NULL arguments', () => {
  expect(call('concat_ws(text,any)', '-', 'a', null, '', 'b')).toBe('a--b');
  expect(call('format(text,any)', '%s|%L|%*s', null, null, '-3', 'x')).toBe('|NULL|x  ');
  expect(call('num_nulls(any)', null, 1, null)).toBe(2);
  expect(call('overlaps(timestamp,timestamp,timestamp,timestamp)', 1, 5, 2, null)).toBe(true);
});

test('the clock is read through the context, and never by a cast', () => {
  const context = { timeZone: 'America/New_York', now: 3_600_000_000 };
  expect(call('now()', context)).toBe(context.now);
  expect(call('age(timestamp)', context, -3 * 86_400_000_000)).toMatchObject({ days: 2 });
  expect(() => call('cast(text,timestamptz)', context, 'today')).toThrow(failsWith('0A000'));
});

test.each([['UTC', 'UTC'], ['America/New_York', 'EDT'], ['Europe/Paris', 'CEST'], ['<+03>-03', '+03']])('TZ in %s is %s', (timeZone, name) => {
  expect(call('to_char(timestamptz,text)', { timeZone }, Date.UTC(2024, 6, 1) * 1000, 'TZ')).toBe(name);
});

test('patterns that would backtrack for ever finish', () => {
  const text = 'a'.repeat(20_000);
  expect(call('~~(text,text)', text, `${'%a'.repeat(50)}%b%`)).toBe(false);
  expect(call('~(text,text)', `${text}b`, '^(a+)+$')).toBe(false);
});

test.each([
  ['repeat(text,int4)', ['ab', 2 ** 31 - 1], '54000'],
  ['lpad(text,int4)', ['', 2 ** 31 - 1], '54000'],
  ['format(text,any)', ['%2000000000s', ''], '54000'],
  ['replace(text,text,text)', ['a'.repeat(1e5), 'a', 'b'.repeat(1e5)], '54000'],
  ['factorial(int8)', [1e9], '22003'],
  ['power(numeric,numeric)', [parseDecimal('9'), parseDecimal('2000000000')], '22003'],
  ['exp(numeric)', [parseDecimal('1e100')], '22003'],
  ['~(text,text)', [`${'a'.repeat(40)}b`, '^(a+)+\\1$'], '54000'],
  ['~~(text,text)', ['a'.repeat(1e6), `%${'a'.repeat(5e4)}_b%`], '54000'],
  ['cast(text,jsonb)', ['['.repeat(1e6)], '54001'],
  ['cast(text,json)', ['{"a":'.repeat(1e6)], '54001'],
  ['cast(text,jsonpath)', ['('.repeat(5000)], '54000'],
  ['array_fill(int4,int4[])', [0, new SqlArray([1e5, 1e5])], '54000'],
  ['~(text,text)', ['a', '((a{255}){255}){255}'], '2201B'],
])('%s refuses what it cannot afford (%#)', (id, args, code) => {
  expect(() => call(id, ...args)).toThrow(failsWith(code));
});

test('a long text is searched to its end', () => {
  expect(call('regexp_count(text,text)', 'one two  three '.repeat(20_000), '\\s+')).toBe(60_000);
});

test.each([['nested', 1, '54001'], ['doubled', 2, '54000']])('a value cannot be %s without end', (_, copies, code) => {
  const wrap = resolveFunction('jsonb_build_array', Array(copies).fill('jsonb')).evaluate;
  expect(() => Array(1000).fill().reduce((value) => wrap(...Array(copies).fill(value)), null)).toThrow(failsWith(code));
});

test('named arguments come in the order of the call', () => {
  const { id, parameters } = resolveFunction('make_interval', ['int4', 'numeric', 'int4'], [undefined, 'secs', 'days']);
  expect([parameters, call(id, 1, 0.5, 10)]).toEqual([['int4', 'float8', 'int4'], { months: 12, days: 10, micros: 500_000 }]);
  expect(() => resolveFunction('make_interval', ['int4', 'int4'], [undefined, 'years'])).toThrow(failsWith('42883'));
  expect(() => resolveFunction('make_date', ['int4'], ['day'])).toThrow('function make_date(day => integer) does not exist');
});
