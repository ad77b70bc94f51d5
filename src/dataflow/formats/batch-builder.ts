import { SqlError, SqlState } from '../../sql/errors.ts';
import { definitionOf } from '../../sql/types/catalog.ts';
import type { Row, Value } from '../../sql/types/value.ts';
import { Batch } from '../batch/batch.ts';
import { BATCH_BYTES } from '../batch/bulk.ts';
import { type ColumnBuilder, createColumnBuilder } from './column-builder.ts';
import type { DecodedRows, DecoderOptions, InputRecord } from './decoder.ts';
import { clip, placeOf } from './input-errors.ts';
import { type Layout, plainFormOf } from './scanner/layout.ts';
import { type Scanner, type ScanTarget, sharedScanner } from './scanner/scanner.ts';
import { spareBuffer } from './spare-buffers.ts';
import type { Window } from './window.ts';

const BATCH_VALUES = 2 ** 17;
/** An input of no more rows than this pays for neither typed arrays nor the scanner. */
const FEW_ROWS = 8;
const MANY_BYTES = 32 << 10;
const PLENTY_BYTES = BATCH_BYTES / 4;
/** A guess, until a row has been read. */
const USUAL_FIELD_BYTES = 16;
const FAILING_VALUE_BYTES = 64;

/** From `row` on, each row stands `step` lines below the one before. */
interface LineRun {
  readonly row: number;
  readonly line: number;
  readonly step: number;
}

/** Gathers the rows of both paths into batches. A row exists only once it is counted, so a bad one leaves no trace. */
export class BatchBuilder {
  /** The line that the input has reached. Readers move it past the records that they read. */
  line = 1;
  /** Absent until the input has shown more than a few rows. */
  columns: readonly ColumnBuilder[] | undefined;
  readonly #options: DecoderOptions;
  readonly #keepsRows: boolean;
  readonly #keepsText: boolean;
  readonly #maxRows: number;
  #target: ScanTarget | undefined;
  #firstRows: Row[] = [];
  #length = 0;
  #capacity = 0;
  #nextCapacity = 64;
  #bytes = 0;
  #lines: LineRun[] = [];
  #texts: string[] = [];
  #full: DecodedRows[] = [];

  /** One that keeps no rows only counts lines, and never starts the fast path. */
  constructor(options: DecoderOptions, keepsRows: boolean = true) {
    this.#options = options;
    this.#keepsRows = keepsRows;
    this.#keepsText = options.format.kind !== 'copy' && options.format.keepsText === true;
    this.#maxRows = Math.ceil(BATCH_VALUES / Math.max(options.fields.length, 1));
  }

  /** Adds a row of the slow path, `undefined` where it leaves a field out. Its errors do not yet name a place. */
  add(given: readonly (Value | undefined)[], line: number, bytes: number, record?: Buffer): void {
    if (!this.#keepsRows) return;
    const { fields } = this.#options;
    const values = fields.map((_, index) => (given[index] === undefined ? this.#fallback(index) : given[index]));
    const missing = fields.findIndex((field, index) => field.notNull && values[index] === null);
    if (missing >= 0) throw this.#notNullViolation(missing, values);

    if (!this.columns && this.#firstRows.length === FEW_ROWS) this.#startColumns();
    this.#lines.push({ row: this.#length, line, step: 0 });
    if (this.#keepsText) this.#texts[this.#length] = textOf(record);
    if (this.columns) this.#write(this.columns, values);
    else this.#length = this.#firstRows.push(values);
    this.#bytes += bytes;
    for (let index = 0; index < values.length; index++) if (given[index] === undefined) this.#bytes += textLength(values[index]);
    this.#cutIfFull();
  }

  /** Says that so many bytes are about to be read. If they are surely more than a few rows, even the first may take the fast path. */
  expect(bytes: number): void {
    if (bytes >= MANY_BYTES && this.#keepsRows && !this.columns) this.#startColumns();
  }

  /** Takes rows of these layouts for as long as they come. Returns the position of the first that it did not take. */
  scan(layouts: readonly Layout[], window: Window, start: number): number {
    const scanner = sharedScanner();
    const columns = this.columns!;
    let at = start;
    while (scanner && at < window.bytes.length) {
      if (this.#length === this.#capacity) this.#grow(window.bytes.length - at);
      const count = scanner.scan(this.#target!, layouts, window, at, this.#capacity - this.#length, BATCH_BYTES - this.#bytes);
      if (count > 0) {
        const end = scanner.endOf(count - 1);
        for (let field = 0; field < columns.length; field++) columns[field].take(scanner, field, this.#length);
        if (this.#keepsText) this.#keepTexts(scanner, count, window.bytes, at);
        if (layouts.length === 1) this.#count(layouts[0], count);
        else for (let row = 0; row < count; row++) this.#count(scanner.layoutOf(row), 1);
        this.#bytes += end - at + scanner.addedBytes;
        at = end;
      }
      if (scanner.hasDeclined) for (const column of columns) column.discard(this.#length);
      this.#cutIfFull();
      if (scanner.hasDeclined) break;
    }
    return at;
  }

  /** Reports a bad row, and returns only if such rows are skipped. */
  reject(error: SqlError, line: number = this.line, record?: Buffer): void {
    if (!this.#options.skip) throw error;
    this.#options.skip(error, { line, text: textOf(record) });
  }

  takeFull(): DecodedRows[] {
    return this.#full.splice(0);
  }

  takeAll(): DecodedRows[] {
    if (this.#length > 0) this.#cut();
    return this.takeFull();
  }

  #keepTexts(scanner: Scanner, count: number, bytes: Buffer, start: number): void {
    for (let row = 0, at = start; row < count; at = scanner.endOf(row++)) {
      this.#texts[this.#length + row] = textOf(bytes.subarray(at + scanner.layoutOf(row).leadingBytes, scanner.endOf(row)));
    }
  }

  #count({ breaks, leadingBreaks }: Layout, rows: number): void {
    const last = this.#lines.at(-1);
    const line = this.line + leadingBreaks;
    const goesOn = last?.step === breaks && last.line + (this.#length - last.row) * breaks === line;
    if (!goesOn) this.#lines.push({ row: this.#length, line, step: breaks });
    this.line += rows * breaks;
    this.#length += rows;
  }

  #fallback(index: number): Value {
    const { name, fallback } = this.#options.fields[index];
    try {
      return fallback ? fallback() : null;
    } catch (error) {
      throw error instanceof SqlError ? error.with({ column: name }) : error;
    }
  }

  #startColumns(): void {
    const { fields, context } = this.#options;
    const scanned = fields.map(({ type, notNull, fallback }) => ({ form: plainFormOf(type, context), notNull, hasFallback: fallback !== undefined }));
    const columns = (this.columns = scanned.map(({ form }) => createColumnBuilder(form)));
    this.#target = { fields: scanned, fallback: (field) => this.#fallback(field), setAside: (field, row, value) => columns[field].set(this.#length + row, value) };
    this.#length = 0;
    for (const row of this.#firstRows.splice(0)) this.#write(this.columns, row);
  }

  #write(columns: readonly ColumnBuilder[], values: Row): void {
    if (this.#length === this.#capacity) this.#grow();
    for (let index = 0; index < columns.length; index++) columns[index].set(this.#length, values[index]);
    this.#length++;
  }

  /** `coming` is how many bytes of input are known to follow. An input that has much to show at once is likely to fill its batch. */
  #grow(coming = 0): void {
    const likelyBytes = coming >= PLENTY_BYTES ? BATCH_BYTES : this.#bytes + coming;
    const rowBytes = this.#length > 0 && this.#bytes > 0 ? this.#bytes / this.#length : USUAL_FIELD_BYTES * this.columns!.length;
    const likelyRows = Math.ceil((1.125 * likelyBytes) / Math.max(rowBytes, 1));
    this.#capacity = Math.min(Math.max(this.#nextCapacity, likelyRows), this.#maxRows);
    this.#nextCapacity = this.#capacity * 2;
    for (const column of this.columns!) column.grow(this.#capacity);
  }

  #cutIfFull(): void {
    if (this.#length >= this.#maxRows || this.#bytes >= BATCH_BYTES) this.#cut();
  }

  #cut(): void {
    const length = this.#length;
    const buffers: ArrayBufferLike[] = [];
    const batch = this.columns
      ? new Batch(length, this.columns.map((column) => column.finish(length, buffers)))
      : Batch.fromRows(this.#firstRows, this.#options.fields.length);
    this.#full.push({ batch, recycle: () => buffers.forEach(spareBuffer), ...rowPlaces(this.#options, this.#lines, this.#texts) });
    this.#texts = [];
    this.#firstRows = [];
    this.#lines = [];
    this.#nextCapacity = Math.ceil(length * 1.125);
    this.#length = this.#capacity = this.#bytes = 0;
  }

  #notNullViolation(index: number, values: Row): SqlError {
    const { fields, relation, context } = this.#options;
    const column = fields[index].name;
    const shown = values.map((value, i) =>
      value === null ? 'null' : clip(definitionOf(fields[i].type).format(value, context), FAILING_VALUE_BYTES),
    );
    const message = `null value in column "${column}" of relation "${relation}" violates not-null constraint`;
    const detail = `Failing row contains (${shown.join(', ')}).`;
    return new SqlError(SqlState.NotNullViolation, message, { detail, table: relation, column });
  }
}

/** What a fallback adds to a batch beyond the bytes of the input. */
function textLength(value: Value): number {
  return typeof value === 'string' ? value.length : 0;
}

function textOf(record: Buffer | undefined): string {
  return record?.toString().replace(/(\r\n?|\n)$/, '') ?? '';
}

function rowPlaces(options: DecoderOptions, runs: readonly LineRun[], texts: readonly string[]): Pick<DecodedRows, 'record' | 'where'> {
  const record = (row: number): InputRecord => {
    const run = runs.findLast((candidate) => candidate.row <= row)!;
    return { line: run.line + (row - run.row) * run.step, text: texts[row] ?? '' };
  };
  return { record, where: (row) => placeOf(options, record(row).line) };
}
