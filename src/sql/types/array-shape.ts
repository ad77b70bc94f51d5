/** The dimensions of arrays. */
import { SqlError, SqlState } from '../errors.ts';
import { checkItemCount, SqlArray } from './composite.ts';
import type { Value } from './value.ts';

export const EMPTY_ARRAY = new SqlArray([]);
const MAX_DIMENSIONS = 6;

export function checkDimensionCount(count: number): void {
  if (count <= MAX_DIMENSIONS) return;
  throw new SqlError(SqlState.ProgramLimitExceeded, `number of array dimensions exceeds the maximum allowed (${MAX_DIMENSIONS})`);
}

/** How many elements an array of this shape has, if there can be one. */
export function checkShape(lengths: readonly number[], lowerBounds: readonly number[]): number {
  checkDimensionCount(lengths.length);
  const count = lengths.includes(0) ? 0 : lengths.reduce((product, length) => product * length, Math.sign(lengths.length));
  if (lengths.some((length) => length < 0)) {
    throw new SqlError(SqlState.ProgramLimitExceeded, 'array size exceeds the maximum allowed');
  }
  checkItemCount(count);
  const bound = lowerBounds.find((lower, index) => lower + lengths[index] >= 2 ** 31 || lower < -(2 ** 31));
  if (bound !== undefined) throw new SqlError(SqlState.ProgramLimitExceeded, `array lower bound is too large: ${bound}`);
  return count;
}

export function subscriptError(message: string): SqlError {
  return new SqlError(SqlState.ArraySubscriptError, message);
}

/** As in `[1:2][0:3]`. */
export function formatBounds({ lengths, lowerBounds }: SqlArray): string {
  return lowerBounds.map((lower, index) => `[${lower}:${lower + lengths[index] - 1}]`).join('');
}

/** Makes arrays of one shape into an array of one more dimension. */
export function stackArrays(arrays: readonly SqlArray[]): SqlArray {
  const [first = EMPTY_ARRAY] = arrays;
  const bounds = formatBounds(first);
  if (arrays.some((array) => formatBounds(array) !== bounds)) {
    throw subscriptError('multidimensional arrays must have array expressions with matching dimensions');
  }
  const [lengths, lowerBounds] = [[arrays.length, ...first.lengths], [1, ...first.lowerBounds]];
  checkShape(lengths, lowerBounds);
  return new SqlArray(arrays.flatMap(({ items }) => items), lengths, lowerBounds);
}

/** Converts each element, and then joins the parts of each dimension, from the innermost out. */
export function foldArray<Part>(
  { items, lengths }: SqlArray, convert: (item: Value) => Part, join: (parts: Part[], isOutermost: boolean) => Part,
): Part {
  let parts = items.map((item) => convert(item));
  for (const length of lengths.slice(1).reverse()) {
    const inner = parts;
    parts = Array.from({ length: inner.length / length }, (_, index) =>
      join(inner.slice(index * length, (index + 1) * length), false));
  }
  return join(parts, true);
}
