import { SqlError, SqlState } from '../../sql/errors.ts';
import type { BatchBuilder } from './batch-builder.ts';
import type { DecodedRows, DecoderOptions, RowDecoder } from './decoder.ts';
import { locate } from './input-errors.ts';
import type { Layout } from './scanner/layout.ts';
import { WINDOW_BYTES } from './scanner/memory.ts';
import { openWindow, type Window } from './window.ts';

export const MAX_ROW_BYTES = 64 * 2 ** 20;
const PIECE_BYTES = 2 ** 20;
/** An unfinished record up to this size starts afresh with the next piece, where the fast path may take it. */
const RETRY_BYTES = 1024;
const NO_BYTES = Buffer.alloc(0);

export const INCOMPLETE = -1;

/** How far the search for a record's end has come, so that no byte of a long record is searched twice. */
export class Progress {
  searched = 0;
  quoted = false;
  /** How far into the record the last quoted CSV field began. */
  opened = 0;
  escaped = false;
  /** More than white space has come: in JSON since the comma, in CSV in this field. */
  begun = false;
  /** Open brackets in JSON; line breaks inside quotes in COPY. */
  count = 0;
}

/** A format. Its slow path defines it; its layouts must read each row as the slow path would, or decline. */
export interface RecordReader {
  /** The byte that a row ends with. */
  readonly boundary: number;
  /** What the fast path may try at the start of the next record. */
  layouts(): readonly Layout[];
  /**
   * The slow path. Reads the record at `start` and returns the position after it, or returns INCOMPLETE having
   * changed nothing but `progress`. If these are the `last` bytes, the record ends with them at the latest.
   */
  read(bytes: Buffer, start: number, progress: Progress, last: boolean): number;
  /** Throws if the input may not end here. */
  end?(): void;
}

/** Joins pieces of input into records, and offers each to the fast path before the slow one. */
export class RecordDecoder implements RowDecoder {
  readonly #options: DecoderOptions;
  readonly #reader: RecordReader;
  readonly #rows: BatchBuilder;
  /** Its first `#carried` bytes are the record that the last piece left unfinished. */
  #carry = NO_BYTES;
  #carried = 0;
  #progress = new Progress();

  constructor(options: DecoderOptions, reader: RecordReader, rows: BatchBuilder) {
    this.#options = options;
    this.#reader = reader;
    this.#rows = rows;
  }

  /** The start of a record that is not whole yet. */
  get unread(): Buffer {
    return this.#carry.subarray(0, this.#carried);
  }

  write(bytes: Buffer): DecodedRows[] {
    this.#rows.expect(bytes.length);
    for (let at = 0; at < bytes.length; ) {
      if (this.#carried === MAX_ROW_BYTES) throw this.#rowTooLong();
      // The first boundary mostly ends the record that was carried, and then the rest is read where it lies.
      const toBoundary = at === 0 && this.#carried > 0 ? bytes.indexOf(this.#reader.boundary) + 1 : 0;
      const size = Math.min(toBoundary || PIECE_BYTES, PIECE_BYTES, MAX_ROW_BYTES - this.#carried);
      const piece = at === 0 && bytes.length <= size ? bytes : bytes.subarray(at, at + size);
      if (this.#carried === 0) this.#keep(piece, this.#decode(piece, false));
      else this.#continue(piece);
      at += piece.length;
    }
    return this.#rows.takeFull();
  }

  end(): DecodedRows[] {
    if (this.#carried > 0) this.#decode(this.unread, true);
    this.#carried = 0;
    this.#reader.end?.();
    return this.#rows.takeAll();
  }

  #continue(piece: Buffer): void {
    if (this.#carried <= RETRY_BYTES) this.#progress = new Progress();
    this.#keep(piece, 0);
    const used = this.#decode(this.unread, false);
    if (used > 0) this.#carry.copyWithin(0, used, this.#carried);
    this.#carried -= used;
  }

  #keep(bytes: Buffer, start: number): void {
    if (start === bytes.length) return;
    const size = this.#carried + bytes.length - start;
    if (size > this.#carry.length) {
      const carry = Buffer.allocUnsafe(Math.min(size * 2, MAX_ROW_BYTES));
      this.#carry.copy(carry, 0, 0, this.#carried);
      this.#carry = carry;
    }
    this.#carried += bytes.copy(this.#carry, this.#carried, start);
  }

  /** Returns the position of the first record that is not whole. */
  #decode(bytes: Buffer, last: boolean): number {
    let at = 0;
    let window: Window | undefined;
    /** Up to here, the window has been looked for. */
    let reach = 0;
    while (at < bytes.length) {
      const layouts = this.#reader.layouts();
      if (layouts.length > 0 && this.#progress.searched === 0) {
        if (at >= reach) {
          window = openWindow(bytes, at, this.#reader.boundary);
          reach = window && at + WINDOW_BYTES < bytes.length ? window.bytes.length : at + WINDOW_BYTES;
        }
        if (window) at = this.#rows.scan(layouts, window, at);
        if (at === reach || at === bytes.length) continue;
      }
      const next = this.#reader.read(bytes, at, this.#progress, last);
      if (next === INCOMPLETE) break;
      this.#progress = new Progress();
      at = next;
    }
    return at;
  }

  #rowTooLong(): SqlError {
    const { format } = this.#options;
    const isCsv = ['csv', 'auto'].includes(format.kind === 'copy' ? format.options.format : format.kind);
    const error = new SqlError(SqlState.ProgramLimitExceeded, `row is longer than the limit of ${MAX_ROW_BYTES / 2 ** 20} MB`, {
      hint: isCsv ? 'A quote that is never closed makes one row of all that follows it.' : undefined,
    });
    return locate(error, this.#options, { line: this.#rows.line });
  }
}
