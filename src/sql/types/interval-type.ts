import { roundMicros, secondsPrecision } from './datetime-types.ts';
import { expectSize, invalidParameter, written, zeroPad } from './forms.ts';
import { absolute, divideIntegers, remainderOf, subtractIntegers } from './integer.ts';
import { checkedInterval, readInterval } from './interval-input.ts';
import { MICROS_IN, type TimeUnit } from './time-units.ts';
import { formatMinutes, HOUR, MINUTE, SECOND } from './timestamp.ts';
import type { TypeDefinition } from './type.ts';
import { type Integer, Interval, toInteger } from './value.ts';

/** A modifier holds a mask of fields in its high half, and the seconds' precision in its low half. */
const FIELD_BITS: readonly (readonly [TimeUnit, number])[] = [
  ['year', 1 << 2], ['month', 1 << 1], ['day', 1 << 3], ['hour', 1 << 10], ['minute', 1 << 11], ['second', 1 << 12],
];
const ALL_FIELDS = 0x7fff;
const FULL_PRECISION = 0xffff;

function fieldsOf(modifier: number): TimeUnit[] {
  const mask = modifier >> 16;
  return mask === ALL_FIELDS ? [] : FIELD_BITS.filter(([, bit]) => mask & bit).map(([unit]) => unit);
}

export function intervalModifier([mask, ...precision]: readonly number[]): number | undefined {
  if (mask !== ALL_FIELDS && fieldsOf(mask << 16).length === 0) throw invalidParameter('invalid INTERVAL type modifier');
  if (precision.length > 0) return (mask << 16) | secondsPrecision(precision);
  return mask === ALL_FIELDS ? undefined : (mask << 16) | FULL_PRECISION;
}

export function intervalToSql(modifier: number): string {
  const fields = fieldsOf(modifier);
  const precision = modifier & FULL_PRECISION;
  const range = fields.length > 1 ? ` ${fields[0]} to ${fields.at(-1)}` : fields.map((field) => ` ${field}`).join('');
  return `interval${range}${precision === FULL_PRECISION ? '' : `(${precision})`}`;
}

export function parseInterval(text: string, modifier?: number): Interval {
  return readInterval(text, modifier === undefined ? [] : fieldsOf(modifier));
}

/** Drops all that is smaller than `unit`, which is a year or less. */
export function truncateInterval({ months, days, micros }: Interval, unit: TimeUnit): Interval {
  const size = MICROS_IN[unit];
  if (size !== undefined) return new Interval(months, days, subtractIntegers(micros, remainderOf(micros, size)));
  return new Interval(unit === 'year' ? months - (months % 12) : months, unit === 'day' ? days : 0, 0);
}

function applyModifier(value: Interval, modifier: number): Interval {
  const last = fieldsOf(modifier).at(-1) ?? 'second';
  if (last !== 'second') return truncateInterval(value, last);
  return checkedInterval(value.months, value.days, roundMicros(value.micros, modifier & FULL_PRECISION));
}

function formatInterval({ months, days, micros }: Interval): string {
  const parts: string[] = [];
  let followsNegative = false;
  for (const [amount, unit] of [[Math.trunc(months / 12), 'year'], [months % 12, 'mon'], [days, 'day']] as const) {
    if (amount === 0) continue;
    parts.push(`${followsNegative && amount > 0 ? '+' : ''}${amount} ${unit}${amount === 1 ? '' : 's'}`);
    followsNegative = amount < 0;
  }
  if (micros !== 0 || parts.length === 0) {
    const sign = micros < 0 ? '-' : followsNegative ? '+' : '';
    const time = absolute(micros);
    parts.push(`${sign}${zeroPad(divideIntegers(time, HOUR), 2)}:${formatMinutes(Number(remainderOf(time, HOUR)))}`);
  }
  return parts.join(' ');
}

function formatIso({ months, days, micros }: Interval): string {
  const part = (amount: Integer, letter: string): string => (amount === 0 ? '' : `${amount}${letter}`);
  const rest = Number(remainderOf(micros, HOUR));
  const date = part(Math.trunc(months / 12), 'Y') + part(months % 12, 'M') + part(days, 'D');
  const time = part(divideIntegers(micros, HOUR), 'H') + part(Math.trunc(rest / MINUTE), 'M') + part((rest % MINUTE) / SECOND, 'S');
  return time === '' && date !== '' ? `P${date}` : `P${date}T${time || '0S'}`;
}

export const intervalType: TypeDefinition = {
  name: 'interval',
  sqlName: 'interval',
  oid: 1186,
  size: 16,
  category: 'timespan',
  parse: (text) => parseInterval(text),
  format: formatInterval,
  decodeBinary: (bytes) =>
    new Interval(expectSize(bytes, 16).readInt32BE(12), bytes.readInt32BE(8), toInteger(bytes.readBigInt64BE())),
  encodeBinary: ({ months, days, micros }: Interval) =>
    written(16, (bytes) => bytes.writeInt32BE(months, bytes.writeInt32BE(days, bytes.writeBigInt64BE(BigInt(micros))))),
  toJson: (value: Interval) => `"${formatIso(value)}"`,
  applyModifier,
};
