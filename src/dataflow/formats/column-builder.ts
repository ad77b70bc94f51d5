import type { Value } from '../../sql/types/value.ts';
import { type Column, NumberColumn, ValueColumn } from '../batch/column.ts';
import { NullMarks } from './null-marks.ts';
import type { PlainForm } from './scanner/layout.ts';
import type { Scanner } from './scanner/scanner.ts';
import { spareBuffer, takeBuffer } from './spare-buffers.ts';
import { TextBuilder } from './text-builder.ts';

/** Collects one column. Rows are written in order; the last may be written again, or left out by not counting it. */
export interface ColumnBuilder {
  set(row: number, value: Value): void;
  /** Copies what the scanner has just read of a field, as the rows from `row` on. Values that no cell holds have been `set`. */
  take(scanner: Scanner, field: number, row: number): void;
  /** Forgets what was set in `row`, which `take` alone does not overwrite. */
  discard(row: number): void;
  /** Makes room for `capacity` rows, keeping those it has. */
  grow(capacity: number): void;
  /** Gives away the first `length` rows, and starts again with no room. Adds to `buffers` those of the column that came from `takeBuffer`. */
  finish(length: number, buffers: ArrayBufferLike[]): Column;
}

export function createColumnBuilder({ kind }: PlainForm): ColumnBuilder {
  if (kind === 'text') return new TextBuilder();
  if (kind === 'other') return new ValueBuilder();
  return kind === 'boolean' ? new BooleanBuilder() : new NumberBuilder();
}

const NO_NUMBERS: Float64Array = new Float64Array(0);

class NumberBuilder implements ColumnBuilder {
  #numbers = NO_NUMBERS;
  readonly #nulls = new NullMarks();
  /** By row. One of these makes the whole batch's column a ValueColumn. */
  readonly #bigints = new Map<number, bigint>();

  set(row: number, value: Value): void {
    this.discard(row);
    if (typeof value === 'bigint') this.#bigints.set(row, value);
    else this.#numbers[row] = Number(value);
    if (value === null) this.#nulls.set(row, true);
  }

  take(scanner: Scanner, field: number, row: number): void {
    this.#numbers.set(scanner.numbers(field), row);
    this.#nulls.take(scanner, field, row);
  }

  discard(row: number): void {
    this.#nulls.set(row, false);
    if (this.#bigints.size > 0) this.#bigints.delete(row);
  }

  grow(capacity: number): void {
    const numbers = new Float64Array(takeBuffer(8 * capacity), 0, capacity);
    numbers.set(this.#numbers);
    spareBuffer(this.#numbers.buffer);
    this.#numbers = numbers;
    this.#nulls.grow(capacity);
  }

  finish(length: number, buffers: ArrayBufferLike[]): Column {
    const column = new NumberColumn(this.#numbers.subarray(0, length), this.#nulls.finish(length));
    buffers.push(this.#numbers.buffer);
    this.#numbers = NO_NUMBERS;
    if (this.#bigints.size === 0) return column;
    const values = Array.from({ length }, (_, row) => this.#bigints.get(row) ?? column.at(row));
    this.#bigints.clear();
    return new ValueColumn(values);
  }
}

class BooleanBuilder extends NumberBuilder {
  override finish(length: number, buffers: ArrayBufferLike[]): Column {
    const bits = super.finish(length, buffers).values();
    const values = new Array<Value>(length);
    for (let row = 0; row < length; row++) values[row] = bits[row] === null ? null : bits[row] === 1;
    return new ValueColumn(values);
  }
}

/** For the types that only their parser reads. */
class ValueBuilder implements ColumnBuilder {
  #values: Value[] = [];

  set(row: number, value: Value): void {
    this.#values[row] = value;
  }

  discard(row: number): void {
    this.#values.length = row;
  }

  take(): void {}

  grow(): void {}

  finish(length: number): Column {
    const values = this.#values;
    values.length = length;
    this.#values = [];
    return new ValueColumn(values);
  }
}
