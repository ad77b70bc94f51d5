import { SqlError, SqlState } from '../errors.ts';
import { compareValues } from '../types/compare.ts';
import {
  addDecimals, decimalRemainder, digitCount, divideDecimals, isSpecial, MAX_SCALE, MAX_WHOLE_DIGITS, multiplyDecimals, negateDecimal,
  NOT_A_NUMBER, numericOverflow, rescale, signOrSpecial, subtractDecimals, trimScale, unscaledAt, wholeDecimal,
} from '../types/decimal.ts';
import {
  absolute, checkInt4, divideIntegers, floorRemainder, greatestCommonDivisor, multiplyIntegers, subtractIntegers,
} from '../types/integer.ts';
import { Decimal, type Integer } from '../types/value.ts';
import { decimalExp, decimalLn, decimalLog, decimalPower, decimalSquareRoot } from './decimal-powers.ts';
import { scalar, TOTAL, type Traits, withOptional } from './define.ts';
import type { ScalarFunction } from './function.ts';
import { checkBuckets } from './math-errors.ts';

/** The largest factorial that NUMERIC holds. */
const MAX_FACTORIAL = 32_177;
/** Euclid's algorithm takes quadratic time. */
const MAX_GCD_DIGITS = 10_000;

const clampScale = (scale: number): number => Math.max(-MAX_WHOLE_DIGITS - 1, Math.min(scale, MAX_SCALE));
const abs = (value: Decimal): Decimal => new Decimal(absolute(value.unscaled), value.scale);
const wholeQuotient = (a: Decimal, b: Decimal): Decimal => divideDecimals(a, b, 0, divideIntegers);

function floor(value: Decimal): Decimal {
  return rescale(value, 0, (a, b) => divideIntegers(subtractIntegers(a, floorRemainder(a, b)), b));
}

function gcd(a: Decimal, b: Decimal): Decimal {
  if (isSpecial(a) || isSpecial(b)) return NOT_A_NUMBER;
  const scale = Math.max(a.scale, b.scale);
  const [x, y] = [unscaledAt(a, scale), unscaledAt(b, scale)];
  if (Math.min(digitCount(x), digitCount(y)) > MAX_GCD_DIGITS) {
    throw new SqlError(SqlState.ProgramLimitExceeded, `gcd and lcm need an argument of at most ${MAX_GCD_DIGITS} digits`);
  }
  return new Decimal(greatestCommonDivisor(x, y), scale);
}

function lcm(a: Decimal, b: Decimal): Decimal {
  const divisor = gcd(a, b);
  return divisor.unscaled === 0 ? divisor : rescale(abs(multiplyDecimals(wholeQuotient(a, divisor), b)), divisor.scale);
}

/** By halves, since two numbers of one size multiply fastest. */
function productOfRange(low: number, high: number): Integer {
  if (low >= high) return low;
  const middle = (low + high) >> 1;
  return multiplyIntegers(productOfRange(low, middle), productOfRange(middle + 1, high));
}

function factorial(value: Integer): Decimal {
  if (value < 0) throw new SqlError(SqlState.NumericValueOutOfRange, 'factorial of a negative number is undefined');
  if (value > MAX_FACTORIAL) throw numericOverflow();
  return wholeDecimal(productOfRange(1, Number(value)));
}

function widthBucket(operand: Decimal, low: Decimal, high: Decimal, count: number): number {
  const direction = Math.sign(compareValues(high, low));
  checkBuckets(signOrSpecial(operand), signOrSpecial(low), signOrSpecial(high), count, direction === 0);
  if (compareValues(operand, low) * direction < 0) return 0;
  if (compareValues(operand, high) * direction >= 0) return checkInt4(count + 1);
  const stretched = multiplyDecimals(subtractDecimals(operand, low), wholeDecimal(count));
  return Number(wholeQuotient(stretched, subtractDecimals(high, low)).unscaled) + 1;
}

function unary(names: string, evaluate: (value: Decimal) => Decimal, traits?: Traits): ScalarFunction[] {
  return names.split(' ').map((name) => scalar(name, ['numeric'], 'numeric', evaluate, traits));
}

function binary(names: string, evaluate: (a: Decimal, b: Decimal) => Decimal): ScalarFunction[] {
  return names.split(' ').map((name) => scalar(name, ['numeric', 'numeric'], 'numeric', evaluate));
}

export const numericFunctions: readonly ScalarFunction[] = [
  ...binary('+', addDecimals),
  ...binary('-', subtractDecimals),
  ...binary('*', multiplyDecimals),
  ...binary('/', (a, b) => divideDecimals(a, b)),
  ...binary('% mod', decimalRemainder),
  ...binary('^ power pow', decimalPower),
  ...binary('div', wholeQuotient),
  ...binary('gcd', gcd),
  ...binary('lcm', lcm),
  ...binary('log', decimalLog),
  ...unary('+', (value) => value, TOTAL),
  ...unary('-', negateDecimal, TOTAL),
  ...unary('@ abs', abs, TOTAL),
  ...unary('sign', (value) => wholeDecimal(Math.sign(signOrSpecial(value))), TOTAL),
  ...unary('floor', floor),
  ...unary('ceil ceiling', (value) => negateDecimal(floor(negateDecimal(value)))),
  ...unary('trim_scale', trimScale, TOTAL),
  ...unary('sqrt', (value) => decimalSquareRoot(value)),
  ...unary('exp', decimalExp),
  ...unary('ln', decimalLn),
  ...unary('log log10', (value) => decimalLog(wholeDecimal(10), value)),
  ...withOptional('round', ['numeric', 'int4'], 1, 'numeric', (value: Decimal, scale: number = 0) =>
    rescale(value, clampScale(scale))),
  ...withOptional('trunc', ['numeric', 'int4'], 1, 'numeric', (value: Decimal, scale: number = 0) =>
    rescale(value, clampScale(scale), divideIntegers)),
  scalar('scale', ['numeric'], 'int4', (value: Decimal) => (isSpecial(value) ? null : value.scale), TOTAL),
  scalar('min_scale', ['numeric'], 'int4', (value: Decimal) => (isSpecial(value) ? null : trimScale(value).scale), TOTAL),
  scalar('factorial', ['int8'], 'numeric', factorial),
  scalar('width_bucket', ['numeric', 'numeric', 'numeric', 'int4'], 'int4', widthBucket),
];
