import { checksumOf } from '../checksum.ts';
import type { FileFormat } from '../sqlite.ts';
import type { ChunkId, LogPart } from './log.ts';

/** A part up to this size is kept in its own row, so that a small commit touches few pages. */
export const INLINE_BYTES = 3000;

/** What a thread needs to open the log. */
export interface LogFile {
  readonly path: string;
  readonly identity: string;
}

export const LOG_FORMAT: FileFormat = {
  name: 'log',
  pageSize: 16384,
  // A chunk without bytes is in a file, from `start` on. One is unclaimed before its commit, and again between a trim and the removal of its file.
  schema: `
    CREATE TABLE commits (
      position INTEGER PRIMARY KEY, parts INTEGER NOT NULL, relations TEXT NOT NULL, checksum INTEGER NOT NULL, bytes BLOB NOT NULL
    );
    CREATE TABLE parts (
      relation INTEGER NOT NULL, position INTEGER NOT NULL, first_row INTEGER NOT NULL, kind TEXT NOT NULL,
      min_time REAL, max_time REAL, clock REAL, ceiling REAL, chunk INTEGER, checksum INTEGER NOT NULL, bytes BLOB,
      PRIMARY KEY (relation, position, first_row)
    ) WITHOUT ROWID;
    CREATE TABLE chunks (id INTEGER PRIMARY KEY, length INTEGER NOT NULL, checksum INTEGER NOT NULL, file INTEGER, start INTEGER, bytes BLOB);
    CREATE INDEX chunks_by_file ON chunks (file) WHERE file IS NOT NULL;
    CREATE TABLE unclaimed_chunks (id INTEGER PRIMARY KEY);`,
};

export interface CommitRow {
  readonly position: number;
  /** How many it has, so that a lost one is noticed. */
  readonly parts: number;
  readonly relations: string;
  readonly bytes: Uint8Array;
}

export interface PartRow {
  readonly relation: number;
  readonly position: number;
  readonly first_row: number;
  readonly kind: LogPart['kind'];
  readonly min_time: number | null;
  readonly max_time: number | null;
  readonly clock: number | null;
  readonly ceiling: number | null;
  readonly chunk: ChunkId | null;
  readonly bytes: Uint8Array | null;
}

export function checksumOfCommit({ position, parts, relations, bytes }: CommitRow): number {
  return checksumOf([position, parts], relations, bytes);
}

export function checksumOfPart(row: PartRow): number {
  return checksumOf([row.relation, row.position, row.first_row, row.min_time, row.max_time, row.clock, row.ceiling, row.chunk], row.kind, row.bytes);
}

export function checksumOfChunk(id: ChunkId, bytes: Uint8Array): number {
  return checksumOf([id], bytes);
}
