import type { Value } from '../../sql/types/value.ts';
import { type Column, TextColumn } from '../batch/column.ts';
import type { ColumnBuilder } from './column-builder.ts';
import { DECLINED, type Stops, viewOf, type Window } from './window.ts';

const NO_BYTES = Buffer.alloc(0);
const NO_VIEW = viewOf(NO_BYTES);
const NO_OFFSETS = new Uint32Array(1);

/** Subtracting sets the top bit of an ASCII byte that is below a space, or that the XOR made zero. Only the first mark is sure. */
const markStops = (word: number, first: number, second: number): number =>
  (((word ^ first) - 0x01010101) | ((word ^ second) - 0x01010101) | (word - 0x20202020)) & ~word & 0x80808080;

const firstMarked = (marks: number): number => (31 - Math.clz32(marks & (0 - marks))) >> 3;

/** Row i starts at `offsets[i]`, so writing a row again simply overwrites its bytes. */
export class TextBuilder implements ColumnBuilder {
  readonly kind = 'text';
  /** In characters; text of no more bytes than this surely fits. */
  readonly #maxLength: number;
  #bytes = NO_BYTES;
  #view = NO_VIEW;
  #offsets = NO_OFFSETS;
  #nulls = NO_BYTES;
  /** The size of the last batch's text, which the next is likely to reach too. */
  #expectedBytes = 0;

  constructor(maxLength: number) {
    this.#maxLength = maxLength;
  }

  /** Copies eight bytes a step while it looks for a stop among them; what it copies past the stop is overwritten later. */
  scan(window: Window, start: number, row: number, stops: Stops): number {
    const { view } = window;
    const end = window.bytes.length | 0;
    const shift = (this.#offsets[row] - start) | 0;
    if (end + shift > this.#bytes.length) this.#reserve(row, end - start);
    const out = this.#view;
    const first = stops.first | 0;
    const second = stops.second | 0;
    let at = start | 0;
    for (const lastStep = end - 8; at <= lastStep; at = (at + 8) | 0) {
      const low = view.getInt32(at, true);
      const high = view.getInt32((at + 4) | 0, true);
      out.setInt32((at + shift) | 0, low, true);
      out.setInt32((at + shift + 4) | 0, high, true);
      const lowStops = markStops(low, first, second);
      const highStops = markStops(high, first, second);
      if ((lowStops | highStops) !== 0) {
        const stop = lowStops !== 0 ? at + firstMarked(lowStops) : at + 4 + firstMarked(highStops);
        this.#offsets[row + 1] = stop + shift;
        return stop - start > this.#maxLength ? DECLINED : stop;
      }
    }
    return this.#scanTail(window.bytes, start, at, row, stops);
  }

  set(row: number, value: Value): void {
    const text = value === null ? '' : (value as string);
    const start = this.#offsets[row];
    if (start + text.length * 3 > this.#bytes.length) this.#reserve(row, Buffer.byteLength(text));
    this.#offsets[row + 1] = text === '' ? start : start + this.#bytes.write(text, start);
    this.#nulls[row] = value === null ? 1 : 0;
  }

  discard(row: number): void {
    this.#nulls[row] = 0;
  }

  grow(capacity: number): void {
    const offsets = new Uint32Array(capacity + 1);
    const nulls = Buffer.alloc(capacity);
    offsets.set(this.#offsets);
    nulls.set(this.#nulls);
    this.#offsets = offsets;
    this.#nulls = nulls;
  }

  finish(length: number): Column {
    const used = this.#offsets[length];
    // Whoever keeps the column should not keep much spare room with it.
    if (used * 4 < this.#bytes.length) this.#move(used, used);
    const nulls = this.#nulls.subarray(0, length);
    const offsets = this.#offsets.subarray(0, length + 1);
    const column = new TextColumn(this.#bytes.subarray(0, used), offsets, nulls.includes(1) ? nulls : undefined);
    this.#expectedBytes = Math.min(used, 2 ** 20);
    this.#bytes = NO_BYTES;
    this.#view = NO_VIEW;
    this.#offsets = NO_OFFSETS;
    this.#nulls = NO_BYTES;
    return column;
  }

  /** The window's last bytes, which make no whole step. */
  #scanTail(bytes: Buffer, start: number, from: number, row: number, stops: Stops): number {
    const shift = this.#offsets[row] - start;
    for (let at = from; at < bytes.length; at++) {
      const byte = bytes[at];
      if (byte < 0x20 || byte === (stops.first & 0xff) || byte === (stops.second & 0xff)) {
        this.#offsets[row + 1] = at + shift;
        return at - start > this.#maxLength ? DECLINED : at;
      }
      this.#bytes[at + shift] = byte;
    }
    return DECLINED;
  }

  #reserve(row: number, extra: number): void {
    const used = this.#offsets[row];
    if (used + extra > this.#bytes.length) this.#move(used, Math.max(used * 3, this.#expectedBytes * 1.25) + extra * 1.25);
  }

  #move(used: number, size: number): void {
    const bytes = Buffer.allocUnsafeSlow(Math.ceil(size));
    this.#bytes.copy(bytes, 0, 0, used);
    this.#bytes = bytes;
    this.#view = viewOf(bytes);
  }
}
