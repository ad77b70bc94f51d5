/** Timestamps as days and times of day, and the ranges of dates and timestamps. */
import { SqlError, SqlState } from '../errors.ts';
import { daysFromCivil } from './calendar.ts';
import { zeroPad } from './forms.ts';
import { addIntegers, divideIntegers, floorRemainder, multiplyIntegers, subtractIntegers } from './integer.ts';
import type { Integer } from './value.ts';

export const SECOND = 1_000_000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Julian day 0, in 4714 BC. */
export const FIRST_DAY = -2_440_588;
const END_OF_DATES = daysFromCivil(5_874_898, 1, 1);
const FIRST_TIMESTAMP = timestampOf(FIRST_DAY, 0);
const END_OF_TIMESTAMPS = timestampOf(daysFromCivil(294_277, 1, 1), 0);

export function isInfinite(value: Integer): value is number {
  return value === Infinity || value === -Infinity;
}

export function timestampOf(days: number, time: Integer): Integer {
  return addIntegers(multiplyIntegers(days, DAY), time);
}

export function dayOf(timestamp: Integer): number {
  if (typeof timestamp === 'number') return Math.floor(timestamp / DAY);
  return Number(divideIntegers(subtractIntegers(timestamp, timeOf(timestamp)), DAY));
}

export function timeOf(timestamp: Integer): number {
  return Number(floorRemainder(timestamp, DAY));
}

export function datetimeOverflow(message: string): SqlError {
  return new SqlError(SqlState.DatetimeFieldOverflow, message);
}

export function isValidDate(days: number): boolean {
  return days >= FIRST_DAY && days < END_OF_DATES;
}

export function isValidTimestamp(timestamp: Integer): boolean {
  return typeof timestamp === 'number' || (timestamp >= FIRST_TIMESTAMP && timestamp < END_OF_TIMESTAMPS);
}

export function checkDate(days: number): number {
  if (isValidDate(days)) return days;
  throw datetimeOverflow('date out of range');
}

export function checkTimestamp(timestamp: Integer): Integer {
  if (isValidTimestamp(timestamp)) return timestamp;
  throw datetimeOverflow('timestamp out of range');
}

export const TWO_DIGITS = Array.from({ length: 100 }, (_, value) => zeroPad(value, 2));

/** `MM:SS.ffffff` of a time under an hour, without trailing zeros. */
export function formatMinutes(time: number): string {
  const seconds = Math.floor(time / SECOND);
  const text = `${TWO_DIGITS[(seconds / 60) | 0]}:${TWO_DIGITS[seconds % 60]}`;
  let fraction = (time - seconds * SECOND) | 0;
  if (fraction === 0) return text;
  let width = 6;
  for (; fraction % 10 === 0; width--) fraction /= 10;
  return `${text}.${zeroPad(fraction, width)}`;
}
