import type { Jsonb, PaddedText, SqlArray, SqlRecord } from './composite.ts';

/** A whole number: a `number` within ±(2^53 − 1) and a `bigint` only beyond, so `===` is equality. Never −0. */
export type Integer = number | bigint;

/** NUMERIC: `unscaled` × 10^−`scale`, with `scale` ≥ 0. NaN and the infinities are `unscaled` values, at scale 0. */
export class Decimal {
  readonly unscaled: Integer;
  readonly scale: number;

  constructor(unscaled: Integer, scale: number) {
    this.unscaled = unscaled;
    this.scale = scale;
  }
}

export class Interval {
  readonly months: number;
  readonly days: number;
  readonly micros: Integer;

  constructor(months: number, days: number, micros: Integer) {
    this.months = months;
    this.days = days;
    this.micros = micros;
  }
}

/**
 * One SQL value, immutable.
 *
 * | type | held as |
 * | --- | --- |
 * | smallint, integer, bigint | `Integer` |
 * | real, double precision | `number` |
 * | date | days since 1970, or ±Infinity |
 * | timestamp, timestamptz | `Integer` microseconds since 1970, or ±Infinity |
 * | text, varchar | a well-formed `string` without NUL |
 * | time | microseconds since midnight |
 * | uuid, json | a `string`: the text form |
 * | bytea | a `string` of one character, U+0000 to U+00FF, for each byte |
 */
export type Value = null | boolean | number | bigint | string | Decimal | Interval | PaddedText | Jsonb | SqlArray | SqlRecord;

export type Row = readonly Value[];

/** What operators and aggregates may keep in state. */
export type Datum = Value | Datum[];

const MAX_SAFE = BigInt(Number.MAX_SAFE_INTEGER);

export function toInteger(value: bigint): Integer {
  return value >= -MAX_SAFE && value <= MAX_SAFE ? Number(value) : value;
}
