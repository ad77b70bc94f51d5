import { SqlError, SqlState } from '../../sql/errors.ts';
import { parseValue } from '../../sql/types/catalog.ts';
import type { Value } from '../../sql/types/value.ts';
import { COMMA, countLineBreaks, CR, LF, QUOTE, SPACE, TAB } from './ascii.ts';
import type { BatchBuilder, Layout } from './batch-builder.ts';
import { matchHeader, UnknownNames } from './column-names.ts';
import type { DecoderOptions } from './decoder.ts';
import { delimitedLayouts, type Slot } from './delimited-layout.ts';
import { type Dialect, FieldReader, MAX_FIELDS } from './field-reader.ts';
import { badEncoding, badFormat, excerpt, findBadEncoding, locate } from './input-errors.ts';
import { INCOMPLETE, type Progress, type RecordReader } from './record-decoder.ts';

const RFC_4180: Dialect = { kind: 'rfc4180', delimiter: COMMA, quote: QUOTE, escape: QUOTE, nullText: Buffer.alloc(0) };

/** CSV by RFC 4180, under a header that names the columns. */
export class CsvReader implements RecordReader {
  readonly boundary = LF;
  readonly #options: DecoderOptions;
  readonly #rows: BatchBuilder;
  readonly #fields = new FieldReader(RFC_4180);
  #slots: readonly Slot[] | undefined;
  #layouts: readonly Layout[] | undefined;

  constructor(options: DecoderOptions, rows: BatchBuilder) {
    this.#options = options;
    this.#rows = rows;
  }

  layouts(): readonly Layout[] {
    const { columns } = this.#rows;
    if (!columns || !this.#slots) return [];
    return (this.#layouts ??= delimitedLayouts({ dialect: RFC_4180, slots: this.#slots, ending: 'either' }, columns, this.#options));
  }

  read(bytes: Buffer, start: number, progress: Progress, last: boolean): number {
    let end = findRecordEnd(bytes, start, progress);
    if (!last && (end === bytes.length || (bytes[end] === CR && end + 1 === bytes.length))) return INCOMPLETE;
    // A quote that is never closed spoils only its own line.
    if (progress.quoted) end = endOfLine(bytes, start + progress.opened);
    const record = bytes.subarray(start, end);
    const { line } = this.#rows;
    this.#rows.line += countLineBreaks(record, 0, record.length) + 1;
    // Under a header of one column, an empty line is a NULL.
    if (this.#slots?.length === 1 || !record.every((byte) => byte === SPACE || byte === TAB)) {
      if (this.#slots) this.#readRow(record, line, this.#slots);
      else this.#readHeader(record, line);
    }
    return Math.min(bytes.length, end + (bytes[end] === CR && bytes[end + 1] === LF ? 2 : 1));
  }

  #readHeader(record: Buffer, line: number): void {
    const bad = findBadEncoding(record);
    if (bad >= 0) throw locate(badEncoding(record, bad).with({ hint: 'Save the file as UTF-8.' }), this.#options, { line });
    const names = this.#fields.split(record, 0, record.length).texts.map((name) => name ?? '');
    try {
      if (this.#fields.problem) throw this.#fields.problem();
      if (names.length > MAX_FIELDS) throw new SqlError(SqlState.TooManyColumns, `the header has more than ${MAX_FIELDS} columns`);
      this.#slots = matchHeader(names, this.#options).map((field) => ({ field }));
    } catch (error) {
      throw locate(error, this.#options, { line, text: excerpt(record, 0, record.length) });
    }
    const unknown = new UnknownNames(this.#options);
    for (const [i, { field }] of this.#slots.entries()) if (field < 0) unknown.warn(names[i], line);
  }

  #readRow(record: Buffer, line: number, slots: readonly Slot[]): void {
    const { fields, context } = this.#options;
    const bad = findBadEncoding(record);
    const { texts, starts } = this.#fields.split(record, 0, bad < 0 ? record.length : bad);
    /** The position in the line that an error belongs to, if any. */
    let current: number | undefined = texts.length - 1;
    let shown: string | undefined;
    try {
      if (bad >= 0) throw badEncoding(record, bad);
      if (this.#fields.problem) {
        shown = excerpt(record, starts[current], record.length);
        throw this.#fields.problem();
      }
      current = undefined;
      if (texts.length !== slots.length) throw this.#wrongWidth(texts.length, slots);
      const values = new Array<Value | undefined>(fields.length);
      for (current = 0; current < slots.length; current++) {
        const { field } = slots[current];
        shown = texts[current] ?? undefined;
        if (field >= 0) values[field] = shown === undefined ? null : parseValue(shown, fields[field].type, context);
      }
      current = undefined;
      this.#rows.add(values, line, record.length);
    } catch (error) {
      const place =
        current === undefined
          ? { line, text: excerpt(record, 0, record.length) }
          : { line: line + countLineBreaks(record, 0, starts[current]), column: fields[slots[current]?.field]?.name, text: shown };
      this.#rows.reject(locate(error, this.#options, place));
    }
  }

  #wrongWidth(width: number, slots: readonly Slot[]): SqlError {
    const detail = `The header has ${slots.length} fields, and this row has ${width > MAX_FIELDS ? 'many more' : width}.`;
    if (width > slots.length) return badFormat('extra data after last expected column', { detail });
    const column: string | undefined = this.#options.fields[slots[width].field]?.name;
    return badFormat(`missing data for column ${column === undefined ? width + 1 : `"${column}"`}`, { detail, column });
  }
}

/**
 * The position of the line break that ends the record, or of the end of the bytes.
 * Only a quote that starts a field opens it, so a stray one spoils no row but its own.
 */
function findRecordEnd(bytes: Buffer, start: number, progress: Progress): number {
  let { quoted, escaped: justClosed } = progress;
  let at = start + progress.searched;
  for (; at < bytes.length; at++) {
    const byte = bytes[at];
    if (!quoted && (byte === LF || byte === CR)) break;
    const closes: boolean = byte === QUOTE && quoted;
    const opens: boolean = byte === QUOTE && !quoted && (at === start || bytes[at - 1] === COMMA);
    if (opens) progress.opened = at - start;
    if (byte === QUOTE) quoted = opens || justClosed;
    justClosed = closes;
  }
  progress.searched = at - start;
  progress.quoted = quoted;
  progress.escaped = justClosed;
  return at;
}

function endOfLine(bytes: Buffer, start: number): number {
  let at = start;
  while (at < bytes.length && bytes[at] !== LF && bytes[at] !== CR) at++;
  return at;
}
