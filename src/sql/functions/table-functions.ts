/** Set-returning functions over ranges, arrays and text. */
import { compareValues } from '../types/compare.ts';
import type { SqlArray } from '../types/composite.ts';
import { addDecimals, isSpecial, ONE, signOrSpecial } from '../types/decimal.ts';
import { invalidParameter } from '../types/forms.ts';
import { addIntegers } from '../types/integer.ts';
import { type Zone, zoneNamed } from '../types/time-zone.ts';
import { isInfinite } from '../types/timestamp.ts';
import type { EvalContext } from '../types/type.ts';
import { type Decimal, type Integer, Interval, type Row, type Value } from '../types/value.ts';
import { splitText } from './array-functions.ts';
import { addInterval } from './datetime-arithmetic.ts';
import { zoneArgument } from './datetime-functions.ts';
import { table, template } from './define.ts';
import type { TableFunction } from './function.ts';
import type { Overload } from './polymorphism.ts';

function* rowsOf(values: Iterable<Value>): Iterable<Row> {
  for (const value of values) yield [value];
}

function* series<Point extends Value>(start: Point, stop: Point, direction: number, next: (point: Point) => Point): Iterable<Row> {
  if (direction === 0) throw invalidParameter('step size cannot equal zero');
  for (let point = start; compareValues(point, stop) * direction <= 0; point = next(point)) yield [point];
}

function integerSeries(start: Integer, stop: Integer, step: Integer = 1): Iterable<Row> {
  return series(start, stop, Number(step), (point) => addIntegers(point, step));
}

function decimalSeries(start: Decimal, stop: Decimal, step: Decimal = ONE): Iterable<Row> {
  if ([start, stop, step].some(isSpecial)) throw invalidParameter('the bounds and step of a series cannot be NaN or infinity');
  return series(start, stop, signOrSpecial(step), (point) => addDecimals(point, step));
}

function timestampSeries(start: Integer, stop: Integer, step: Interval, zone?: Zone): Iterable<Row> {
  return series(start, stop, compareValues(step, new Interval(0, 0, 0)), (point) => {
    if (isInfinite(point)) throw invalidParameter('start value cannot be infinity');
    return addInterval(point, step, zone);
  });
}

function subscripts({ lengths, lowerBounds }: SqlArray, dimension: number, isReversed: boolean = false): Iterable<Row> {
  if (dimension < 1 || dimension > lengths.length) return [];
  const first = lowerBounds[dimension - 1];
  const last = first + lengths[dimension - 1] - 1;
  return isReversed ? integerSeries(last, first, -1) : integerSeries(first, last);
}

const pieces = (...args: Parameters<typeof splitText>): Iterable<Row> => rowsOf(splitText(...args)?.items ?? []);

export const tableFunctions: readonly Overload<TableFunction>[] = [
  ...([['int4', integerSeries], ['int8', integerSeries], ['numeric', decimalSeries]] as const).flatMap(([type, evaluate]) =>
    [table('generate_series', [type, type], type, evaluate), table('generate_series', [type, type, type], type, evaluate)]),
  table('generate_series', ['timestamp', 'timestamp', 'interval'], 'timestamp', timestampSeries),
  table('generate_series', ['timestamptz', 'timestamptz', 'interval'], 'timestamptz',
    ({ timeZone }: EvalContext, start: Integer, stop: Integer, step: Interval) =>
      timestampSeries(start, stop, step, zoneNamed(timeZone)),
    { reads: 'timeZone' }),
  table('generate_series', ['timestamptz', 'timestamptz', 'interval', 'text'], 'timestamptz',
    (start: Integer, stop: Integer, step: Interval, zone: string) => timestampSeries(start, stop, step, zoneArgument(zone))),
  template<TableFunction>('unnest', ['anyarray'], (type) =>
    ({ columns: [{ type }], evaluate: ({ items }: SqlArray) => rowsOf(items) })),
  ...[[] as const, ['bool'] as const].map((reverse) =>
    template<TableFunction>('generate_subscripts', ['anyarray', 'int4', ...reverse], () =>
    ({ columns: [{ type: 'int4' }], evaluate: subscripts }))),
  table('string_to_table', ['text', 'text'], 'text', pieces, { acceptsNull: true }),
  table('string_to_table', ['text', 'text', 'text'], 'text', pieces, { acceptsNull: true }),
];
