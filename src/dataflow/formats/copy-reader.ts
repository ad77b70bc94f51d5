import { SqlError } from '../../sql/errors.ts';
import type { CopyOptions } from '../../sql/plan/command.ts';
import { parseValue } from '../../sql/types/catalog.ts';
import type { Value } from '../../sql/types/value.ts';
import { countLineBreaks, LF } from './ascii.ts';
import type { BatchBuilder } from './batch-builder.ts';
import { type CopyLine, CopyLines } from './copy-lines.ts';
import type { CopyFormat, DecoderOptions } from './decoder.ts';
import { delimitedLayouts, forced, type Slot } from './delimited-layout.ts';
import { type Dialect, FieldReader } from './field-reader.ts';
import { badEncoding, badFormat, excerpt, findBadEncoding, locate, type Place } from './input-errors.ts';
import { INCOMPLETE, type Progress, type RecordReader } from './record-decoder.ts';
import type { Layout } from './scanner/layout.ts';

/** COPY FROM in the text and CSV formats. It makes PostgreSQL's checks in PostgreSQL's order, so the same error wins. */
export class CopyReader implements RecordReader {
  readonly boundary = LF;
  readonly #options: DecoderOptions;
  readonly #onBadValue: CopyFormat['onBadValue'];
  readonly #rows: BatchBuilder;
  readonly #dialect: Dialect;
  readonly #slots: readonly Slot[];
  readonly #lines: CopyLines;
  readonly #fields: FieldReader;
  #awaitedHeader: CopyOptions['header'];
  #layouts: readonly Layout[] | undefined;
  #ended = false;

  constructor(options: DecoderOptions, { options: copy, columns, onBadValue }: CopyFormat, rows: BatchBuilder) {
    this.#options = options;
    this.#onBadValue = onBadValue;
    this.#rows = rows;
    this.#dialect = {
      kind: copy.format === 'csv' ? 'csv' : 'text',
      delimiter: copy.delimiter.charCodeAt(0),
      quote: copy.quote.charCodeAt(0),
      escape: copy.escape.charCodeAt(0),
      nullText: Buffer.from(copy.nullText),
    };
    this.#slots = columns.map((field, i) => ({
      field,
      forceNotNull: copy.forceNotNull.includes(i),
      forceNull: copy.forceNull.includes(i),
    }));
    this.#lines = new CopyLines(this.#dialect);
    this.#fields = new FieldReader(this.#dialect);
    this.#awaitedHeader = copy.header;
  }

  layouts(): readonly Layout[] {
    const { columns } = this.#rows;
    const { ending } = this.#lines;
    if (this.#ended || this.#awaitedHeader || !columns || ending === undefined || ending === 'cr') return [];
    return (this.#layouts ??= delimitedLayouts({ dialect: this.#dialect, slots: this.#slots, ending }, this.#options));
  }

  read(bytes: Buffer, start: number, progress: Progress, last: boolean): number {
    if (this.#ended) return bytes.length;
    const found = this.#findLine(bytes, start, progress, last);
    if (!found) return INCOMPLETE;
    const firstLine = this.#rows.line;
    const line = firstLine + progress.count;
    this.#rows.line = line + 1;
    this.#ended = found.final;
    const record = bytes.subarray(start, found.final ? found.end : found.next);
    const bad = findBadEncoding(record);
    if (bad >= 0) this.#rejectEncoding(record, bad, Math.min(line, firstLine + countLineBreaks(record, 0, bad)));
    else if (this.#awaitedHeader) this.#readHeader(record, found.end - start, line);
    else if (record.length > 0) this.#readRow(record, found.end - start, line);
    return found.next;
  }

  end(): void {
    if (this.#awaitedHeader) this.#readHeader(Buffer.alloc(0), 0, 1);
  }

  #findLine(bytes: Buffer, start: number, progress: Progress, last: boolean): CopyLine | undefined {
    try {
      return this.#lines.find(bytes, start, progress, last);
    } catch (error) {
      throw locate(error, this.#options, { line: this.#rows.line + progress.count });
    }
  }

  #rejectEncoding(record: Buffer, bad: number, line: number): void {
    const error = locate(badEncoding(record, bad), this.#options, { line });
    if (this.#awaitedHeader) throw error;
    this.#rows.reject(error.with({ column: this.#columnAt(this.#fields.split(record, 0, bad).texts.length - 1) }));
  }

  #readHeader(record: Buffer, end: number, line: number): void {
    const mustMatch = this.#awaitedHeader === 'match';
    this.#awaitedHeader = false;
    if (!mustMatch) return;
    try {
      const names = this.#split(record, end);
      if (names.length !== this.#slots.length) {
        throw badFormat(`wrong number of fields in header line: got ${names.length}, expected ${this.#slots.length}`);
      }
      for (const [i, name] of names.entries()) {
        const column = this.#columnAt(i);
        if (name === column) continue;
        const got = name === null ? `null value ("${this.#dialect.nullText.toString()}")` : `"${name}"`;
        throw badFormat(`column name mismatch in header line field ${i + 1}: got ${got}, expected "${column}"`, { column });
      }
    } catch (error) {
      throw locate(error, this.#options, { line, text: excerpt(record, 0, end) });
    }
  }

  #readRow(record: Buffer, end: number, line: number): void {
    const { fields, context } = this.#options;
    let inColumn: Place | undefined;
    try {
      const texts = this.#split(record, end);
      if (texts.length > this.#slots.length) throw badFormat('extra data after last expected column');
      const values = new Array<Value | undefined>(fields.length);
      for (const [i, slot] of this.#slots.entries()) {
        const { name: column, type } = fields[slot.field];
        if (i === texts.length) throw badFormat(`missing data for column "${column}"`, { column });
        const text = forced(texts[i], slot, this.#dialect);
        try {
          values[slot.field] = text === null ? null : parseValue(text, type, context);
        } catch (error) {
          if (this.#onBadValue && error instanceof SqlError) return this.#onBadValue(line, column, text!);
          inColumn = { line, column, text: text! };
          throw error;
        }
      }
      this.#rows.add(values, line, record.length);
    } catch (error) {
      this.#rows.reject(locate(error, this.#options, inColumn ?? { line, text: excerpt(record, 0, end) }));
    }
  }

  #split(record: Buffer, end: number): (string | null)[] {
    if (this.#slots.length === 0 && end === 0) return [];
    const { texts } = this.#fields.split(record, 0, end);
    if (this.#fields.problem) throw this.#fields.problem().with({ column: this.#columnAt(texts.length - 1) });
    return texts;
  }

  #columnAt(index: number): string | undefined {
    return index < this.#slots.length ? this.#options.fields[this.#slots[index].field].name : undefined;
  }
}
