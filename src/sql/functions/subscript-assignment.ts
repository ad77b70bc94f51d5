/** `SET column[…] = value`, for arrays and jsonb. */
import { SqlError, SqlState } from '../errors.ts';
import { checkShape, subscriptError } from '../types/array-shape.ts';
import { checkItemCount, JsonArray, type JsonNode, JsonObject, SqlArray } from '../types/composite.ts';
import { invalidParameter } from '../types/forms.ts';
import { fieldOf, jsonObjectOf } from '../types/json-nodes.ts';
import type { Value } from '../types/value.ts';
import { positionOf } from './jsonb-paths.ts';

/** A bound that is left out is the array's own. */
export type Bounds = readonly [lower: number | undefined, upper: number | undefined];

export function checkSubscripts<Subscript>(subscripts: readonly (Subscript | null)[]): Subscript[] {
  if (subscripts.includes(null)) throw new SqlError(SqlState.NullValueNotAllowed, 'subscript in assignment must not be null');
  return subscripts as Subscript[];
}

export function withElement(array: SqlArray, subscripts: readonly number[], value: Value): SqlArray {
  if (subscripts.length < array.lengths.length) throw subscriptError('wrong number of array subscripts');
  return withSlice(array, subscripts.map((index) => [index, index]), [value]);
}

/** Only an array of one dimension grows, with NULLs in any gap. Values to spare are left over. */
export function withSlice(array: SqlArray, given: readonly Bounds[], values: readonly Value[]): SqlArray {
  const isEmpty = array.items.length === 0;
  if (isEmpty && given.flat().includes(undefined)) throw subscriptError('array slice subscript must provide both boundaries');
  if (!isEmpty && given.length > array.lengths.length) throw subscriptError('wrong number of array subscripts');
  const own = (isEmpty ? given : array.lowerBounds.map((lower, i) => [lower, lower + array.lengths[i] - 1])) as [number, number][];
  const slice = own.map(([lower, upper], i) => [given.at(i)?.[0] ?? lower, given.at(i)?.[1] ?? upper]);
  if (slice.some(([lower, upper]) => lower > upper)) throw subscriptError('upper bound cannot be less than lower bound');
  const lowerBounds = own.map(([lower], i) => Math.min(lower, slice[i][0]));
  const lengths = own.map(([, upper], i) => Math.max(upper, slice[i][1]) - lowerBounds[i] + 1);
  if (array.lengths.length > 1 && String(lengths) !== String(array.lengths)) throw subscriptError('array subscript out of range');
  const shift = own[0][0] - lowerBounds[0];
  const items = Array.from({ length: checkShape(lengths, lowerBounds) }, (_, offset): Value => array.items[offset - shift] ?? null);
  const offsets = slice.reduce((outer, [lower, upper], i) => outer.flatMap((offset) =>
    Array.from({ length: upper - lower + 1 }, (_, step) => offset * lengths[i] + lower - lowerBounds[i] + step)), [0]);
  if (values.length < offsets.length) throw subscriptError('source array too small');
  for (const [i, offset] of offsets.entries()) items[offset] = values[i];
  return new SqlArray(items, lengths, lowerBounds);
}

/** Unlike `jsonb_set`, it makes what is missing on the way: an array for a step that is an integer, or else an object. */
export function withNode(node: JsonNode | undefined, path: readonly string[], value: JsonNode, level = 0): JsonNode {
  if (level === path.length) return value;
  const step = path[level];
  const position = positionOf(step);
  if (node instanceof JsonObject || (node === undefined && position === undefined)) {
    const child = withNode(node && fieldOf(node, step), path, value, level + 1);
    return jsonObjectOf([...(node?.keys ?? []), step], [...(node?.items ?? []), child]);
  }
  if (node !== undefined && !(node instanceof JsonArray)) throw invalidParameter('cannot replace existing key');
  if (position === undefined) {
    throw new SqlError(SqlState.InvalidTextRepresentation, `path element at position ${level + 1} is not an integer: "${step}"`);
  }
  const items = node?.items ?? [];
  const index = position >= 0 ? position : node ? position + items.length : 0;
  if (index < 0) throw invalidParameter(`path element at position ${level + 1} is out of range: ${position}`);
  checkItemCount(index + 1);
  const padded = Array.from({ length: Math.max(items.length, index + 1) }, (_, i) => items[i] ?? null);
  return new JsonArray(padded.with(index, withNode(items.at(index), path, value, level + 1)));
}
