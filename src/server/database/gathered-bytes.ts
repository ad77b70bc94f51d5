import { spareBuffer, takeBuffer } from '../../dataflow/formats/spare-buffers.ts';

/** A load costs less for each byte the more it is given at once, up to about this many. */
export const GATHERED_BYTES: number = 960 * 1024;

const LINE_FEED = 0x0a;
/** A longer line is not waited for. */
const MOST_HELD_BYTES = 4096;

/** Joins the small pieces that a socket gives, in a buffer that is used again. */
export class GatheredBytes {
  length = 0;
  #bytes: Buffer = Buffer.alloc(0);
  /** Where the bytes begin that `takeLines` has held back. */
  #start = 0;

  add(piece: Buffer): void {
    if (this.#start > 0) this.#bytes.copyWithin(0, this.#start, this.#start + this.length);
    this.#start = 0;
    const length = this.length + piece.length;
    if (length > this.#bytes.length) {
      const bytes = Buffer.from(takeBuffer(4 * length < GATHERED_BYTES ? 2 * length : length + GATHERED_BYTES));
      this.#bytes.copy(bytes, 0, 0, this.length);
      spareBuffer(this.#bytes.buffer);
      this.#bytes = bytes;
    }
    this.#bytes.set(piece, this.length);
    this.length = length;
  }

  /** They are good until the next `add`. */
  take(count: number = this.length): Buffer {
    this.length -= count;
    return this.#bytes.subarray(this.#start, (this.#start += count));
  }

  /** Holds back the start of a last line, since a decoder takes a row that comes in two parts more slowly. */
  takeLines(): Buffer {
    const end = this.length === 0 ? 0 : this.#bytes.lastIndexOf(LINE_FEED, this.#start + this.length - 1) + 1 - this.#start;
    return this.take(end > 0 && this.length - end <= MOST_HELD_BYTES ? end : this.length);
  }

  /** Requires: nobody still reads what was taken. */
  close(): void {
    spareBuffer(this.#bytes.buffer);
    this.#bytes = Buffer.alloc(0);
  }
}
