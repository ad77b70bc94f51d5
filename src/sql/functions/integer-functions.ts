import {
  absolute, addIntegers, checkInt2, checkInt4, checkInt8, divideIntegers, greatestCommonDivisor, multiplyIntegers, negate,
  remainderOf, subtractIntegers,
} from '../types/integer.ts';
import type { TypeName } from '../types/type.ts';
import { type Integer, toInteger } from '../types/value.ts';
import { type Evaluate, scalar, TOTAL } from './define.ts';
import type { ScalarFunction } from './function.ts';

const isInt4 = (value: Integer): value is number => typeof value === 'number' && (value | 0) === value;

function and(a: Integer, b: Integer): Integer {
  return isInt4(a) && isInt4(b) ? a & b : toInteger(BigInt(a) & BigInt(b));
}

function or(a: Integer, b: Integer): Integer {
  return isInt4(a) && isInt4(b) ? a | b : toInteger(BigInt(a) | BigInt(b));
}

function xor(a: Integer, b: Integer): Integer {
  return isInt4(a) && isInt4(b) ? a ^ b : toInteger(BigInt(a) ^ BigInt(b));
}

function leastCommonMultiple(a: Integer, b: Integer): Integer {
  return a === 0 || b === 0 ? 0 : absolute(multiplyIntegers(divideIntegers(a, greatestCommonDivisor(a, b)), b));
}

/** Each type spells these out, so that the engine compiles each by itself. */
type HotOperators = Readonly<Record<'+' | '-' | '*' | '/' | '<<' | '>>', Evaluate>>;

function functionsOf(type: TypeName, check: (value: Integer) => Integer, hot: HotOperators): ScalarFunction[] {
  const pair = [type, type];
  return [
    ...(['+', '-', '*', '/'] as const).map((symbol) => scalar(symbol, pair, type, hot[symbol])),
    ...(['<<', '>>'] as const).map((symbol) => scalar(symbol, [type, 'int4'], type, hot[symbol], TOTAL)),
    ...['%', 'mod'].map((name) => scalar(name, pair, type, remainderOf)),
    ...['@', 'abs'].map((name) => scalar(name, [type], type, (a: Integer) => check(absolute(a)))),
    scalar('+', [type], type, (a: Integer) => a, TOTAL),
    scalar('-', [type], type, (a: Integer) => check(negate(a))),
    scalar('&', pair, type, and, TOTAL),
    scalar('|', pair, type, or, TOTAL),
    scalar('#', pair, type, xor, TOTAL),
    scalar('~', [type], type, (a: Integer) => subtractIntegers(-1, a), TOTAL),
  ];
}

function wideFunctionsOf(type: TypeName, bits: number, check: (value: Integer) => Integer): ScalarFunction[] {
  const inBase = (base: number) => (a: Integer) => BigInt.asUintN(bits, BigInt(a)).toString(base);
  return [
    scalar('gcd', [type, type], type, (a: Integer, b: Integer) => check(greatestCommonDivisor(a, b))),
    scalar('lcm', [type, type], type, (a: Integer, b: Integer) => check(leastCommonMultiple(a, b))),
    scalar('to_hex', [type], 'text', inBase(16), TOTAL),
    scalar('to_oct', [type], 'text', inBase(8), TOTAL),
    scalar('to_bin', [type], 'text', inBase(2), TOTAL),
  ];
}

export const integerFunctions: readonly ScalarFunction[] = [
  ...functionsOf('int2', checkInt2, {
    '+': (a: number, b: number) => checkInt2(a + b),
    '-': (a: number, b: number) => checkInt2(a - b),
    '*': (a: number, b: number) => checkInt2(a * b),
    '/': (a: number, b: number) => checkInt2(divideIntegers(a, b)),
    '<<': (a: number, b: number) => ((a << b) << 16) >> 16,
    '>>': (a: number, b: number) => a >> b,
  }),
  ...functionsOf('int4', checkInt4, {
    '+': (a: number, b: number) => checkInt4(a + b),
    '-': (a: number, b: number) => checkInt4(a - b),
    '*': (a: number, b: number) => checkInt4(a * b),
    '/': (a: number, b: number) => checkInt4(divideIntegers(a, b)),
    '<<': (a: number, b: number) => a << b,
    '>>': (a: number, b: number) => a >> b,
  }),
  ...functionsOf('int8', checkInt8, {
    '+': (a: Integer, b: Integer) => checkInt8(addIntegers(a, b)),
    '-': (a: Integer, b: Integer) => checkInt8(subtractIntegers(a, b)),
    '*': (a: Integer, b: Integer) => checkInt8(multiplyIntegers(a, b)),
    '/': (a: Integer, b: Integer) => checkInt8(divideIntegers(a, b)),
    '<<': (a: Integer, b: number) => toInteger(BigInt.asIntN(64, BigInt(a) << BigInt(b & 63))),
    '>>': (a: Integer, b: number) => (typeof a === 'number' ? Math.floor(a / 2 ** (b & 63)) : toInteger(a >> BigInt(b & 63))),
  }),
  ...wideFunctionsOf('int4', 32, checkInt4),
  ...wideFunctionsOf('int8', 64, checkInt8),
];
