/** NUMERIC's roots, logarithms and powers, computed in fixed point with guard digits and then rounded. */
import {
  checkedDecimal, decimalToFloat, digitCount, divideDecimals, isSpecial, leadingGroup, MAX_WHOLE_DIGITS, multiplyDecimals,
  NOT_A_NUMBER, numericOverflow, ONE, rescale, resultScale, signOrSpecial, subtractDecimals, trimScale, wholeDecimal,
} from '../types/decimal.ts';
import { absolute, divideRounding, negate, powerOfTen, remainderOf } from '../types/integer.ts';
import { Decimal, toInteger } from '../types/value.ts';
import { checkLogarithm, checkPower, checkSquareRoot } from './math-errors.ts';

const GUARD_DIGITS = 25;
/** PostgreSQL's limit on the argument of `exp`. */
const MAX_EXPONENT = 6000;
/** Past this many digits, a whole power is rounded as it is built. */
const MAX_EXACT_DIGITS = 2000;

const tenTo = (exponent: number): bigint => BigInt(powerOfTen(exponent));

/** `value` × 10^`shift`, truncated. */
function shift(value: bigint, by: number): bigint {
  return by >= 0 ? value * tenTo(by) : value / tenTo(-by);
}

function rounded(value: bigint, digits: number, scale: number): Decimal {
  return rescale(checkedDecimal(toInteger(value), digits), scale);
}

function wholeRoot(value: bigint): bigint {
  if (value < 2n ** 52n) return BigInt(Math.floor(Math.sqrt(Number(value))));
  // The root of the leading half is a guess from above that leaves Newton's method a step or two.
  const dropped = BigInt(value.toString(16).length - 1);
  let root = (wholeRoot(value >> (2n * dropped)) + 1n) << dropped;
  for (let next = (root + value / root) >> 1n; next < root; next = (root + value / root) >> 1n) root = next;
  return root;
}

export function decimalSquareRoot(value: Decimal, scale?: number): Decimal {
  checkSquareRoot(signOrSpecial(value));
  if (isSpecial(value)) return value;
  scale ??= resultScale(leadingGroup(value).weight * 2 + 1, value);
  return rounded(wholeRoot(shift(BigInt(value.unscaled), 2 * scale + 2 - value.scale)), scale + 1, scale);
}

/** The logarithm of `value / one`, between 1 and 10: square roots bring it near 1, where atanh's series is short. */
function logOfSmall(value: bigint, one: bigint): bigint {
  let factor = 2n;
  for (; (value - one) * 100n > one; factor *= 2n) value = wholeRoot(value * one);
  const ratio = ((value - one) * one) / (value + one);
  const square = (ratio * ratio) / one;
  let sum = 0n;
  for (let term = ratio, n = 1n; term !== 0n; term = (term * square) / one, n += 2n) sum += term / n;
  return sum * factor;
}

/** ln |value| × 10^`digits`. */
function fixedLog(value: Decimal, digits: number): bigint {
  const one = tenTo(digits);
  const length = digitCount(value.unscaled);
  const exponent = length - 1 - value.scale;
  const mantissa = logOfSmall(shift(BigInt(absolute(value.unscaled)), digits + 1 - length), one);
  return exponent === 0 ? mantissa : mantissa + BigInt(exponent) * logOfSmall(10n * one, one);
}

/** e^(`value` / 10^`digits`) × 10^`digits`. */
function fixedExp(value: bigint, digits: number): bigint {
  const one = tenTo(digits);
  if (value < 0n) return (one * one) / fixedExp(-value, digits);
  let halvings = 0;
  for (; value * 100n > one; halvings++) value >>= 1n;
  let sum = 0n;
  for (let term = one, n = 1n; term !== 0n; term = (term * value) / one / n++) sum += term;
  for (; halvings > 0; halvings--) sum = (sum * sum) / one;
  return sum;
}

function roughLog10({ unscaled, scale }: Decimal): number {
  const digits = String(absolute(unscaled));
  return Math.log10(Number(`0.${digits.slice(0, 17)}`)) + (digits.length - scale);
}

/** About the exponent of ten in ln(`value`). */
function logWeight(value: Decimal): number {
  const excess = subtractDecimals(value, ONE);
  if (excess.unscaled === 0) return 0;
  if (Math.abs(decimalToFloat(excess)) <= 0.1) return digitCount(excess.unscaled) - excess.scale - 1;
  return Math.trunc(Math.log10(Math.abs(roughLog10(value) * Math.LN10)));
}

export function decimalLn(value: Decimal): Decimal {
  checkLogarithm(signOrSpecial(value));
  if (isSpecial(value)) return value;
  const scale = resultScale(logWeight(value), value);
  return rounded(fixedLog(value, scale + GUARD_DIGITS), scale + GUARD_DIGITS, scale);
}

export function decimalLog(base: Decimal, value: Decimal): Decimal {
  if (Number.isNaN(base.unscaled) || Number.isNaN(value.unscaled)) return NOT_A_NUMBER;
  checkLogarithm(Math.min(signOrSpecial(base), signOrSpecial(value)));
  if (isSpecial(base) || isSpecial(value)) return wholeDecimal(signOrSpecial(value) / signOrSpecial(base));
  const scale = resultScale(logWeight(value) - logWeight(base), base, value);
  const digits = scale + GUARD_DIGITS + 2 * Math.max(-logWeight(base), 0);
  if (digits > MAX_EXPONENT) throw numericOverflow();
  return divideDecimals(wholeDecimal(toInteger(fixedLog(value, digits))), wholeDecimal(toInteger(fixedLog(base, digits))), scale);
}

export function decimalExp(value: Decimal): Decimal {
  if (isSpecial(value)) return wholeDecimal(Math.exp(signOrSpecial(value)));
  const rough = decimalToFloat(value);
  if (rough >= MAX_EXPONENT) throw numericOverflow();
  const weight = Math.trunc(rough * Math.LOG10E);
  const scale = resultScale(weight, value);
  if (rough <= -MAX_EXPONENT) return new Decimal(0, scale);
  const digits = scale + GUARD_DIGITS + Math.max(weight, 0);
  return rounded(fixedExp(shift(BigInt(value.unscaled), digits - value.scale), digits), digits, scale);
}

/** By squaring, keeping `precision` digits at each step. The result is `digits` × 10^`exponent`. */
function roundedPower(base: Decimal, count: number, precision: number): { digits: bigint; exponent: number } {
  let digits = 1n;
  let exponent = 0;
  for (const bit of count.toString(2)) {
    digits *= bit === '1' ? digits * BigInt(absolute(base.unscaled)) : digits;
    const excess = Math.max(Math.floor((digits.toString(16).length - 1) * Math.log10(16)) - precision, 0);
    digits = shift(digits, -excess);
    exponent = 2 * exponent + excess - (bit === '1' ? base.scale : 0);
  }
  return { digits, exponent };
}

function wholePower(base: Decimal, count: number): Decimal {
  const weight = count * roughLog10(base);
  if (weight > MAX_WHOLE_DIGITS) throw numericOverflow();
  const scale = resultScale(0, base);
  if (weight + 2 < -scale) return new Decimal(0, scale);
  const precision = Math.max(Math.ceil(weight) + scale + GUARD_DIGITS, MAX_EXACT_DIGITS);
  const { digits, exponent } = roundedPower(base, Math.abs(count), precision);
  const [top, bottom, by] = count >= 0 ? [digits, 1n, scale + exponent] : [1n, digits, scale - exponent];
  return checkedDecimal(divideRounding(shift(top, Math.max(by, 0)), shift(bottom, Math.max(-by, 0))), scale);
}

function generalPower(base: Decimal, exponent: Decimal): Decimal {
  const exponentDigits = Math.max(digitCount(exponent.unscaled) - exponent.scale, 0);
  if (exponentDigits > MAX_EXACT_DIGITS) throw numericOverflow();
  // PostgreSQL sizes the result from a logarithm of about eight digits.
  const roughScale = Math.max(8 - logWeight(base), 0);
  const roughLog = rounded(fixedLog(base, roughScale + GUARD_DIGITS), roughScale + GUARD_DIGITS, roughScale);
  const rough = decimalToFloat(rescale(multiplyDecimals(roughLog, exponent), roughScale));
  if (rough >= MAX_EXPONENT) throw numericOverflow();
  const weight = Math.trunc(rough * Math.LOG10E);
  const scale = resultScale(weight, base, exponent);
  if (rough <= -MAX_EXPONENT) return new Decimal(0, scale);
  const digits = scale + GUARD_DIGITS + Math.max(weight, 0);
  const log = shift(fixedLog(base, digits + exponentDigits) * BigInt(exponent.unscaled), -exponent.scale - exponentDigits);
  return rounded(fixedExp(log, digits), digits, scale);
}

export function decimalPower(base: Decimal, exponent: Decimal): Decimal {
  const whole = trimScale(exponent);
  const isOdd = !isSpecial(whole) && whole.scale === 0 && remainderOf(whole.unscaled, 2) !== 0;
  checkPower(signOrSpecial(base), signOrSpecial(exponent), whole.scale > 0);
  if (isSpecial(base) || isSpecial(exponent)) {
    const size = signOrSpecial(subtractDecimals(new Decimal(absolute(base.unscaled), base.scale), ONE));
    if (size === 0 && (base.unscaled > 0 || !Number.isNaN(exponent.unscaled))) return ONE;
    return wholeDecimal((2 ** size) ** signOrSpecial(exponent) * (base.unscaled < 0 && isOdd ? -1 : 1) + 0);
  }
  const count = Number(whole.unscaled);
  const isSmallWhole = whole.scale === 0 && (count | 0) === count;
  if (base.unscaled === 0) {
    return rescale(wholeDecimal(Number(count === 0)), isSmallWhole ? resultScale(0, base) : resultScale(0));
  }
  const result = isSmallWhole ? wholePower(base, count) : generalPower(base, exponent);
  return base.unscaled < 0 && isOdd ? new Decimal(negate(result.unscaled), result.scale) : result;
}
