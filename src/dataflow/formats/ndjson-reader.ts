import { countLineBreaks, LF } from './ascii.ts';
import type { BatchBuilder, Layout } from './batch-builder.ts';
import type { DecoderOptions } from './decoder.ts';
import { isJsonSpace } from './json-cursor.ts';
import { JsonObjects } from './json-objects.ts';
import { INCOMPLETE, type Progress, type RecordReader } from './record-decoder.ts';

/** One JSON object to a line. */
export class NdjsonReader implements RecordReader {
  readonly boundary = LF;
  readonly #rows: BatchBuilder;
  readonly #objects: JsonObjects;

  constructor(options: DecoderOptions, rows: BatchBuilder) {
    this.#rows = rows;
    this.#objects = new JsonObjects(options, rows);
  }

  layouts(): readonly Layout[] {
    return this.#objects.layouts;
  }

  read(bytes: Buffer, start: number, progress: Progress, last: boolean): number {
    const lineEnd = bytes.indexOf(LF, start + progress.searched);
    if (lineEnd < 0 && !last) {
      progress.searched = bytes.length - start;
      return INCOMPLETE;
    }
    const record = bytes.subarray(start, lineEnd < 0 ? bytes.length : lineEnd + 1);
    const first = record.findIndex((byte) => !isJsonSpace(byte));
    if (first >= 0) this.#objects.read(record, first, this.#rows.line);
    this.#rows.line += countLineBreaks(record, 0, record.length);
    return start + record.length;
  }
}
