import type { Row, Value } from '../../sql/types/value.ts';

/** What state can hold. */
export type Stored = Value | readonly Stored[];

/** V8 copies a shorter substring anyway. */
const SHORTEST_SLICE = 13;

/** A decoded string may be a slice that keeps a whole chunk of text alive, so state holds a copy. */
export function detachValue(value: Value): Value {
  return typeof value === 'string' && value.length >= SHORTEST_SLICE ? ` ${value}`.slice(1) : value;
}

export function detachRow(row: Row): Value[] {
  const copy = row.slice();
  for (let i = 0; i < copy.length; i++) if (typeof copy[i] === 'string') copy[i] = detachValue(copy[i]);
  return copy;
}

/** Roughly the heap bytes that a value takes, with the slot that points to it. */
export function heapBytes(value: Stored): number {
  if (typeof value === 'number') return (value | 0) === value ? 8 : 24;
  if (typeof value === 'string') return value.length + (value.length < SHORTEST_SLICE ? 28 : 60);
  if (value === null || typeof value === 'boolean') return 8;
  if (!Array.isArray(value)) return 72;
  let bytes = 56;
  for (let i = 0; i < value.length; i++) bytes += heapBytes(value[i] as Stored);
  return bytes;
}
