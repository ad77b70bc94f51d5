import type { DataType } from './type.ts';
import { Decimal, type Integer, type Interval, type Row, toInteger, type Value } from './value.ts';

const MICROS_PER_DAY = 86_400_000_000n;

/** NaN equals itself and follows every other number, as in PostgreSQL. */
function compareNumbers(a: Integer, b: Integer): number {
  if (a < b) return -1;
  if (a > b) return 1;
  return Number(Number.isNaN(a)) - Number(Number.isNaN(b));
}

/** By code point, which is the C collation of UTF-8. JavaScript's own order puts surrogates before U+E000. */
export function compareText(a: string, b: string): number {
  if (a === b) return 0;
  const length = Math.min(a.length, b.length);
  for (let i = 0; i < length; i++) {
    const x = a.charCodeAt(i);
    const y = b.charCodeAt(i);
    if (x === y) continue;
    return x >= 0xd800 && y >= 0xd800 && x < 0xe000 !== y < 0xe000 ? y - x : x - y;
  }
  return a.length - b.length;
}

const isSpecial = ({ unscaled }: Decimal): boolean => typeof unscaled === 'number' && !Number.isFinite(unscaled);

function compareDecimals(a: Decimal, b: Decimal): number {
  if (a.scale === b.scale || isSpecial(a) || isSpecial(b)) return compareNumbers(a.unscaled, b.unscaled);
  if (a.scale > b.scale) return -compareDecimals(b, a) || 0;
  const shift = b.scale - a.scale;
  if (typeof a.unscaled === 'number' && shift <= 15) {
    const scaled = a.unscaled * 10 ** shift;
    if (Number.isSafeInteger(scaled)) return compareNumbers(scaled, b.unscaled);
  }
  return compareNumbers(BigInt(a.unscaled) * 10n ** BigInt(shift), b.unscaled);
}

/** An interval's length in microseconds, at 30 days a month and 24 hours a day. */
export function intervalSpan({ months, days, micros }: Interval): Integer {
  return months === 0 && days === 0 ? micros : toInteger(BigInt(months * 30 + days) * MICROS_PER_DAY + BigInt(micros));
}

/** SQL's order of two values of one type, with NULL last. Zero means IS NOT DISTINCT FROM. */
export function compareValues(a: Value, b: Value): number {
  if (a === b) return 0;
  if (a === null) return 1;
  if (b === null) return -1;
  if (typeof a === 'number' || typeof a === 'bigint') return compareNumbers(a, b as Integer);
  if (typeof a === 'string') return compareText(a, b as string);
  if (typeof a === 'boolean') return a ? 1 : -1;
  if (a instanceof Decimal) return compareDecimals(a, b as Decimal);
  return compareNumbers(intervalSpan(a), intervalSpan(b as Interval));
}

/** Orders values that are equal but print differently: 1.0 and 1.00, 0 and −0, 1 day and 24 hours. */
function compareSpellings(a: Value, b: Value): number {
  if (a === 0) return Number(Object.is(b, -0)) - Number(Object.is(a, -0));
  if (typeof a !== 'object' || a === null) return 0;
  if (a instanceof Decimal) return a.scale - (b as Decimal).scale;
  return a.months - (b as Interval).months || a.days - (b as Interval).days;
}

/** Refines `compareValues`: zero only if no client could tell the two apart. */
export function compareExactly(a: Value, b: Value): number {
  return compareValues(a, b) || compareSpellings(a, b);
}

export function compareRows(a: Row, b: Row): number {
  for (let i = 0; i < a.length; i++) {
    const order = compareValues(a[i], b[i]);
    if (order !== 0) return order;
  }
  return 0;
}

export function compareRowsExactly(a: Row, b: Row): number {
  for (let i = 0; i < a.length; i++) {
    const order = compareExactly(a[i], b[i]);
    if (order !== 0) return order;
  }
  return 0;
}

function withoutTrailingZeros(value: Decimal): Decimal {
  if (value.scale === 0) return value;
  let unscaled = BigInt(value.unscaled);
  let { scale } = value;
  for (; scale > 0 && unscaled % 10n === 0n; scale--) unscaled /= 10n;
  return new Decimal(toInteger(unscaled), scale);
}

/** One stand-in for all the values that equal this one, to hash or to store as a key. It may be of another type. */
export function canonicalValue(value: Value): Value {
  if (value === 0) return 0;
  if (typeof value !== 'object' || value === null) return value;
  return value instanceof Decimal ? withoutTrailingZeros(value) : intervalSpan(value);
}

/** Whether `===` is equality for a type. Then `<` is its order too, unless it is text. */
export function hasOneSpelling({ name }: DataType): boolean {
  return name !== 'numeric' && name !== 'float4' && name !== 'float8' && name !== 'interval';
}
