import { isAscii } from 'node:buffer';
import type { Value } from '../../sql/types/value.ts';

/** Row numbers. They may repeat. */
export type Selection = Uint32Array;

/** An immutable column. Values are made on first use, so a column that is only passed along costs nothing. */
export abstract class Column {
  abstract readonly length: number;

  abstract values(): ArrayLike<Value>;

  /** One value, without making the others. */
  at(row: number): Value {
    return this.values()[row];
  }

  slice(start: number, end: number): Column {
    return new SelectedColumn(this, Uint32Array.from({ length: end - start }, (_, i) => start + i));
  }

  select(rows: Selection): Column {
    return new SelectedColumn(this, rows);
  }
}

export class ValueColumn extends Column {
  readonly length: number;
  readonly #values: readonly Value[];

  constructor(values: readonly Value[]) {
    super();
    this.length = values.length;
    this.#values = values;
  }

  values(): readonly Value[] {
    return this.#values;
  }

  override slice(start: number, end: number): Column {
    return new ValueColumn(this.#values.slice(start, end));
  }
}

/** Integers, floats, dates or times, none of which needs a bigint. */
export class NumberColumn extends Column {
  readonly length: number;
  readonly numbers: Float64Array;
  /** 1 for each NULL; absent if there is none. */
  readonly nulls: Uint8Array | undefined;
  #withNulls: Value[] | undefined;

  constructor(numbers: Float64Array, nulls?: Uint8Array) {
    super();
    this.length = numbers.length;
    this.numbers = numbers;
    this.nulls = nulls;
  }

  values(): ArrayLike<Value> {
    return this.nulls ? (this.#withNulls ??= valuesOf(this)) : this.numbers;
  }

  override at(row: number): Value {
    return this.nulls?.[row] ? null : this.numbers[row];
  }

  override slice(start: number, end: number): Column {
    return new NumberColumn(this.numbers.subarray(start, end), this.nulls?.subarray(start, end));
  }
}

/** Text as valid UTF-8: row i is the bytes from `offsets[i]` to `offsets[i + 1]`. */
export class TextColumn extends Column {
  readonly length: number;
  readonly bytes: Buffer;
  readonly offsets: Uint32Array;
  readonly nulls: Uint8Array | undefined;
  #strings: Value[] | undefined;

  constructor(bytes: Buffer, offsets: Uint32Array, nulls?: Uint8Array) {
    super();
    this.length = offsets.length - 1;
    this.bytes = bytes;
    this.offsets = offsets;
    this.nulls = nulls;
  }

  /** The strings may be slices of one long string: whoever keeps one copies it. */
  values(): readonly Value[] {
    return (this.#strings ??= this.#decode());
  }

  override at(row: number): Value {
    if (this.#strings) return this.#strings[row];
    return this.nulls?.[row] ? null : this.bytes.toString('utf8', this.offsets[row], this.offsets[row + 1]);
  }

  override slice(start: number, end: number): Column {
    return new TextColumn(this.bytes, this.offsets.subarray(start, end + 1), this.nulls?.subarray(start, end));
  }

  #decode(): Value[] {
    const { offsets, nulls, length } = this;
    const base = offsets[0];
    const used = this.bytes.subarray(base, offsets[length]);
    if (!isAscii(used)) return valuesOf(this);
    const text = used.toString('latin1');
    const strings = new Array<Value>(length);
    for (let i = 0; i < length; i++) strings[i] = nulls?.[i] ? null : text.slice(offsets[i] - base, offsets[i + 1] - base);
    return strings;
  }
}

/** Some rows of another column. */
class SelectedColumn extends Column {
  readonly length: number;
  readonly #source: Column;
  readonly #rows: Selection;
  #values: ArrayLike<Value> | undefined;

  constructor(source: Column, rows: Selection) {
    super();
    this.length = rows.length;
    this.#source = source;
    this.#rows = rows;
  }

  values(): ArrayLike<Value> {
    return (this.#values ??= this.#gather());
  }

  override at(row: number): Value {
    return this.#source.at(this.#rows[row]);
  }

  override slice(start: number, end: number): Column {
    return new SelectedColumn(this.#source, this.#rows.subarray(start, end));
  }

  #gather(): ArrayLike<Value> {
    const rows = this.#rows;
    if (rows.length * 4 < this.#source.length) return valuesOf(this);
    const source = this.#source.values();
    const gathered = new Array<Value>(rows.length);
    for (let i = 0; i < rows.length; i++) gathered[i] = source[rows[i]];
    return gathered;
  }
}

/** A column that is made, by `make`, when it is first read. */
export class LazyColumn extends Column {
  readonly length: number;
  readonly #make: () => Column;
  #made: Column | undefined;

  constructor(length: number, make: () => Column) {
    super();
    this.length = length;
    this.#make = make;
  }

  values(): ArrayLike<Value> {
    return (this.#made ??= this.#make()).values();
  }

  override slice(start: number, end: number): Column {
    return new LazyColumn(end - start, () => (this.#made ??= this.#make()).slice(start, end));
  }
}

function valuesOf(column: Column): Value[] {
  const values = new Array<Value>(column.length);
  for (let i = 0; i < values.length; i++) values[i] = column.at(i);
  return values;
}
