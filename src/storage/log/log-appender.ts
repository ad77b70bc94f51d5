import { dirname } from 'node:path';
import { type Report, toSqlError } from '../../sql/errors.ts';
import { type Reserve, ReserveFile } from '../room.ts';
import { type Connection, copyWal, diskFull, emptyWal, guard, isDiskFull, openFile, releaseFreePages } from '../sqlite.ts';
import { ChunkFiler } from './chunk-filer.ts';
import { type ChunkFiles, ChunkFolder } from './chunk-files.ts';
import { EndMark } from './end-mark.ts';
import { LOG_FORMAT, type LogFile } from './format.ts';
import { BrokenChain, LogEditor } from './log-editor.ts';
import type { LogWrite, StagedChunk } from './log.ts';

/** A write's result, or why it failed. */
export type WriteOutcome = boolean | Report;

type Mark = Pick<EndMark, 'set' | 'close'>;

const DISCARDED_AT_ONCE = 64;

const freesRoom = (write: LogWrite): boolean => (write.kind === 'commit' ? write.freesRoom === true : write.kind !== 'stage');

/**
 * The one writer of `log.db` and its chunks' files.
 *
 * A write that finds no room never reached its sync, so it is refused and later ones are tried. After any other failure
 * nobody knows what is on the disk, so nothing may follow it.
 */
export class LogAppender {
  readonly connection: Connection;
  readonly #path: string;
  readonly #filer: ChunkFiler;
  readonly #reserve: Reserve;
  readonly #mark: Mark;
  readonly #editor: LogEditor;
  readonly #transaction: (writes: readonly LogWrite[]) => boolean[];
  #failure: Report | undefined;
  #hasRefused = false;

  static open({ path, identity }: LogFile): LogAppender {
    return new LogAppender(path, openFile(path, LOG_FORMAT, identity).connection, new ChunkFolder(path), new ReserveFile(dirname(path)), new EndMark(path));
  }

  constructor(path: string, connection: Connection, files: ChunkFiles, reserve: Reserve, mark: Mark) {
    this.#path = path;
    this.connection = connection;
    this.#filer = new ChunkFiler(files);
    this.#reserve = reserve;
    this.#mark = mark;
    this.#editor = new LogEditor(connection, files, this.#filer);
    this.#transaction = connection.transaction((writes: readonly LogWrite[]) => this.#editor.apply(writes));
    const ids = guard(path, () => this.#editor.leftovers());
    while (ids.length > 0) this.writeGroup([{ kind: 'discard', ids: ids.splice(0, DISCARDED_AT_ONCE) }]);
  }

  /** Does the bulk of a chunk's write ahead of its group, which still decides the outcome. */
  begin(chunk: StagedChunk): void {
    this.#attempt(() => (this.#filer.hasBegun || this.#admits()) && this.#filer.file(chunk));
  }

  /** One transaction and one sync, as long as there is room for them all. */
  writeGroup(writes: readonly LogWrite[]): WriteOutcome[] {
    const hasRoom = (): boolean => !(writes.some(freesRoom) && this.#reserve.isTight) && this.#admits();
    const results = this.#attempt(() => (hasRoom() ? this.#transact(writes) : undefined));
    if (!results) this.#dropFiles();
    const outcomes = results ?? writes.map((write) => this.#writeAlone(write) ?? this.#failure ?? this.#refuse());
    // If a reader is in the way, the next trim tries again.
    if (this.#editor.shrinking === 'due') this.#editor.shrinking = this.#emptyWal() ? 'no' : 'underWay';
    return outcomes;
  }

  /** Call now and then, since others may be filling the disk while nothing is written here. */
  keepReserve(): void {
    this.#attempt(() => this.#reserve.hold());
  }

  close(): void {
    this.#mark.close();
    this.connection.close();
  }

  /** Whether there is room for ordinary writes. A WAL that the file has no room for could never start over, whatever was dropped. */
  #admits(): boolean {
    if (this.#reserve.isTight) copyWal(this.#path, this.connection);
    return this.#reserve.hold();
  }

  #writeAlone(write: LogWrite): boolean | undefined {
    const reserve = this.#reserve;
    const attempt = (): boolean | undefined => this.#attempt(() => (freesRoom(write) || this.#admits() ? this.#transact([write])[0] : undefined));
    // The checkpoint that is to follow such a commit needs room too.
    if (write.kind === 'commit' && write.freesRoom) this.#attempt(() => reserve.isTight && reserve.lend());
    let result = attempt();
    if (result === undefined) {
      // The WAL and the file's free pages may hold the room that is missing.
      do this.#emptyWal();
      while (this.#attempt(() => !reserve.hold() && releaseFreePages(this.connection, 0)));
      result = attempt();
    }
    while (result === undefined && freesRoom(write) && this.#attempt(() => reserve.lend())) result = attempt();
    return result;
  }

  #transact(writes: readonly LogWrite[]): boolean[] {
    const results = this.#transaction(writes);
    this.#filer.keep();
    const last = writes.findLast((write) => write.kind === 'commit');
    if (last) this.#mark.set(last.commit.position);
    return results;
  }

  #emptyWal(): boolean {
    return this.#attempt(() => emptyWal(this.#path, this.connection)) ?? false;
  }

  /** After any other failure than a lack of room, their transaction may have committed. */
  #dropFiles(): void {
    try {
      if (!this.#failure) this.#filer.drop();
    } catch (error) {
      this.#fail(error);
    }
  }

  /** Fails every later write, unless the error is only a lack of room. */
  #fail(error: unknown): void {
    if (!isDiskFull(error)) this.#failure ??= toSqlError(error).report;
  }

  #refuse(): Report {
    this.#hasRefused = true;
    return diskFull(this.#path).report;
  }

  /** Gives nothing if the work failed. */
  #attempt<T>(work: () => T): T | undefined {
    if (this.#failure) return undefined;
    try {
      return guard(this.#path, work);
    } catch (error) {
      if (!(this.#hasRefused && toSqlError(error).cause instanceof BrokenChain)) this.#fail(error);
      this.#dropFiles();
      return undefined;
    }
  }
}
