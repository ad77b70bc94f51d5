/** Set-returning functions over ranges and arrays. */
import { compareValues } from '../types/compare.ts';
import type { SqlArray } from '../types/composite.ts';
import { addIntegers } from '../types/integer.ts';
import { invalidParameter } from '../types/forms.ts';
import type { Integer, Row, Value } from '../types/value.ts';
import { table, template } from './define.ts';
import type { TableFunction } from './function.ts';
import type { Overload } from './polymorphism.ts';

export function* rowsOf<Item>(items: Iterable<Item>, convert: (item: Item) => Value): Iterable<Row> {
  for (const item of items) yield [convert(item)];
}

function* series<Point extends Value>(start: Point, stop: Point, direction: number, next: (point: Point) => Point): Iterable<Row> {
  if (direction === 0) throw invalidParameter('step size cannot equal zero');
  for (let point = start; compareValues(point, stop) * direction <= 0; point = next(point)) yield [point];
}

function integerSeries(start: Integer, stop: Integer, step: Integer = 1): Iterable<Row> {
  return series(start, stop, Number(step), (point) => addIntegers(point, step));
}

export const tableFunctions: readonly Overload<TableFunction>[] = [
  ...(['int4', 'int8'] as const).flatMap((type) =>
    [table('generate_series', [type, type], type, integerSeries), table('generate_series', [type, type, type], type, integerSeries)]),
  template<TableFunction>('unnest', ['anyarray'], (type) =>
    ({ columns: [{ type }], evaluate: ({ items }: SqlArray) => rowsOf(items, (item) => item) })),
];
