/** Values that hold other values. Each knows its depth and its size, and cannot be made past the limits on them. */
import { SqlError, SqlState } from '../errors.ts';
import type { TypeName } from './type.ts';
import type { Decimal, Value } from './value.ts';

/** Low enough that any function may walk a value by recursion. */
export const MAX_DEPTH = 500;
/** A shared part counts each time that it appears, so this bounds the work of a walk as well. */
const MAX_BYTES = 2 ** 28;

export function tooDeep(): SqlError {
  return new SqlError(SqlState.StatementTooComplex, `value is nested more than ${MAX_DEPTH} levels deep`);
}

function tooLarge(): SqlError {
  return new SqlError(SqlState.ProgramLimitExceeded, `value would take more than ${MAX_BYTES >> 20} MB of memory`);
}

/** To be called before a list of this length is built. */
export function checkItemCount(count: number): void {
  if (count * 16 > MAX_BYTES) throw tooLarge();
}

/** Roughly the heap bytes that a value takes, with the slot that points to it. */
export function bytesOf(value: Value | JsonNode): number {
  if (typeof value === 'number') return (value | 0) === value ? 8 : 24;
  if (typeof value === 'string') return value.length + (value.length < 13 ? 28 : 60);
  if (value === null || typeof value === 'boolean') return 8;
  if (value instanceof Composite) return value.bytes;
  if (value instanceof PaddedText) return 40 + bytesOf(value.text);
  return typeof value === 'object' && 'unscaled' in value && typeof value.unscaled === 'bigint'
    ? 72 + digitBytes(value.unscaled) : 72;
}

const WIDE = 1n << 256n;
const digitBytes = (value: bigint): number => (value < WIDE && value > -WIDE ? 0 : value.toString(16).length);

export abstract class Composite<Item extends Value | JsonNode> {
  readonly items: readonly Item[];
  readonly depth: number;
  readonly bytes: number;

  /** `levels` and `bytes` are what the container adds to its items. */
  constructor(items: readonly Item[], levels: number, bytes: number) {
    let depth = 0;
    for (let i = 0; i < items.length; i++) {
      const item = items[i];
      bytes += bytesOf(item);
      if (item instanceof Composite && item.depth > depth) depth = item.depth;
    }
    if (depth + levels > MAX_DEPTH) throw tooDeep();
    if (bytes > MAX_BYTES) throw tooLarge();
    this.items = items;
    this.depth = depth + levels;
    this.bytes = bytes;
  }
}

const FROM_ONE: readonly number[] = [1];
const NONE: readonly number[] = [];

/** `items` are in row-major order. An empty array has no dimensions. */
export class SqlArray extends Composite<Value> {
  readonly lengths: readonly number[];
  readonly lowerBounds: readonly number[];

  constructor(items: readonly Value[], lengths: readonly number[] = [items.length], lowerBounds?: readonly number[]) {
    super(items, 1, 160);
    this.lengths = items.length === 0 ? NONE : lengths;
    this.lowerBounds = items.length === 0 ? NONE : (lowerBounds ?? (lengths.length === 1 ? FROM_ONE : lengths.map(() => 1)));
  }

  /** An array of the same shape. */
  map(convert: (item: Value) => Value): SqlArray {
    return new SqlArray(this.items.map((item) => (item === null ? null : convert(item))), this.lengths, this.lowerBounds);
  }
}

export interface RecordField {
  readonly name: string;
  readonly type: TypeName;
}

/** All records are of one SQL type, so each carries its fields' names and types. */
export class SqlRecord extends Composite<Value> {
  readonly fields: readonly RecordField[];

  constructor(items: readonly Value[], fields: readonly RecordField[]) {
    super(items, 1, 112);
    this.fields = fields;
  }
}

/** A part of a jsonb value. Its numbers are finite. */
export type JsonNode = null | boolean | string | Decimal | JsonArray | JsonObject;

export class JsonArray extends Composite<JsonNode> {
  constructor(items: readonly JsonNode[]) {
    super(items, 1, 104);
  }
}

/** `keys` are distinct and in `compareKeys` order, and `items` are their values. */
export class JsonObject extends Composite<JsonNode> {
  readonly keys: readonly string[];

  constructor(keys: readonly string[], items: readonly JsonNode[]) {
    super(items, 1, keys.reduce((bytes, key) => bytes + bytesOf(key), 160));
    this.keys = keys;
  }
}

export class Jsonb extends Composite<JsonNode> {
  constructor(root: JsonNode) {
    super([root], 0, 104);
  }

  get root(): JsonNode {
    return this.items[0];
  }
}

/** CHARACTER(n): `text`, which does not end with a space, and then `padding` spaces, which comparisons ignore. */
export class PaddedText {
  readonly text: string;
  readonly padding: number;

  constructor(text: string, padding: number) {
    this.text = text;
    this.padding = padding;
  }
}
