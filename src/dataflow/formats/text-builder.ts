import type { Value } from '../../sql/types/value.ts';
import { BATCH_BYTES } from '../batch/bulk.ts';
import { type Column, TextColumn } from '../batch/column.ts';
import { NullMarks } from './null-marks.ts';
import type { Scanner } from './scanner/scanner.ts';
import { spareBuffer, takeBuffer } from './spare-buffers.ts';

const NO_BYTES: Buffer = Buffer.alloc(0);
const NO_OFFSETS: Uint32Array = new Uint32Array(1);

/** Row i starts at `offsets[i]`, so writing a row again simply overwrites its bytes. */
export class TextBuilder {
  #bytes = NO_BYTES;
  #offsets = NO_OFFSETS;
  readonly #nulls = new NullMarks();

  take(scanner: Scanner, field: number, row: number): void {
    const texts = scanner.texts(field, this.#offsets, row);
    this.#reserve(row, texts.length, row + scanner.count);
    this.#bytes.set(texts, this.#offsets[row]);
    this.#nulls.take(scanner, field, row);
  }

  set(row: number, value: Value): void {
    const text = value === null ? '' : (value as string);
    const start = this.#offsets[row];
    if (start + text.length * 3 > this.#bytes.length) this.#reserve(row, Buffer.byteLength(text), row + 1);
    this.#offsets[row + 1] = text === '' ? start : start + this.#bytes.write(text, start);
    this.#nulls.set(row, value === null);
  }

  discard(row: number): void {
    this.#nulls.set(row, false);
  }

  grow(capacity: number): void {
    const offsets = new Uint32Array(takeBuffer(4 * (capacity + 1)), 0, capacity + 1);
    offsets.set(this.#offsets);
    spareBuffer(this.#offsets.buffer);
    this.#offsets = offsets;
    this.#nulls.grow(capacity);
  }

  finish(length: number, buffers: ArrayBufferLike[]): Column {
    const used = this.#offsets[length];
    // Whoever keeps the column should not keep much spare room with it.
    if (used * 4 < this.#bytes.length) this.#move(used, used);
    const column = new TextColumn(this.#bytes.subarray(0, used), this.#offsets.subarray(0, length + 1), this.#nulls.finish(length));
    buffers.push(this.#bytes.buffer, this.#offsets.buffer);
    this.#bytes = NO_BYTES;
    this.#offsets = NO_OFFSETS;
    return column;
  }

  /** With the `extra` bytes there will be `rows` rows, and those that there is still room for are likely to be as long. */
  #reserve(row: number, extra: number, rows: number): void {
    const used = this.#offsets[row];
    const needed = used + extra;
    if (needed <= this.#bytes.length) return;
    const likely = Math.min((1.125 * needed * this.#offsets.length) / rows, BATCH_BYTES);
    this.#move(used, Math.max(likely, 1.25 * needed));
  }

  #move(used: number, size: number): void {
    const bytes = Buffer.from(takeBuffer(size));
    this.#bytes.copy(bytes, 0, 0, used);
    spareBuffer(this.#bytes.buffer);
    this.#bytes = bytes;
  }
}
