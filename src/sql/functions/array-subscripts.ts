import { EMPTY_ARRAY } from '../types/array-shape.ts';
import { SqlArray } from '../types/composite.ts';
import type { Value } from '../types/value.ts';

/** NULL outside the array, or with the wrong number of subscripts. */
export function elementAt({ items, lengths, lowerBounds }: SqlArray, ...subscripts: number[]): Value {
  if (subscripts.length !== lengths.length) return null;
  let offset = 0;
  for (let dimension = 0; dimension < lengths.length; dimension++) {
    const index = subscripts[dimension] - lowerBounds[dimension];
    if (index < 0 || index >= lengths[dimension]) return null;
    offset = offset * lengths[dimension] + index;
  }
  return items[offset];
}

/** `bounds` are a lower and an upper one for each of the first dimensions. They are cut to the array's. */
export function sliceOf({ items, lengths, lowerBounds }: SqlArray, ...bounds: number[]): SqlArray {
  if (bounds.length > 2 * lengths.length) return EMPTY_ARRAY;
  let offsets = [0];
  const kept = lengths.map((length, dimension) => {
    const start = Math.max((bounds[2 * dimension] ?? -Infinity) - lowerBounds[dimension], 0);
    const end = Math.min((bounds[2 * dimension + 1] ?? Infinity) - lowerBounds[dimension] + 1, length);
    offsets = offsets.flatMap((offset) =>
      Array.from({ length: Math.max(end - start, 0) }, (_, index) => offset * length + start + index));
    return end - start;
  });
  return new SqlArray(offsets.map((offset) => items[offset]), kept);
}
