import { SqlError, SqlState } from '../errors.ts';
import { floatOutOfRange } from '../types/float-types.ts';
import { roundHalfEven } from '../types/forms.ts';
import { checkInt4, divisionByZero } from '../types/integer.ts';
import type { TypeName } from '../types/type.ts';
import { scalar, TOTAL } from './define.ts';
import type { ScalarFunction } from './function.ts';
import { checkBuckets, checkLogarithm, checkPower, checkSquareRoot } from './math-errors.ts';

const RADIANS_PER_DEGREE = Math.PI / 180;

/** Finite operands may not give an infinite result. */
function bounded(result: number, a: number, b: number): number {
  if (Math.abs(result) === Infinity && Number.isFinite(a) && Number.isFinite(b)) throw floatOutOfRange('overflow');
  return result;
}

/** Nor may a product, quotient or power of finite, non-zero operands be zero. */
export function inFloatRange(result: number, a: number, b: number = 1): number {
  if (result === 0 && a !== 0 && b !== 0 && Number.isFinite(a) && Number.isFinite(b)) throw floatOutOfRange('underflow');
  return bounded(result, a, b);
}

function quotient(a: number, b: number): number {
  if (b === 0 && !Number.isNaN(a)) throw divisionByZero();
  return a / b;
}

const multiply = (a: number, b: number): number => inFloatRange(a * b, a, b);
const divide = (a: number, b: number): number => inFloatRange(quotient(a, b), a, b);

function power(base: number, exponent: number): number {
  if (base === 1 || (base === -1 && Math.abs(exponent) === Infinity)) return 1;
  checkPower(base, exponent, Math.floor(exponent) < exponent);
  // V8's `**` misses some powers of ten by a bit.
  const isPowerOfTen = base === 10 && Number.isInteger(exponent) && Math.abs(exponent) < 400;
  return inFloatRange(isPowerOfTen ? Number(`1e${exponent}`) : base ** exponent, base, exponent);
}

function squareRoot(value: number): number {
  checkSquareRoot(value);
  return Math.sqrt(value);
}

function logarithm(log: (value: number) => number): (value: number) => number {
  return (value) => {
    checkLogarithm(value);
    return log(value);
  };
}

/** Where C gives NaN for a number, PostgreSQL refuses. */
function withinDomain(apply: (value: number) => number): (value: number) => number {
  return (value) => {
    const result = apply(value);
    if (Number.isNaN(result) && !Number.isNaN(value)) throw new SqlError(SqlState.NumericValueOutOfRange, 'input is out of range');
    return result;
  };
}

function widthBucket(operand: number, low: number, high: number, count: number): number {
  checkBuckets(operand, low, high, count, low === high);
  if (low > high) return widthBucket(-operand, -low, -high, count);
  if (operand < low) return 0;
  if (operand >= high) return checkInt4(count + 1);
  const share = Number.isFinite(high - low) ? (operand - low) / (high - low) : (operand / 2 - low / 2) / (high / 2 - low / 2);
  return Math.min(Math.floor(count * share), count - 1) + 1;
}

function unary(names: string, evaluate: (value: number) => number, cannotFail: boolean = false): ScalarFunction[] {
  return names.split(' ').map((name) => scalar(name, ['float8'], 'float8', evaluate, { cannotFail }));
}

/** The mixed pairs are why `real + integer` is double precision. */
const DOUBLE_PAIRS: readonly (readonly TypeName[])[] = [['float8', 'float8'], ['float4', 'float8'], ['float8', 'float4']];

export const floatFunctions: readonly ScalarFunction[] = [
  ...DOUBLE_PAIRS.flatMap((pair) => [
    scalar('+', pair, 'float8', (a: number, b: number) => bounded(a + b, a, b)),
    scalar('-', pair, 'float8', (a: number, b: number) => bounded(a - b, a, b)),
    scalar('*', pair, 'float8', multiply),
    scalar('/', pair, 'float8', divide),
  ]),
  scalar('+', ['float4', 'float4'], 'float4', (a: number, b: number) => bounded(Math.fround(a + b), a, b)),
  scalar('-', ['float4', 'float4'], 'float4', (a: number, b: number) => bounded(Math.fround(a - b), a, b)),
  scalar('*', ['float4', 'float4'], 'float4', (a: number, b: number) => inFloatRange(Math.fround(a * b), a, b)),
  scalar('/', ['float4', 'float4'], 'float4', (a: number, b: number) => inFloatRange(Math.fround(quotient(a, b)), a, b)),
  ...(['float4', 'float8'] as const).flatMap((type) => [
    scalar('+', [type], type, (a: number) => a, TOTAL),
    scalar('-', [type], type, (a: number) => -a, TOTAL),
    ...['@', 'abs'].map((name) => scalar(name, [type], type, Math.abs, TOTAL)),
  ]),
  ...['^', 'power', 'pow'].map((name) => scalar(name, ['float8', 'float8'], 'float8', power)),
  ...unary('|/ sqrt', squareRoot),
  ...unary('||/ cbrt', Math.cbrt, true),
  ...unary('round', roundHalfEven, true),
  ...unary('trunc', Math.trunc, true),
  ...unary('floor', Math.floor, true),
  ...unary('ceil ceiling', Math.ceil, true),
  ...unary('sign', (value) => Math.sign(value) || 0, true),
  ...unary('exp', (value) => inFloatRange(Math.exp(value), value)),
  ...unary('ln', logarithm(Math.log)),
  ...unary('log log10', logarithm(Math.log10)),
  ...unary('degrees', (value) => divide(value, RADIANS_PER_DEGREE)),
  ...unary('radians', (value) => multiply(value, RADIANS_PER_DEGREE)),
  ...(['sin', 'cos', 'tan', 'asin', 'acos', 'acosh', 'atanh'] as const).flatMap((name) => unary(name, withinDomain(Math[name]))),
  ...(['atan', 'sinh', 'cosh', 'tanh', 'asinh'] as const).flatMap((name) => unary(name, Math[name], true)),
  ...unary('cot', withinDomain((value) => 1 / Math.tan(value))),
  scalar('atan2', ['float8', 'float8'], 'float8', Math.atan2, TOTAL),
  scalar('pi', [], 'float8', () => Math.PI, TOTAL),
  scalar('width_bucket', ['float8', 'float8', 'float8', 'int4'], 'int4', widthBucket),
];
