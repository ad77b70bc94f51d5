import { civilFromDays, daysFromCivil, daysInMonth } from '../types/calendar.ts';
import { addIntegers, fitsInt8, subtractIntegers } from '../types/integer.ts';
import { toInstant, toLocal, type Zone, zoneNamed } from '../types/time-zone.ts';
import {
  checkDate, checkTimestamp, datetimeOverflow, dayOf, isInfinite, isValidTimestamp, timeOf, timestampOf,
} from '../types/timestamp.ts';
import type { EvalContext } from '../types/type.ts';
import { type Integer, Interval } from '../types/value.ts';
import { scalar, TOTAL, ZONED } from './define.ts';
import type { ScalarFunction } from './function.ts';
import { intervalOfMicros, negateInterval } from './interval-functions.ts';

const UTC = zoneNamed('UTC');

export function dateToTimestamp(days: number, zone: Zone = UTC): Integer {
  if (isInfinite(days)) return days;
  const timestamp = toInstant(timestampOf(days, 0), zone);
  if (isValidTimestamp(timestamp)) return timestamp;
  throw datetimeOverflow('date out of range for timestamp');
}

/** A day that the new month lacks becomes its last. */
function addMonths(timestamp: Integer, count: number): Integer {
  const from = civilFromDays(dayOf(timestamp));
  const months = from.year * 12 + from.month - 1 + count;
  const year = Math.floor(months / 12);
  const month = months - year * 12 + 1;
  return timestampOf(daysFromCivil(year, month, Math.min(from.day, daysInMonth(year, month))), timeOf(timestamp));
}

/** Months, then days, move the zone's calendar; the time then passes. */
export function addInterval(timestamp: Integer, { months, days, micros }: Interval, zone: Zone = UTC): Integer {
  if (isInfinite(timestamp)) return timestamp;
  if (months !== 0) timestamp = checkTimestamp(toInstant(addMonths(toLocal(timestamp, zone), months), zone));
  if (days !== 0) timestamp = checkTimestamp(toInstant(timestampOf(days, toLocal(timestamp, zone)), zone));
  return checkTimestamp(addIntegers(timestamp, micros));
}

function subtract(timestamp: Integer, span: Interval, zone: Zone = UTC): Integer {
  if (span.months !== 0 || span.days !== 0) return addInterval(timestamp, negateInterval(span), zone);
  return isInfinite(timestamp) ? timestamp : checkTimestamp(subtractIntegers(timestamp, span.micros));
}

function difference(a: Integer, b: Integer): Interval {
  if (isInfinite(a) || isInfinite(b)) throw datetimeOverflow('cannot subtract infinite timestamps');
  const micros = subtractIntegers(a, b);
  if (!fitsInt8(micros)) throw datetimeOverflow('interval out of range');
  return intervalOfMicros(0, micros);
}

function addDays(date: number, days: number): number {
  return isInfinite(date) ? date : checkDate(date + days);
}

function daysBetween(a: number, b: number): number {
  if (isInfinite(a) || isInfinite(b)) throw datetimeOverflow('cannot subtract infinite dates');
  return a - b;
}

const shiftTime = (time: number, micros: Integer): number => timeOf(addIntegers(time, micros));
const dateAt = (date: number, time: number): Integer => addInterval(dateToTimestamp(date), new Interval(0, 0, time));

export const datetimeArithmetic: readonly ScalarFunction[] = [
  scalar('+', ['time', 'interval'], 'time', (time: number, { micros }: Interval) => shiftTime(time, micros), TOTAL),
  scalar('+', ['interval', 'time'], 'time', ({ micros }: Interval, time: number) => shiftTime(time, micros), TOTAL),
  scalar('-', ['time', 'interval'], 'time', (time: number, { micros }: Interval) => shiftTime(time, -micros), TOTAL),
  scalar('-', ['time', 'time'], 'interval', (a: number, b: number) => new Interval(0, 0, a - b), TOTAL),
  scalar('+', ['date', 'time'], 'timestamp', dateAt),
  scalar('+', ['time', 'date'], 'timestamp', (time: number, date: number) => dateAt(date, time)),
  scalar('+', ['date', 'int4'], 'date', addDays),
  scalar('+', ['int4', 'date'], 'date', (days: number, date: number) => addDays(date, days)),
  scalar('-', ['date', 'int4'], 'date', (date: number, days: number) => addDays(date, -days)),
  scalar('-', ['date', 'date'], 'int4', daysBetween),
  scalar('+', ['date', 'interval'], 'timestamp', (date: number, span: Interval) => addInterval(dateToTimestamp(date), span)),
  scalar('+', ['interval', 'date'], 'timestamp', (span: Interval, date: number) => addInterval(dateToTimestamp(date), span)),
  scalar('-', ['date', 'interval'], 'timestamp', (date: number, span: Interval) => subtract(dateToTimestamp(date), span)),
  scalar('+', ['timestamp', 'interval'], 'timestamp', addInterval),
  scalar('+', ['interval', 'timestamp'], 'timestamp', (span: Interval, timestamp: Integer) => addInterval(timestamp, span)),
  scalar('-', ['timestamp', 'interval'], 'timestamp', subtract),
  scalar('-', ['timestamp', 'timestamp'], 'interval', difference),
  scalar('+', ['timestamptz', 'interval'], 'timestamptz', (context: EvalContext, instant: Integer, span: Interval) =>
    addInterval(instant, span, zoneNamed(context.timeZone)), ZONED),
  scalar('+', ['interval', 'timestamptz'], 'timestamptz', (context: EvalContext, span: Interval, instant: Integer) =>
    addInterval(instant, span, zoneNamed(context.timeZone)), ZONED),
  scalar('-', ['timestamptz', 'interval'], 'timestamptz', (context: EvalContext, instant: Integer, span: Interval) =>
    subtract(instant, span, zoneNamed(context.timeZone)), ZONED),
  scalar('-', ['timestamptz', 'timestamptz'], 'interval', difference),
];
