/** `extract`, `date_part` and `date_trunc`. */
import { SqlError, SqlState } from '../errors.ts';
import { civilFromDays, dayOfYear, daysFromCivil, isoWeek, isoWeekday } from '../types/calendar.ts';
import { typeToSql } from '../types/catalog.ts';
import { addDecimals, decimalToFloat, divideDecimals, wholeDecimal } from '../types/decimal.ts';
import { invalidParameter } from '../types/forms.ts';
import { addIntegers, divideIntegers, floorRemainder, multiplyIntegers, remainderOf, subtractIntegers } from '../types/integer.ts';
import { truncateInterval } from '../types/interval-type.ts';
import { MICROS_IN, type TimeUnit, timeUnitNamed, YEARS_IN } from '../types/time-units.ts';
import { toInstant, toLocal, type Zone, zoneNamed } from '../types/time-zone.ts';
import { checkTimestamp, DAY, dayOf, FIRST_DAY, HOUR, isInfinite, MINUTE, timeOf, timestampOf } from '../types/timestamp.ts';
import type { EvalContext, TypeName } from '../types/type.ts';
import { Decimal, type Integer, Interval } from '../types/value.ts';
import { dateToTimestamp } from './datetime-arithmetic.ts';
import { zoneArgument } from './datetime-functions.ts';
import { scalar, ZONED } from './define.ts';
import type { ScalarFunction } from './function.ts';

/** The fields that are infinite for an infinite time. The others are then NULL. */
const GROWING = new Set<TimeUnit>(['epoch', 'julian', 'year', 'isoyear', 'decade', 'century', 'millennium']);

function unitOf(word: string, type: TypeName): TimeUnit {
  const unit = timeUnitNamed(word);
  if (unit === undefined) throw invalidParameter(`unit "${word.toLowerCase()}" not recognized for type ${typeToSql({ name: type })}`);
  return unit;
}

function refuse(unit: TimeUnit, type: TypeName): never {
  throw new SqlError(SqlState.FeatureNotSupported, `unit "${unit}" not supported for type ${typeToSql({ name: type })}`);
}

/** Centuries and millennia count from 1 and from −1. */
function ordinalPeriod(year: number, length: number): number {
  return year > 0 ? Math.ceil(year / length) : -Math.ceil((1 - year) / length);
}

const skippingZero = (year: number): number => (year > 0 ? year : year - 1);

function dateField(unit: TimeUnit, days: number): number | undefined {
  const { year, month, day } = civilFromDays(days);
  switch (unit) {
    case 'day': return day;
    case 'month': return month;
    case 'quarter': return Math.ceil(month / 3);
    case 'year': return skippingZero(year);
    case 'decade': return Math.floor(year / 10);
    case 'century': return ordinalPeriod(year, 100);
    case 'millennium': return ordinalPeriod(year, 1000);
    case 'week': return isoWeek(days).week;
    case 'isoyear': return skippingZero(isoWeek(days).year);
    case 'dow': return isoWeekday(days) % 7;
    case 'isodow': return isoWeekday(days);
    case 'doy': return dayOfYear(days);
    case 'julian': return days - FIRST_DAY;
    case 'epoch': return days * 86_400;
    default: return undefined;
  }
}

function timeField(unit: TimeUnit, time: Integer): Decimal | undefined {
  switch (unit) {
    case 'hour': return wholeDecimal(divideIntegers(time, HOUR));
    case 'minute': return wholeDecimal(divideIntegers(remainderOf(time, HOUR), MINUTE));
    case 'second': return new Decimal(remainderOf(time, MINUTE), 6);
    case 'millisecond': return new Decimal(remainderOf(time, MINUTE), 3);
    case 'microsecond': return wholeDecimal(remainderOf(time, MINUTE));
    default: return undefined;
  }
}

function extractFromDate(word: string, days: number): Decimal | null {
  const unit = unitOf(word, 'date');
  const field = dateField(unit, isInfinite(days) ? 0 : days) ?? refuse(unit, 'date');
  if (isInfinite(days)) return GROWING.has(unit) ? wholeDecimal(days) : null;
  return wholeDecimal(field);
}

function extractFromTimestamp(word: string, value: Integer, zone?: Zone): Decimal | null {
  const unit = unitOf(word, zone ? 'timestamptz' : 'timestamp');
  if (isInfinite(value)) return GROWING.has(unit) ? wholeDecimal(value) : null;
  if (unit === 'epoch') return new Decimal(value, 6);
  if (zone && unit.startsWith('timezone')) {
    const offset = zone.offsetAt(value);
    if (unit === 'timezone') return wholeDecimal(offset);
    return wholeDecimal(unit === 'timezone_hour' ? divideIntegers(offset, 3600) : divideIntegers(offset % 3600, 60));
  }
  const local = zone ? toLocal(value, zone) : value;
  const field = timeField(unit, timeOf(local)) ?? wholeDecimal(dateField(unit, dayOf(local)) ?? refuse(unit, 'timestamp'));
  return unit === 'julian' ? addDecimals(field, divideDecimals(wholeDecimal(timeOf(local)), wholeDecimal(DAY))) : field;
}

function extractFromTime(word: string, time: number): Decimal {
  const unit = unitOf(word, 'time');
  return unit === 'epoch' ? new Decimal(time, 6) : (timeField(unit, time) ?? refuse(unit, 'time'));
}

function extractFromInterval(word: string, { months, days, micros }: Interval): Decimal {
  const unit = unitOf(word, 'interval');
  const years = YEARS_IN[unit];
  if (years !== undefined) return wholeDecimal(divideIntegers(months, 12 * years));
  switch (unit) {
    case 'day': return wholeDecimal(days);
    case 'week': return wholeDecimal(divideIntegers(days, 7));
    case 'month': return wholeDecimal(remainderOf(months, 12));
    case 'quarter': return wholeDecimal((Math.trunc(Math.abs(months % 12) / 3) + 1) * (months < 0 ? -1 : 1));
    case 'epoch': {
      const quarterDays = 1461 * Math.trunc(months / 12) + 4 * (30 * (months % 12) + days);
      return new Decimal(addIntegers(multiplyIntegers(quarterDays, DAY / 4), micros), 6);
    }
    default: return timeField(unit, micros) ?? refuse(unit, 'interval');
  }
}

function firstDayOf(unit: TimeUnit, days: number): number | undefined {
  if (unit === 'day') return days;
  if (unit === 'week') return days + 1 - isoWeekday(days);
  const { year, month } = civilFromDays(days);
  if (unit === 'month' || unit === 'quarter') return daysFromCivil(year, unit === 'month' ? month : month - ((month - 1) % 3), 1);
  const length = YEARS_IN[unit];
  const first = unit === 'decade' ? 0 : 1;
  return length && daysFromCivil(Math.floor((year - first) / length) * length + first, 1, 1);
}

function truncateTimestamp(word: string, value: Integer, zone?: Zone): Integer {
  const type = zone ? 'timestamptz' : 'timestamp';
  const unit = unitOf(word, type);
  if (isInfinite(value)) return value;
  const local = zone ? toLocal(value, zone) : value;
  const size = MICROS_IN[unit];
  // Within a day the offset is kept, so the two passes through a repeated hour stay apart.
  if (size !== undefined) return checkTimestamp(subtractIntegers(value, floorRemainder(local, size)));
  const start = timestampOf(firstDayOf(unit, dayOf(local)) ?? refuse(unit, type), 0);
  return checkTimestamp(zone ? toInstant(start, zone) : start);
}

function truncateSpan(word: string, value: Interval): Interval {
  const unit = unitOf(word, 'interval');
  const months = unit === 'quarter' ? 3 : 12 * (YEARS_IN[unit] ?? 0);
  if (months > 0) return new Interval(value.months - (value.months % months), 0, 0);
  return unit === 'month' || unit === 'day' || unit in MICROS_IN ? truncateInterval(value, unit) : refuse(unit, 'interval');
}

const asFloat = (field: Decimal | null): number | null => field && decimalToFloat(field);

/** PostgreSQL has `date_part` return a double, and `extract` a NUMERIC. */
export const datetimeFields: readonly ScalarFunction[] = [
  scalar('extract', ['text', 'date'], 'numeric', extractFromDate),
  scalar('extract', ['text', 'timestamp'], 'numeric', extractFromTimestamp),
  scalar('extract', ['text', 'timestamptz'], 'numeric', ({ timeZone }: EvalContext, word: string, value: Integer) =>
    extractFromTimestamp(word, value, zoneNamed(timeZone)), ZONED),
  scalar('extract', ['text', 'interval'], 'numeric', extractFromInterval),
  scalar('extract', ['text', 'time'], 'numeric', extractFromTime),
  scalar('date_part', ['text', 'time'], 'float8', (word: string, time: number) => asFloat(extractFromTime(word, time))),
  scalar('date_part', ['text', 'date'], 'float8', (word: string, days: number) =>
    asFloat(extractFromTimestamp(word, dateToTimestamp(days)))),
  scalar('date_part', ['text', 'timestamp'], 'float8', (word: string, value: Integer) => asFloat(extractFromTimestamp(word, value))),
  scalar('date_part', ['text', 'timestamptz'], 'float8', ({ timeZone }: EvalContext, word: string, value: Integer) =>
    asFloat(extractFromTimestamp(word, value, zoneNamed(timeZone))), ZONED),
  scalar('date_part', ['text', 'interval'], 'float8', (word: string, value: Interval) => asFloat(extractFromInterval(word, value))),
  scalar('date_trunc', ['text', 'timestamp'], 'timestamp', truncateTimestamp),
  scalar('date_trunc', ['text', 'timestamptz'], 'timestamptz', ({ timeZone }: EvalContext, word: string, value: Integer) =>
    truncateTimestamp(word, value, zoneNamed(timeZone)), ZONED),
  scalar('date_trunc', ['text', 'timestamptz', 'text'], 'timestamptz', (word: string, value: Integer, zone: string) =>
    truncateTimestamp(word, value, zoneArgument(zone))),
  scalar('date_trunc', ['text', 'interval'], 'interval', truncateSpan),
];
