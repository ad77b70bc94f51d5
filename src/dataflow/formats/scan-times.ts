// Scanners for ISO 8601, with the contract of those in scan-numbers.ts.
import { daysFromCivil, daysInMonth } from '../../sql/types/calendar.ts';
import { COLON, DOT, MINUS, PLUS, SPACE } from './ascii.ts';
import { DECLINED, type Window } from './window.ts';

const LETTER_T = 0x54;
const LETTER_Z = 0x5a;
const DATE_LENGTH = 'YYYY-MM-DD'.length;
const TIMESTAMP_LENGTH = 'YYYY-MM-DD HH:MM:SS'.length;
const MAX_OFFSET_HOURS = 15;
/** Further from 1970, microseconds need a bigint. */
const MAX_SECONDS = 9e9;
const MICROS_PER_UNIT = Int32Array.of(1e6, 1e5, 1e4, 1e3, 100, 10, 1);
/** Fails the range check of every part of a date or time. */
const NOT_DIGITS = 10_000;

export function scanDate(bytes: Buffer, start: number, out: Float64Array, row: number): number {
  if (start + DATE_LENGTH >= bytes.length || bytes[start + 4] !== MINUS || bytes[start + 7] !== MINUS) return DECLINED;
  const year = twoDigits(bytes, start) * 100 + twoDigits(bytes, start + 2);
  const month = twoDigits(bytes, start + 5);
  const day = twoDigits(bytes, start + 8);
  if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > daysInMonth(year, month)) return DECLINED;
  out[row] = daysFromCivil(year, month, day);
  return start + DATE_LENGTH;
}

export interface TimestampRules {
  /** Digits of a second that need no rounding. */
  readonly precision: number;
  /** Without this, an offset is checked and then ignored, as in PostgreSQL. */
  readonly withZone: boolean;
  readonly needsOffset: boolean;
}

/** Neighbouring rows mostly share their minute, so this remembers the last `YYYY-MM-DD HH:MM` and what it means. */
export class TimestampScanner {
  readonly #rules: TimestampRules;
  /** The text as four words. Zeroes match nothing, since a window holds no NUL. */
  readonly #minuteText = new Int32Array(4);
  #minuteInSeconds = NaN;

  constructor(rules: TimestampRules) {
    this.#rules = rules;
  }

  scan(window: Window, start: number, out: Float64Array, row: number): number {
    const { bytes, view } = window;
    let at = start + TIMESTAMP_LENGTH;
    if (at >= bytes.length) return DECLINED;
    const text = this.#minuteText;
    const sameMinute =
      view.getInt32(start + 12, true) === text[3] &&
      view.getInt32(start + 8, true) === text[2] &&
      view.getInt32(start + 4, true) === text[1] &&
      view.getInt32(start, true) === text[0];
    if (!sameMinute && !this.#readMinute(window, start, out, row)) return DECLINED;
    const second = twoDigits(bytes, start + 17);
    if (bytes[start + 16] !== COLON || second > 59) return DECLINED;

    let fraction = 0;
    let digits = 0;
    if (bytes[at] === DOT) {
      const { precision } = this.#rules;
      for (let digit = bytes[++at] ^ 0x30; digit <= 9; digit = bytes[++at] ^ 0x30) {
        if (++digits > precision) return DECLINED;
        fraction = fraction * 10 + digit;
      }
      if (digits === 0) return DECLINED;
    }
    out[row] = (this.#minuteInSeconds + second) * 1e6 + fraction * MICROS_PER_UNIT[digits];

    const zone = bytes[at];
    if (zone === LETTER_Z) return at + 1;
    if (zone === PLUS || zone === MINUS) return this.#applyOffset(bytes, at, out, row);
    return this.#rules.needsOffset ? DECLINED : at;
  }

  #readMinute({ bytes, view }: Window, start: number, out: Float64Array, row: number): boolean {
    const separator = bytes[start + DATE_LENGTH];
    const hour = twoDigits(bytes, start + 11);
    const minute = twoDigits(bytes, start + 14);
    if ((separator !== SPACE && separator !== LETTER_T) || bytes[start + 13] !== COLON || hour > 23 || minute > 59) return false;
    if (scanDate(bytes, start, out, row) === DECLINED) return false;
    const seconds = out[row] * 86_400 + hour * 3600 + minute * 60;
    if (Math.abs(seconds) > MAX_SECONDS) return false;
    this.#minuteInSeconds = seconds;
    for (let word = 0; word < 4; word++) this.#minuteText[word] = view.getInt32(start + word * 4, true);
    return true;
  }

  #applyOffset(bytes: Buffer, at: number, out: Float64Array, row: number): number {
    if (at + 3 >= bytes.length) return DECLINED;
    const hasMinutes = bytes[at + 3] === COLON && at + 6 < bytes.length;
    const hours = twoDigits(bytes, at + 1);
    const minutes = hasMinutes ? twoDigits(bytes, at + 4) : 0;
    if (hours > MAX_OFFSET_HOURS || minutes > 59) return DECLINED;
    if (this.#rules.withZone) out[row] += (hours * 60 + minutes) * (bytes[at] === PLUS ? -60e6 : 60e6);
    return at + (hasMinutes ? 6 : 3);
  }
}

function twoDigits(bytes: Buffer, at: number): number {
  const tens = bytes[at] ^ 0x30;
  const ones = bytes[at + 1] ^ 0x30;
  return tens > 9 || ones > 9 ? NOT_DIGITS : tens * 10 + ones;
}
