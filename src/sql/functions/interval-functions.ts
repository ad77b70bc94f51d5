import { roundHalfEven } from '../types/forms.ts';
import {
  addIntegers, divideIntegers, divisionByZero, integerOfFloat, multiplyIntegers, negate, remainderOf, subtractIntegers,
} from '../types/integer.ts';
import { checkedInterval } from '../types/interval-input.ts';
import { datetimeOverflow, DAY, HOUR, MINUTE, SECOND, timestampOf } from '../types/timestamp.ts';
import type { Integer, Interval } from '../types/value.ts';
import { scalar, TOTAL, withOptional } from './define.ts';
import type { ScalarFunction } from './function.ts';

const SECONDS_PER_DAY = DAY / SECOND;
const toMicrosecond = (value: number): number => roundHalfEven(value * SECOND) / SECOND;

function wholeMicros(micros: number): Integer {
  if (!Number.isFinite(micros)) throw datetimeOverflow('interval out of range');
  return integerOfFloat(roundHalfEven(micros));
}

/** Scales each field. Fractions of months spill into days at 30 a month, and those of days into the time; nothing moves up. */
function scaleInterval(value: Interval, scale: (field: number) => number): Interval {
  const months = scale(value.months);
  const days = scale(value.days);
  if (Math.min(months, days) < -(2 ** 31)) throw datetimeOverflow('interval out of range');
  const spilledDays = toMicrosecond((months % 1) * 30);
  const spilledSeconds = toMicrosecond(((days % 1) + spilledDays - Math.trunc(spilledDays)) * SECONDS_PER_DAY);
  return checkedInterval(
    Math.trunc(months),
    Math.trunc(days) + Math.trunc(spilledDays) + Math.trunc(spilledSeconds / SECONDS_PER_DAY),
    wholeMicros(scale(Number(value.micros)) + (spilledSeconds % SECONDS_PER_DAY) * SECOND),
  );
}

export function addIntervals(a: Interval, b: Interval): Interval {
  return checkedInterval(a.months + b.months, a.days + b.days, addIntegers(a.micros, b.micros));
}

export function subtractIntervals(a: Interval, b: Interval): Interval {
  return checkedInterval(a.months - b.months, a.days - b.days, subtractIntegers(a.micros, b.micros));
}

export function multiplyInterval(value: Interval, factor: number): Interval {
  return scaleInterval(value, (field) => field * factor);
}

export function divideInterval(value: Interval, divisor: number): Interval {
  if (divisor === 0) throw divisionByZero();
  return scaleInterval(value, (field) => field / divisor);
}

export function negateInterval({ months, days, micros }: Interval): Interval {
  return checkedInterval(-months, -days, negate(micros));
}

/** Whole days of `micros` become days. */
export function intervalOfMicros(months: number, micros: Integer): Interval {
  return checkedInterval(months, Number(divideIntegers(micros, DAY)), remainderOf(micros, DAY));
}

function justifyDays({ months, days, micros }: Interval): Interval {
  const total = months * 30 + days;
  return checkedInterval(Math.trunc(total / 30), total % 30, micros);
}

function justifyInterval({ months, days, micros }: Interval): Interval {
  const total = timestampOf(months * 30 + days, micros);
  return intervalOfMicros(Number(divideIntegers(total, 30 * DAY)), remainderOf(total, 30 * DAY));
}

function makeInterval(
  years: number = 0, months: number = 0, weeks: number = 0, days: number = 0, hours: number = 0, mins: number = 0, secs: number = 0,
): Interval {
  const micros = addIntegers(addIntegers(multiplyIntegers(hours, HOUR), multiplyIntegers(mins, MINUTE)), wholeMicros(secs * SECOND));
  return checkedInterval(years * 12 + months, weeks * 7 + days, micros);
}

export const intervalFunctions: readonly ScalarFunction[] = [
  scalar('+', ['interval', 'interval'], 'interval', addIntervals),
  scalar('-', ['interval', 'interval'], 'interval', subtractIntervals),
  scalar('-', ['interval'], 'interval', negateInterval),
  scalar('*', ['interval', 'float8'], 'interval', multiplyInterval),
  scalar('*', ['float8', 'interval'], 'interval', (factor: number, value: Interval) => multiplyInterval(value, factor)),
  scalar('/', ['interval', 'float8'], 'interval', divideInterval),
  scalar('justify_hours', ['interval'], 'interval', (value: Interval) =>
    intervalOfMicros(value.months, timestampOf(value.days, value.micros))),
  scalar('justify_days', ['interval'], 'interval', justifyDays),
  scalar('justify_interval', ['interval'], 'interval', justifyInterval),
  scalar('isfinite', ['interval'], 'bool', () => true, TOTAL),
  ...withOptional('make_interval', ['int4', 'int4', 'int4', 'int4', 'int4', 'int4', 'float8'], 0, 'interval', makeInterval, {
    parameterNames: ['years', 'months', 'weeks', 'days', 'hours', 'mins', 'secs'],
    defaults: [0, 0, 0, 0, 0, 0, 0],
  }),
];
