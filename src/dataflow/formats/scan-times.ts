// Scanners for ISO 8601, with the contract of those in scan-numbers.ts.
import { daysFromCivil, daysInMonth } from '../../sql/types/calendar.ts';
import { COLON, DOT, MINUS, PLUS, SPACE } from './ascii.ts';
import { DECLINED } from './window.ts';

const LETTER_T = 0x54;
const LETTER_Z = 0x5a;
const DATE_LENGTH = 'YYYY-MM-DD'.length;
const TIMESTAMP_LENGTH = 'YYYY-MM-DD HH:MM:SS'.length;
const MAX_OFFSET_HOURS = 15;
const MICROS_PER_UNIT = Int32Array.of(1e6, 1e5, 1e4, 1e3, 100, 10, 1);
/** Fails the range check of every part of a date or time. */
const NOT_DIGITS = 10_000;

// Neighbouring rows mostly share their date.
let lastDate = 1970_01_01;
let lastDays = 0;

export interface TimestampRules {
  /** Digits of a second that need no rounding. */
  readonly precision: number;
  /** Without this, an offset is checked and then ignored, as in PostgreSQL. */
  readonly withZone: boolean;
  readonly needsOffset: boolean;
}

export function scanDate(bytes: Buffer, start: number, out: Float64Array, row: number): number {
  if (start + DATE_LENGTH >= bytes.length || bytes[start + 4] !== MINUS || bytes[start + 7] !== MINUS) return DECLINED;
  const year = twoDigits(bytes, start) * 100 + twoDigits(bytes, start + 2);
  const month = twoDigits(bytes, start + 5);
  const day = twoDigits(bytes, start + 8);
  if (year > 9999 || month > 12 || day > 31) return DECLINED;
  const date = year * 10_000 + month * 100 + day;
  if (date !== lastDate) {
    if (year === 0 || month === 0 || day === 0 || day > daysInMonth(year, month)) return DECLINED;
    lastDate = date;
    lastDays = daysFromCivil(year, month, day);
  }
  out[row] = lastDays;
  return start + DATE_LENGTH;
}

export function scanTimestamp(bytes: Buffer, start: number, out: Float64Array, row: number, rules: TimestampRules): number {
  let at = start + TIMESTAMP_LENGTH;
  if (at >= bytes.length || scanDate(bytes, start, out, row) === DECLINED) return DECLINED;
  const separator = bytes[start + DATE_LENGTH];
  if ((separator !== SPACE && separator !== LETTER_T) || bytes[start + 13] !== COLON || bytes[start + 16] !== COLON) return DECLINED;
  const hour = twoDigits(bytes, start + 11);
  const minute = twoDigits(bytes, start + 14);
  const second = twoDigits(bytes, start + 17);
  if (hour > 23 || minute > 59 || second > 59) return DECLINED;
  let seconds = out[row] * 86_400 + (hour * 3600 + minute * 60 + second);

  let fraction = 0;
  let digits = 0;
  if (bytes[at] === DOT) {
    for (let digit = bytes[++at] - 0x30; digit >= 0 && digit <= 9; digit = bytes[++at] - 0x30) {
      if (++digits > rules.precision) return DECLINED;
      fraction = fraction * 10 + digit;
    }
    if (digits === 0) return DECLINED;
  }

  const sign = bytes[at];
  if (sign === LETTER_Z) {
    at++;
  } else if (sign === PLUS || sign === MINUS) {
    if (at + 3 >= bytes.length) return DECLINED;
    const hasMinutes = bytes[at + 3] === COLON && at + 6 < bytes.length;
    const hours = twoDigits(bytes, at + 1);
    const minutes = hasMinutes ? twoDigits(bytes, at + 4) : 0;
    if (hours > MAX_OFFSET_HOURS || minutes > 59) return DECLINED;
    if (rules.withZone) seconds += (hours * 3600 + minutes * 60) * (sign === PLUS ? -1 : 1);
    at += hasMinutes ? 6 : 3;
  } else if (rules.needsOffset) {
    return DECLINED;
  }

  // Further from 1970, microseconds need a bigint.
  if (Math.abs(seconds) > 9e9) return DECLINED;
  out[row] = seconds * 1e6 + fraction * MICROS_PER_UNIT[digits];
  return at;
}

function twoDigits(bytes: Buffer, at: number): number {
  const tens = bytes[at] ^ 0x30;
  const ones = bytes[at + 1] ^ 0x30;
  return tens > 9 || ones > 9 ? NOT_DIGITS : tens * 10 + ones;
}
