import type { Notice, SqlError } from '../../sql/errors.ts';
import type { CopyOptions } from '../../sql/plan/command.ts';
import type { DataType, EvalContext } from '../../sql/types/type.ts';
import type { Value } from '../../sql/types/value.ts';
import type { Batch } from '../batch/batch.ts';
import type { Conventions } from './conventions.ts';
import type { Shape } from './reading.ts';
import type { Head } from './sample.ts';
import type { FileSettings } from './settings.ts';

/** As strict as PostgreSQL. */
export interface CopyFormat {
  readonly kind: 'copy';
  readonly options: CopyOptions;
  /** The indexes of the fields that each line holds, in its order. */
  readonly columns: readonly number[];
  /** Told of each value that its column's type cannot read. Unless it throws, that row is left out. */
  readonly onBadValue?: (line: number, column: string, text: string) => void;
}

/** A file as people save it. */
export interface FileFormat {
  /** `csv` has any delimiter. `json` is one document. In `text` each line is a value. `auto` is whichever of the others but `text` fits. */
  readonly kind: 'csv' | 'ndjson' | 'json' | 'text' | 'auto';
  readonly settings?: FileSettings;
  /** The input has no end, so nothing waits for later lines to settle it. */
  readonly follows?: boolean;
  /** The bytes start at its offset. */
  readonly resume?: Bookmark;
  /** Whether `DecodedRows.record` gives the text of rows, which costs time. */
  readonly keepsText?: boolean;
  /** Told of a CSV file's header, as it is written. */
  readonly onHeader?: (text: string) => void;
  /** What an earlier pass over the same bytes found. */
  readonly surveyed?: { readonly head: Head; readonly conventions: Conventions };
}

export type InputFormat = CopyFormat | FileFormat;

/** A place between two records of a file, with all that the file has shown before it. Plain data. */
export interface Bookmark {
  /** In the file's own bytes, whatever its encoding. */
  readonly offset: number;
  readonly line: number;
  readonly encoding?: string;
  readonly shape?: Shape;
  readonly conventions?: Conventions;
}

/** A row as the input has it. */
export interface InputRecord {
  readonly line: number;
  /** Without its line end. COPY gives none. */
  readonly text: string;
}

export interface Field {
  readonly name: string;
  readonly type: DataType;
  readonly notNull: boolean;
  /** Gives the value of a row that leaves this field out. Without it, that is NULL. */
  readonly fallback?: () => Value;
}

export interface DecoderOptions {
  readonly format: InputFormat;
  /** The target's name, for errors. */
  readonly relation: string;
  readonly fields: readonly Field[];
  readonly context: EvalContext;
  /** Told of each bad row, which is then left out. Without it a bad row throws, and the decoder is spent. */
  readonly skip?: (error: SqlError, record: InputRecord) => void;
  readonly notify: (notice: Notice) => void;
}

export interface DecodedRows {
  /** A column for each field. It shares no memory with the input or with later batches. */
  readonly batch: Batch;
  /** The place of one of its rows in the input, for `Report.where`: `COPY bid, line 7`. */
  readonly where: (row: number) => string;
  readonly record: (row: number) => InputRecord;
  /** Lets later batches overwrite its memory. Call it at most once. */
  readonly recycle: () => void;
}

/** Turns bytes, cut anywhere, into batches of up to about 2 MB. */
export interface RowDecoder {
  /** Returns the batches that are full by now. */
  write(bytes: Buffer): DecodedRows[];
  /** Returns the rest. */
  end(): DecodedRows[];
}
