import type { SqlError } from '../../sql/errors.ts';
import { invalidJson } from '../../sql/types/json-scanner.ts';
import { BACKSLASH, CLOSE_BRACE, CLOSE_BRACKET, COMMA, countLineBreaks, OPEN_BRACE, OPEN_BRACKET, QUOTE } from './ascii.ts';
import type { BatchBuilder, Layout } from './batch-builder.ts';
import type { DecoderOptions } from './decoder.ts';
import { locate } from './input-errors.ts';
import { isJsonSpace, JsonCursor } from './json-cursor.ts';
import { JsonObjects } from './json-objects.ts';
import { INCOMPLETE, type Progress, type RecordReader } from './record-decoder.ts';

const EXPECTED = {
  body: 'an array of objects, or one object',
  firstElement: 'an object or "]"',
  nextElement: '"," or "]"',
  nothing: 'the end of the input',
} as const;

/**
 * One JSON array of objects, or one object. A record is an element with the comma and white space before it,
 * so all records but the first look alike. A fault between elements cannot be skipped.
 */
export class JsonReader implements RecordReader {
  readonly boundary = CLOSE_BRACE;
  readonly #options: DecoderOptions;
  readonly #rows: BatchBuilder;
  readonly #objects: JsonObjects;
  #expects: keyof typeof EXPECTED = 'body';

  constructor(options: DecoderOptions, rows: BatchBuilder) {
    this.#options = options;
    this.#rows = rows;
    this.#objects = new JsonObjects(options, rows);
  }

  layouts(): readonly Layout[] {
    return this.#expects === 'nextElement' ? this.#objects.layouts : [];
  }

  read(bytes: Buffer, start: number, progress: Progress, last: boolean): number {
    const end = this.#findRecordEnd(bytes, start, progress);
    if (end === INCOMPLETE && !last) return INCOMPLETE;
    const record = bytes.subarray(start, end === INCOMPLETE ? bytes.length : end);
    this.#readRecord(record, end !== INCOMPLETE);
    this.#rows.line += countLineBreaks(record, 0, record.length);
    return start + record.length;
  }

  end(): void {
    if (this.#expects !== 'nothing') throw this.#locate(invalidJson(`Expected ${EXPECTED[this.#expects]}, but the input ended.`), 0);
  }

  #readRecord(record: Buffer, whole: boolean): void {
    const cursor = new JsonCursor(record, 0);
    const expects = this.#expects;
    if (cursor.peek() < 0) return;
    if (expects === 'body' && cursor.take(OPEN_BRACKET)) {
      this.#expects = 'firstElement';
    } else if ((expects === 'firstElement' || expects === 'nextElement') && cursor.take(CLOSE_BRACKET)) {
      this.#expects = 'nothing';
    } else {
      const fault = this.#faultBeforeElement(cursor);
      if (fault) throw this.#locate(fault, countLineBreaks(record, 0, cursor.at));
      this.#objects.read(record, cursor.at, this.#rows.line);
      // What was cut short may have swallowed any number of rows.
      if (!whole) throw this.#locate(invalidJson('The input ended inside a value.'), countLineBreaks(record, 0, cursor.at));
      this.#expects = expects === 'body' ? 'nothing' : 'nextElement';
    }
  }

  /** Moves the cursor to the element, if one may come here. */
  #faultBeforeElement(cursor: JsonCursor): SqlError | undefined {
    const expects = this.#expects;
    if (expects === 'nothing') {
      return cursor.unexpected(EXPECTED.nothing, 'Put the objects in one array, or send one to a line as application/x-ndjson.');
    }
    if (expects === 'body') return cursor.peek() === OPEN_BRACE ? undefined : cursor.unexpected(EXPECTED.body);
    if (expects === 'nextElement' && !cursor.take(COMMA)) return cursor.unexpected(EXPECTED.nextElement);
    const first = cursor.peek();
    const isMissing = first < 0 || first === COMMA || first === CLOSE_BRACKET || first === CLOSE_BRACE;
    return isMissing ? cursor.unexpected('an object') : undefined;
  }

  /** A record ends with the bracket that closes its element or that opens or closes the array, or before the comma after a scalar. */
  #findRecordEnd(bytes: Buffer, start: number, progress: Progress): number {
    let { quoted, escaped, count: depth, begun } = progress;
    for (let at = start + progress.searched; at < bytes.length; at++) {
      const byte = bytes[at];
      if (quoted) {
        quoted = escaped || byte !== QUOTE;
        escaped = !escaped && byte === BACKSLASH;
      } else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
        if (byte === OPEN_BRACKET && !begun && this.#expects === 'body') return at + 1;
        depth++;
        begun = true;
      } else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) {
        if (depth === 0 && begun) return at;
        if (--depth <= 0) return at + 1;
      } else if (byte === COMMA) {
        if (depth === 0 && begun) return at;
      } else if (!isJsonSpace(byte)) {
        quoted = byte === QUOTE;
        begun = true;
      }
    }
    Object.assign(progress, { searched: bytes.length - start, quoted, escaped, count: depth, begun });
    return INCOMPLETE;
  }

  #locate(error: SqlError, linesDown: number): SqlError {
    return locate(error, this.#options, { line: this.#rows.line + linesDown });
  }
}
