import type { CatalogChange } from '../sql/plan/catalog.ts';
import type { Integer } from '../sql/types/value.ts';
import { decode, encode } from '../storage/codec.ts';
import type { LogCommit, LogPart, LogReader } from '../storage/log/log.ts';
import type { Batch } from './batch/batch.ts';
import { decodeChunk } from './batch/chunk.ts';
import type { Progress } from './connector-ledger.ts';
import type { KeptRows } from './kept-rows.ts';
import type { Receipt } from './receipts.ts';

export interface CommitPart extends LogPart {
  readonly kept?: KeptRows;
  /** How many rows and bytes it has. The log keeps neither. */
  readonly rows?: number;
  readonly bytes?: number;
}

/** What a commit holds beside its rows. */
export interface CommitRecord {
  /** The clock when it was sequenced, in microseconds. A replay sees this reading, never its own. */
  readonly clock: number;
  /** On the first commit of each run of the server: see `Timeline`. */
  readonly era?: string;
  readonly catalog?: CatalogChange;
  /** With `catalog`: no id up to this one may be given out again. */
  readonly lastId?: number;
  /** How far it has drawn from the counters of identity columns. */
  readonly draws?: readonly (readonly [counter: number, count: number])[];
  readonly receipt?: Receipt;
  readonly progress?: readonly Progress[];
}

export interface Commit {
  readonly position: number;
  readonly record: CommitRecord;
  readonly parts: readonly CommitPart[];
}

export function toLog({ position, record, parts }: Commit): LogCommit {
  // A copy, since a pooled buffer would take its whole pool along to the log's thread.
  const bytes = new Uint8Array(encode(record));
  return { position, record: bytes, parts: parts.map(({ relation, kind, index, timeRange, clock, ceiling, chunk }) => ({ relation, kind, index, timeRange, clock, ceiling, chunk })) };
}

export function fromLog({ position, record, parts }: LogCommit): Commit {
  return { position, record: decode(record) as CommitRecord, parts };
}

export function readRows(part: Pick<CommitPart, 'kept' | 'chunk'>, log: LogReader): Batch {
  return part.kept?.() ?? decodeChunk(log.bytesOf(part.chunk));
}

export function encodeWatermark(time: Integer): Uint8Array {
  return new Uint8Array(encode(time));
}

export function readWatermark(part: LogPart, log: LogReader): Integer {
  return decode(log.bytesOf(part.chunk)) as Integer;
}
