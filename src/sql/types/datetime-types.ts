import { civilFromDays, yearOfEra } from './calendar.ts';
import { readDatetime, readTime } from './datetime-input.ts';
import { expectSize, invalidParameter, written, zeroPad } from './forms.ts';
import { addIntegers, divideRounding, multiplyIntegers, powerOfTen, subtractIntegers } from './integer.ts';
import { formatOffset, toInstant, zoneNamed } from './time-zone.ts';
import {
  checkDate, checkTimestamp, datetimeOverflow, DAY, dayOf, formatMinutes, HOUR, isInfinite, isValidDate, isValidTimestamp, SECOND,
  timeOf, timestampOf, TWO_DIGITS,
} from './timestamp.ts';
import type { EvalContext, TypeDefinition } from './type.ts';
import { type Integer, toInteger } from './value.ts';

/** The binary forms count from 2000-01-01, and spell the infinities as the extreme integers. */
const WIRE_EPOCH_DAYS = 10_957;
const WIRE_EPOCH = WIRE_EPOCH_DAYS * DAY;
const MAX_INT4 = 2 ** 31 - 1;
const MAX_INT8 = 2n ** 63n - 1n;

const formatInfinity = (value: number): string => (value > 0 ? 'infinity' : '-infinity');

function formatDate(days: number, time: string): string {
  const { year, month, day } = civilFromDays(days);
  return `${zeroPad(yearOfEra(year), 4)}-${TWO_DIGITS[month]}-${TWO_DIGITS[day]}${time}${year > 0 ? '' : ' BC'}`;
}

function formatTime(time: number): string {
  const hour = Math.floor(time / HOUR);
  return `${TWO_DIGITS[hour]}:${formatMinutes(time - hour * HOUR)}`;
}

export function formatTimestamp(value: Integer, separator: string, zone: string): string {
  if (isInfinite(value)) return formatInfinity(value);
  return formatDate(dayOf(value), `${separator}${formatTime(timeOf(value))}${zone}`);
}

function formatDateAlone(value: number): string {
  return isInfinite(value) ? formatInfinity(value) : formatDate(value, '');
}

function parseTimestamp(text: string, context: EvalContext, withZone: boolean): Integer {
  const { days, time, zone } = readDatetime(text, withZone ? 'timestamp with time zone' : 'timestamp', context);
  if (isInfinite(days)) return days;
  const local = timestampOf(days, time);
  const value = withZone ? toInstant(local, zone ?? zoneNamed(context.timeZone)) : local;
  if (isValidTimestamp(value)) return value;
  throw datetimeOverflow(`timestamp out of range: "${text}"`);
}

/** Keeps `precision` digits of the seconds, rounding halves away from zero. */
export function roundMicros(micros: Integer, precision: number): Integer {
  if (precision >= 6) return micros;
  const unit = powerOfTen(6 - precision);
  return multiplyIntegers(divideRounding(micros, unit), unit);
}

export function secondsPrecision(modifiers: readonly number[]): number {
  if (modifiers.length > 1) throw invalidParameter('invalid type modifier');
  if (modifiers[0] < 0) throw invalidParameter(`precision ${modifiers[0]} must not be negative`);
  return Math.min(modifiers[0], 6);
}

export const dateType: TypeDefinition = {
  name: 'date',
  sqlName: 'date',
  oid: 1082,
  size: 4,
  category: 'datetime',
  parse(text: string, context: EvalContext): number {
    const { days } = readDatetime(text, 'date', context);
    if (isValidDate(days) || isInfinite(days)) return days;
    throw datetimeOverflow(`date out of range: "${text}"`);
  },
  format: formatDateAlone,
  decodeBinary(bytes: Buffer): number {
    const days = expectSize(bytes, 4).readInt32BE();
    return days === MAX_INT4 || days === ~MAX_INT4 ? days * Infinity : checkDate(days + WIRE_EPOCH_DAYS);
  },
  encodeBinary: (value: number) =>
    written(4, (bytes) => bytes.writeInt32BE(Math.max(~MAX_INT4, Math.min(value - WIRE_EPOCH_DAYS, MAX_INT4)))),
  toJson: (value: number) => `"${formatDateAlone(value)}"`,
};

export const timeType: TypeDefinition = {
  name: 'time',
  sqlName: 'time without time zone',
  oid: 1083,
  size: 8,
  category: 'datetime',
  parse: readTime,
  format: formatTime,
  decodeBinary(bytes: Buffer): number {
    const time = Number(expectSize(bytes, 8).readBigInt64BE());
    if (time >= 0 && time <= DAY) return time;
    throw datetimeOverflow('time out of range');
  },
  encodeBinary: (value: number) => written(8, (bytes) => bytes.writeBigInt64BE(BigInt(value))),
  toJson: (value: number) => `"${formatTime(value)}"`,
  applyModifier: roundMicros,
};

export const timestampType: TypeDefinition = {
  name: 'timestamp',
  sqlName: 'timestamp without time zone',
  oid: 1114,
  size: 8,
  category: 'datetime',
  parse: (text, context) => parseTimestamp(text, context, false),
  format: (value: Integer) => formatTimestamp(value, ' ', ''),
  decodeBinary(bytes: Buffer): Integer {
    const micros = expectSize(bytes, 8).readBigInt64BE();
    if (micros === MAX_INT8 || micros === ~MAX_INT8) return Number(micros) * Infinity;
    return checkTimestamp(addIntegers(toInteger(micros), WIRE_EPOCH));
  },
  encodeBinary(value: Integer): Buffer {
    const micros = isInfinite(value) ? (value > 0 ? MAX_INT8 : ~MAX_INT8) : BigInt(subtractIntegers(value, WIRE_EPOCH));
    return written(8, (bytes) => bytes.writeBigInt64BE(micros));
  },
  toJson: (value: Integer) => `"${formatTimestamp(value, 'T', '')}"`,
  applyModifier: (value: Integer, precision) =>
    isInfinite(value) ? value : checkTimestamp(addIntegers(roundMicros(subtractIntegers(value, WIRE_EPOCH), precision), WIRE_EPOCH)),
};

export const timestamptzType: TypeDefinition = {
  ...timestampType,
  name: 'timestamptz',
  sqlName: 'timestamp with time zone',
  oid: 1184,
  parse: (text, context) => parseTimestamp(text, context, true),
  format(value: Integer, { timeZone }: EvalContext): string {
    if (timeZone === 'UTC' || isInfinite(value)) return formatTimestamp(value, ' ', '+00');
    const offset = zoneNamed(timeZone).offsetAt(value);
    return formatTimestamp(addIntegers(value, offset * SECOND), ' ', formatOffset(offset));
  },
  toJson: (value: Integer) => `"${formatTimestamp(value, 'T', 'Z')}"`,
};
