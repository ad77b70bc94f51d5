import type { RelationId } from '../../sql/plan/relation.ts';
import { type Checksummed, damaged, verify } from '../checksum.ts';
import { type Connection, guard, type Prepared } from '../sqlite.ts';
import { type ChunkFiles, ChunkFolder, type ChunkPlace } from './chunk-files.ts';
import { checksumOfChunk, checksumOfCommit, checksumOfPart, type CommitRow, type PartRow } from './format.ts';
import type { ChunkId, LogCommit, LogPart, LogReader } from './log.ts';

const PAGE_ROWS = 256;

export class SqliteLogReader implements LogReader {
  readonly path: string;
  readonly #connection: Connection;
  readonly #files: ChunkFiles;
  readonly #commits: Prepared<Checksummed<CommitRow>>;
  readonly #parts: Prepared<Checksummed<PartRow>>;
  readonly #chunk: Prepared<Checksummed<ChunkPlace & { readonly length: number; readonly bytes: Uint8Array | null }>>;
  readonly #size: Prepared<{ readonly size: number }>;
  readonly #clock: Prepared<Checksummed<PartRow>>;

  constructor(path: string, connection: Connection, files: ChunkFiles = new ChunkFolder(path)) {
    this.path = path;
    this.#files = files;
    this.#connection = connection;
    this.#commits = connection.prepare(`SELECT * FROM commits WHERE position > ? ORDER BY position LIMIT ${PAGE_ROWS}`);
    this.#parts = connection.prepare(`SELECT * FROM parts WHERE relation = ? AND (position, first_row) > (?, ?) AND position <= ?
      ORDER BY position, first_row LIMIT ${PAGE_ROWS}`);
    this.#chunk = connection.prepare('SELECT length, checksum, file, start, bytes FROM chunks WHERE id = ?');
    this.#size = connection.prepare('SELECT length AS size FROM chunks WHERE id = ?');
    this.#clock = connection.prepare('SELECT * FROM parts WHERE relation = ? AND position <= ? ORDER BY position DESC LIMIT 1');
    // Chunks are read once, in order, so a large page cache would only hold memory.
    connection.pragma('cache_size = -2048');
  }

  lastPosition(): number {
    return this.#number('SELECT max(position) FROM commits');
  }

  lastChunkId(): ChunkId {
    return this.#number('SELECT max(id) FROM chunks');
  }

  *commitsAfter(after: number): Iterable<LogCommit> {
    for (;;) {
      const rows = guard(this.path, () => this.#commits.all(after));
      for (const row of rows) {
        verify(this.path, row, checksumOfCommit(row));
        const { position } = row;
        const parts = (JSON.parse(row.relations) as RelationId[]).flatMap((id) => [...this.partsOf(id, position - 1, position)]);
        if (parts.length !== row.parts) throw this.#lostPart(position);
        yield { position, record: row.bytes, parts: parts.toSorted((a, b) => a.index - b.index) };
        after = position;
      }
      if (rows.length < PAGE_ROWS) return;
    }
  }

  *partsOf(relation: RelationId, after: number, through: number): Iterable<LogPart & { readonly position: number }> {
    let cursor = [after, Number.MAX_SAFE_INTEGER];
    for (;;) {
      const rows = guard(this.path, () => this.#parts.all(relation, ...cursor, through));
      for (const row of rows) {
        verify(this.path, row, checksumOfPart(row));
        const { position, first_row: index, kind } = row;
        if (row.relation !== relation || (position - cursor[0] || index - cursor[1]) <= 0) throw damaged(this.path, 'its parts are out of order');
        const timeRange = row.min_time === null ? undefined : ([row.min_time, row.max_time as number] as const);
        const [clock, ceiling] = [row.clock ?? undefined, row.ceiling ?? undefined];
        yield { relation, position, index, kind, timeRange, clock, ceiling, chunk: row.chunk ?? (row.bytes as Uint8Array) };
        cursor = [position, index];
      }
      if (rows.length < PAGE_ROWS) return;
    }
  }

  clockOf(relation: RelationId, through: number): number | undefined {
    const row = guard(this.path, () => this.#clock.get(relation, through));
    if (row) verify(this.path, row, checksumOfPart(row));
    return row?.clock ?? undefined;
  }

  bytesOf(chunk: Uint8Array | ChunkId): Uint8Array {
    if (typeof chunk !== 'number') return chunk;
    const row = guard(this.path, () => this.#chunk.get(chunk));
    if (!row) throw damaged(this.path, `chunk ${chunk} is missing`);
    const bytes = row.bytes ?? this.#files.read(row, row.length);
    verify(row.bytes ? this.path : this.#files.pathOf(row.file), row, checksumOfChunk(chunk, bytes));
    return bytes;
  }

  sizeOf(chunk: Uint8Array | ChunkId): number {
    if (typeof chunk !== 'number') return chunk.length;
    const row = guard(this.path, () => this.#size.get(chunk));
    if (!row) throw damaged(this.path, `chunk ${chunk} is missing`);
    return row.size;
  }

  close(): void {
    this.#connection.close();
  }

  /** The first commit that the log holds may have been trimmed, if a checkpoint had it. */
  #lostPart(position: number): Error {
    const isFirst = position === this.#number('SELECT min(position) FROM commits');
    return damaged(this.path, `a part of commit ${position} is missing${isFirst ? ', unless state.db has lost its last checkpoint' : ''}`);
  }

  #number(sql: string): number {
    return guard(this.path, () => (this.#connection.prepare(sql).pluck().get() as number | null) ?? 0);
  }
}
