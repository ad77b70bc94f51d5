import { type Connection, type Prepared, releaseFreePages } from '../sqlite.ts';
import type { ChunkFiler } from './chunk-filer.ts';
import type { ChunkFiles } from './chunk-files.ts';
import { checksumOfChunk, checksumOfCommit, checksumOfPart, type PartRow } from './format.ts';
import type { ChunkId, LogCommit, LogWrite, StagedChunk } from './log.ts';

/** Keeps a trim short, since commits wait behind it. */
const TRIM_PARTS = 2000;
const TRIM_CHUNKS = 32;

/** Thrown for a commit that needs a write which the log did not take: the commit before it, or one of its chunks. */
export class BrokenChain extends Error {}

/** Carries writes out on the tables of `log.db`, within its caller's transaction. */
export class LogEditor {
  /** The file gets shorter only once the WAL is copied into it. */
  shrinking: 'no' | 'underWay' | 'due' = 'no';
  readonly #connection: Connection;
  readonly #files: ChunkFiles;
  readonly #filer: ChunkFiler;
  readonly #statements = new Map<string, Prepared>();
  /** By the last trim. They are deleted by the next, since a file may go only once the loss of its part is durable. */
  readonly #trimmed: ChunkId[] = [];
  /** The files that have lost a chunk in this transaction. */
  readonly #thinned = new Set<ChunkId>();
  /** The chunks of this transaction that it has not claimed. Most come with their commit, and then need no row to say so. */
  readonly #staged = new Set<ChunkId>();
  /** Known only within a transaction, since that may be rolled back. */
  #lastPosition: number | undefined;

  constructor(connection: Connection, files: ChunkFiles, filer: ChunkFiler) {
    this.#connection = connection;
    this.#files = files;
    this.#filer = filer;
  }

  /** At a start: removes the files that no row names, and returns the chunks that no part does. */
  leftovers(): ChunkId[] {
    this.#files.removeAfter(this.#statement('SELECT ifnull(max(id), 0) FROM chunks').pluck().get() as number);
    return this.#statement('SELECT id FROM unclaimed_chunks').pluck().all() as ChunkId[];
  }

  apply(writes: readonly LogWrite[]): boolean[] {
    this.#lastPosition = undefined;
    this.#thinned.clear();
    this.#staged.clear();
    const results = writes.map((write) => this.#apply(write));
    for (const id of this.#staged) this.#release(id);
    for (const file of this.#thinned) if (!this.#statement('SELECT 1 FROM chunks WHERE file = ?').get(file)) this.#files.remove(file);
    this.#files.sync();
    return results;
  }

  #apply(write: LogWrite): boolean {
    switch (write.kind) {
      case 'commit':
        this.#commit(write.commit);
        return false;
      case 'stage':
        this.#stage(write);
        return false;
      case 'sync':
        return false;
      case 'discard':
        this.#discard(write.ids);
        return false;
      case 'trim':
        this.#discard(this.#trimmed.splice(0));
        return this.#trimCommits(write.position) || this.#trimParts(write.position, write.streams) || this.#releasePages();
    }
  }

  #commit({ position, record, parts }: LogCommit): void {
    const last = this.#lastPosition ?? (this.#statement('SELECT ifnull(max(position), 0) FROM commits').pluck().get() as number);
    if (position !== last + 1) throw new BrokenChain(`commit ${position} does not follow commit ${last}`);
    this.#lastPosition = position;
    const relations = JSON.stringify([...new Set(parts.map((part) => part.relation))]);
    const checksum = checksumOfCommit({ position, parts: parts.length, relations, bytes: record });
    this.#statement('INSERT INTO commits VALUES (?, ?, ?, ?, ?)').run(position, parts.length, relations, checksum, record);
    for (const { relation, index, kind, timeRange, clock = null, ceiling = null, chunk } of parts) {
      const isStaged = typeof chunk === 'number';
      if (isStaged && !this.#claim(chunk)) throw new BrokenChain(`chunk ${chunk} was never staged`);
      const row = {
        relation, position, first_row: index, kind, min_time: timeRange?.[0] ?? null, max_time: timeRange?.[1] ?? null, clock, ceiling,
        chunk: isStaged ? chunk : null, bytes: isStaged ? null : chunk,
      };
      this.#statement('INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)')
        .run(relation, position, index, kind, row.min_time, row.max_time, clock, ceiling, row.chunk, checksumOfPart(row), row.bytes);
    }
  }

  #releasePages(): boolean {
    const hasReleased = releaseFreePages(this.#connection);
    if (hasReleased) this.shrinking = 'underWay';
    else if (this.shrinking === 'underWay') this.shrinking = 'due';
    return hasReleased;
  }

  #claim(id: ChunkId): boolean {
    return this.#staged.delete(id) || this.#statement('DELETE FROM unclaimed_chunks WHERE id = ?').run(id).changes === 1;
  }

  #release(id: ChunkId): void {
    this.#statement('INSERT INTO unclaimed_chunks VALUES (?)').run(id);
  }

  #stage(chunk: StagedChunk): void {
    const { id, bytes } = chunk;
    const { file = null, start = null, checksum = checksumOfChunk(id, bytes) } = this.#filer.file(chunk) ?? {};
    this.#statement('INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?)').run(id, bytes.length, checksum, file, start, file === null ? bytes : null);
    this.#staged.add(id);
  }

  #discard(ids: readonly ChunkId[]): void {
    for (const id of ids.filter((each) => this.#claim(each))) {
      const file = this.#statement('DELETE FROM chunks WHERE id = ? RETURNING file').pluck().get(id);
      if (typeof file === 'number') this.#thinned.add(file);
    }
  }

  /** The commit at `position` stays, to show how far the log has come. */
  #trimCommits(position: number): boolean {
    const sql = 'DELETE FROM commits WHERE position IN (SELECT position FROM commits WHERE position < ? LIMIT ?)';
    return this.#statement(sql).run(position, TRIM_PARTS).changes > 0;
  }

  #trimParts(position: number, streams: ReadonlyMap<number, number>): boolean {
    const next = this.#statement('SELECT min(relation) FROM parts WHERE relation > ?').pluck();
    for (let relation = next.get(0) as number | null; relation !== null; relation = next.get(relation) as number | null) {
      const sql = 'SELECT position, first_row, chunk FROM parts WHERE relation = ? AND position <= ? LIMIT ?';
      const parts = this.#statement(sql).all(relation, streams.get(relation) ?? position, TRIM_PARTS) as Pick<PartRow, 'position' | 'first_row' | 'chunk'>[];
      for (const part of parts) {
        this.#statement('DELETE FROM parts WHERE relation = ? AND position = ? AND first_row = ?').run(relation, part.position, part.first_row);
        if (part.chunk === null) continue;
        this.#release(part.chunk);
        if (this.#trimmed.push(part.chunk) === TRIM_CHUNKS) break;
      }
      if (parts.length > 0) return true;
    }
    return false;
  }

  #statement(sql: string): Prepared {
    let statement = this.#statements.get(sql);
    if (!statement) this.#statements.set(sql, (statement = this.#connection.prepare(sql)));
    return statement;
  }
}
