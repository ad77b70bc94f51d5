import { notSupported, SqlError, SqlState } from '../errors.ts';
import { checkShape, EMPTY_ARRAY, formatBounds, subscriptError } from '../types/array-shape.ts';
import { arrayNameOf, definitionOf, isComparable } from '../types/catalog.ts';
import { compareValues } from '../types/compare.ts';
import { checkItemCount, SqlArray } from '../types/composite.ts';
import { joinTexts } from '../types/text-limits.ts';
import type { EvalContext, TypeName } from '../types/type.ts';
import type { Value } from '../types/value.ts';
import { sliceOf } from './array-subscripts.ts';
import { type Evaluate, template, TOTAL, type Traits, withOptional } from './define.ts';
import type { ScalarFunction } from './function.ts';
import type { Overload, Template } from './polymorphism.ts';
import { printing } from './printing.ts';

type Nullable = SqlArray | null;

function shaped(items: readonly Value[], lengths: readonly number[], lowerBounds: readonly number[]): SqlArray {
  checkShape(lengths, lowerBounds);
  return new SqlArray(items, lengths, lowerBounds);
}

function extended(array: Nullable, extend: (items: readonly Value[]) => Value[]): SqlArray {
  const { items, lengths, lowerBounds: [lower = 1] } = array ?? EMPTY_ARRAY;
  if (lengths.length > 1) throw new SqlError(SqlState.DataException, 'argument must be empty or one-dimensional array');
  return shaped(extend(items), [items.length + 1], [lower]);
}

const append = (array: Nullable, item: Value): SqlArray => extended(array, (items) => [...items, item]);
const prepend = (item: Value, array: Nullable): SqlArray => extended(array, (items) => [item, ...items]);

/** An array of one dimension fewer than the other becomes one part of it. */
function concatenate(a: Nullable, b: Nullable): Nullable {
  if (a === null || b === null) return a ?? b;
  if (a.items.length === 0 || b.items.length === 0) return a.items.length === 0 ? b : a;
  const [outer, inner] = b.lengths.length > a.lengths.length ? [b, a] : [a, b];
  const isPart = inner.lengths.length < outer.lengths.length;
  const partBounds = (array: SqlArray): string => formatBounds(array).replace(/^.*?]/, '');
  if (partBounds(outer) !== (isPart ? formatBounds(inner) : partBounds(inner))) {
    throw subscriptError('cannot concatenate incompatible arrays');
  }
  return shaped([...a.items, ...b.items], outer.lengths.with(0, outer.lengths[0] + (isPart ? 1 : inner.lengths[0])),
    outer.lowerBounds);
}

function flat(array: SqlArray, action: string): readonly Value[] {
  if (array.lengths.length > 1) throw notSupported(`${action} multidimensional arrays`);
  return array.items;
}

function position(array: Nullable, sought: Value, start: number | null = -Infinity): number | null {
  if (array === null || array.items.length === 0) return null;
  const items = flat(array, 'searching for elements in');
  if (start === null) throw new SqlError(SqlState.NullValueNotAllowed, 'initial position must not be null');
  const [lower] = array.lowerBounds;
  const index = items.findIndex((item, at) => at + lower >= start && compareValues(item, sought) === 0);
  return index < 0 ? null : index + lower;
}

function positions(array: Nullable, sought: Value): Nullable {
  return array && new SqlArray(flat(array, 'searching for elements in').flatMap((item, index) =>
    (compareValues(item, sought) === 0 ? [index + array.lowerBounds[0]] : [])));
}

function remove(array: Nullable, unwanted: Value): Nullable {
  if (array === null) return null;
  const kept = flat(array, 'removing elements from').filter((item) => compareValues(item, unwanted) !== 0);
  return new SqlArray(kept, [kept.length], array.lowerBounds);
}

function replace(array: Nullable, from: Value, to: Value): Nullable {
  return array && new SqlArray(array.items.map((item) =>
    (compareValues(item, from) === 0 ? to : item)), array.lengths, array.lowerBounds);
}

/** Tests membership. It sorts when there are many lookups to make, so that two long arrays do not cost their product. */
function memberOf({ items }: SqlArray, lookups: number): (value: Value) => boolean {
  if (lookups <= 16) return (value) => value !== null && items.some((item) => compareValues(item, value) === 0);
  const sorted = items.toSorted(compareValues);
  return (value) => {
    for (let low = 0, high = value === null ? 0 : sorted.length; low < high; ) {
      const middle = (low + high) >>> 1;
      const order = compareValues(sorted[middle], value);
      if (order === 0) return true;
      if (order < 0) low = middle + 1;
      else high = middle;
    }
    return false;
  };
}

const contains = (whole: SqlArray, { items }: SqlArray): boolean => items.every(memberOf(whole, items.length));

function dimensionValues(list: Nullable): readonly number[] {
  if (list === null) throw new SqlError(SqlState.NullValueNotAllowed, 'dimension array or low bound array cannot be null');
  if (list.lengths.length > 1) throw subscriptError('wrong number of array subscripts');
  if (list.items.includes(null)) throw new SqlError(SqlState.NullValueNotAllowed, 'dimension values cannot be null');
  return list.items as readonly number[];
}

function fill(value: Value, lengths: Nullable, lowerBounds?: Nullable): SqlArray {
  const sizes = dimensionValues(lengths);
  const lowers = lowerBounds === undefined ? sizes.map(() => 1) : dimensionValues(lowerBounds);
  if (lowers.length !== sizes.length) throw subscriptError('wrong number of array subscripts');
  return new SqlArray(new Array<Value>(checkShape(sizes, lowers)).fill(value), sizes, lowers);
}

function trim(array: SqlArray, count: number): SqlArray {
  const [length = 0] = array.lengths;
  if (count < 0 || count > length) throw subscriptError(`number of elements to trim must be between 0 and ${length}`);
  return sliceOf(array, -Infinity, array.lowerBounds[0] + length - count - 1);
}

function joined(type: TypeName): Pick<ScalarFunction, 'returns' | 'acceptsNull' | 'reads' | 'evaluate'> {
  const definition = definitionOf({ name: type });
  const join = (context: EvalContext, array: Nullable, separator: string | null, nullText: string | null = null): string | null => {
    if (array === null || separator === null) return null;
    const items = nullText === null ? array.items.filter((item) => item !== null) : array.items;
    return joinTexts(items, separator, (item) => (item === null ? (nullText ?? '') : definition.format(item, context)));
  };
  return { returns: 'text', acceptsNull: true, ...printing([type], join) };
}

/** A NULL separator splits between characters. */
export function splitText(text: string | null, separator: string | null, nullText: string | null = null): Nullable {
  if (text === null || text === '') return text === null ? null : EMPTY_ARRAY;
  if (separator === null) checkItemCount(2 * text.length);
  const pieces = separator === null ? Array.from(text) : separator === '' ? [text] : text.split(separator, 2 ** 24);
  return new SqlArray(pieces.map((piece) => (piece === nullText ? null : piece)));
}

/** `returns` is a type, or `array` for the array type of the call. */
function generic(
  names: string, parameters: Template<ScalarFunction>['parameters'], returns: TypeName | 'array', evaluate: Evaluate,
  { compares, ...traits }: Traits & { compares?: boolean } = {},
): Overload<ScalarFunction>[] {
  return names.split(' ').map((name) => template(name, parameters, (element) =>
    (compares && !isComparable({ name: element })
      ? undefined
      : { returns: returns === 'array' ? arrayNameOf(element) : returns, evaluate, ...traits })));
}

const LAX: Traits = { acceptsNull: true };
const SEARCHES = { acceptsNull: true, compares: true };
const [ITEM, LIST] = ['anycompatible', 'anycompatiblearray'] as const;

export const arrayFunctions: readonly Overload<ScalarFunction>[] = [
  ...generic('|| array_cat', [LIST, LIST], 'array', concatenate, LAX),
  ...generic('|| array_append', [LIST, ITEM], 'array', append, LAX),
  ...generic('|| array_prepend', [ITEM, LIST], 'array', prepend, LAX),
  ...generic('@>', ['anyarray', 'anyarray'], 'bool', contains, { compares: true }),
  ...generic('<@', ['anyarray', 'anyarray'], 'bool', (part: SqlArray, whole: SqlArray) => contains(whole, part), { compares: true }),
  ...generic('&&', ['anyarray', 'anyarray'], 'bool', (a: SqlArray, { items }: SqlArray) =>
    items.some(memberOf(a, items.length)), { compares: true }),
  ...generic('cardinality', ['anyarray'], 'int4', ({ items }: SqlArray) => items.length, TOTAL),
  ...generic('array_ndims', ['anyarray'], 'int4', ({ lengths }: SqlArray) => lengths.length || null, TOTAL),
  ...generic('array_dims', ['anyarray'], 'text', (array: SqlArray) => formatBounds(array) || null, TOTAL),
  ...generic('array_length', ['anyarray', 'int4'], 'int4', ({ lengths }: SqlArray, n: number) => lengths[n - 1] ?? null, TOTAL),
  ...generic('array_lower', ['anyarray', 'int4'], 'int4', ({ lowerBounds }: SqlArray, n: number) =>
    lowerBounds[n - 1] ?? null, TOTAL),
  ...generic('array_upper', ['anyarray', 'int4'], 'int4', ({ lengths, lowerBounds }: SqlArray, n: number) =>
    (n >= 1 && n <= lengths.length ? lowerBounds[n - 1] + lengths[n - 1] - 1 : null), TOTAL),
  ...generic('array_position', [LIST, ITEM], 'int4', position, SEARCHES),
  ...generic('array_position', [LIST, ITEM, 'int4'], 'int4', position, SEARCHES),
  ...generic('array_positions', [LIST, ITEM], 'int4[]', positions, SEARCHES),
  ...generic('array_remove', [LIST, ITEM], 'array', remove, SEARCHES),
  ...generic('array_replace', [LIST, ITEM, ITEM], 'array', replace, SEARCHES),
  ...generic('trim_array', ['anyarray', 'int4'], 'array', trim),
  ...[['int4[]'] as const, ['int4[]', 'int4[]'] as const].map((shape) => template('array_fill', ['anyelement', ...shape], (element) =>
    (element === arrayNameOf(element) ? undefined : { returns: arrayNameOf(element), evaluate: fill, ...LAX }))),
  template('array_to_string', ['anyarray', 'text'], joined),
  template('array_to_string', ['anyarray', 'text', 'text'], joined),
  ...withOptional('string_to_array', ['text', 'text', 'text'], 2, 'text[]', splitText, LAX),
];
