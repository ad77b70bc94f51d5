import type { SqlError } from '../../sql/errors.ts';
import { BACKSLASH, CR, DOT, LF } from './ascii.ts';
import type { Dialect } from './field-reader.ts';
import { badFormat } from './input-errors.ts';
import type { Progress } from './record-decoder.ts';

export interface CopyLine {
  /** Where its data ends, and where the next line starts. */
  readonly end: number;
  readonly next: number;
  /** The end marker or the end of the input closed it. */
  readonly final: boolean;
}

/** The longest thing that must be seen whole: the end marker, with CR LF. */
const MARKER_BYTES = 4;

/** Finds the lines of COPY's text and CSV formats, by the rules of PostgreSQL 15. */
export class CopyLines {
  /** The first line sets it, and all others must agree. */
  ending: 'lf' | 'crlf' | 'cr' | undefined;
  readonly #dialect: Dialect;

  constructor(dialect: Dialect) {
    this.#dialect = dialect;
  }

  /** Gives nothing if the line is not whole yet. Counts the line breaks inside quotes in `progress.count`. */
  find(bytes: Buffer, start: number, progress: Progress, last: boolean): CopyLine | undefined {
    const { kind, quote, escape } = this.#dialect;
    const csv = kind === 'csv';
    let at = start + progress.searched;
    for (; at < bytes.length; at++) {
      const byte = bytes[at];
      if (byte === BACKSLASH && (!csv || at === start)) {
        if (!last && at + (bytes[at + 1] === DOT ? this.#markerLength() : 2) > bytes.length) break;
        if (bytes[at + 1] === DOT && this.#isMarker(bytes, at)) return { end: at, next: bytes.length, final: true };
        if (!csv) {
          at++;
          continue;
        }
      }
      if (csv) {
        const escapes = byte === escape && escape !== quote;
        if (byte === quote && !progress.escaped) progress.quoted = !progress.quoted;
        progress.escaped = escapes && progress.quoted && !progress.escaped;
        if (progress.quoted && byte === (this.ending === 'lf' ? LF : CR)) progress.count++;
      }
      if ((byte === LF || byte === CR) && !progress.quoted) {
        if (byte === CR && at + 1 === bytes.length && !last) break;
        return { end: at, next: at + this.#takeEnding(bytes, at), final: false };
      }
    }
    if (last) return { end: bytes.length, next: bytes.length, final: true };
    progress.searched = at - start;
    return undefined;
  }

  /** Returns the length of the line ending at `at`. */
  #takeEnding(bytes: Buffer, at: number): number {
    const found = bytes[at] === LF ? 'lf' : this.ending !== 'cr' && bytes[at + 1] === LF ? 'crlf' : 'cr';
    this.ending ??= found;
    if (found !== this.ending) throw this.#strayBreak(bytes[at]);
    return found === 'crlf' ? 2 : 1;
  }

  #markerLength(): number {
    return this.ending === 'crlf' ? MARKER_BYTES : MARKER_BYTES - 1;
  }

  /** Whether the `\.` at `at` ends the data. In CSV it may be data itself. */
  #isMarker(bytes: Buffer, at: number): boolean {
    const mismatch = 'end-of-copy marker does not match previous newline style';
    const lacksCr = this.ending === 'crlf' && bytes[at + 2] !== CR;
    const closing = bytes[at + this.#markerLength() - 1];
    if (lacksCr || (closing !== LF && closing !== CR)) {
      if (this.#dialect.kind === 'csv') return false;
      throw badFormat(lacksCr && bytes[at + 2] === LF ? mismatch : 'end-of-copy marker corrupt');
    }
    if (this.ending !== undefined && closing !== (this.ending === 'cr' ? CR : LF)) throw badFormat(mismatch);
    return true;
  }

  #strayBreak(byte: number): SqlError {
    const [name, escaped] = byte === LF ? ['newline', '\\n'] : ['carriage return', '\\r'];
    return this.#dialect.kind === 'csv'
      ? badFormat(`unquoted ${name} found in data`, { hint: `Use quoted CSV field to represent ${name}.` })
      : badFormat(`literal ${name} found in data`, { hint: `Use "${escaped}" to represent ${name}.` });
  }
}
