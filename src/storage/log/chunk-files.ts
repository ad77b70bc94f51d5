import { closeSync, constants, existsSync, fdatasyncSync, fsyncSync, mkdirSync, openSync, readdirSync, readFileSync, rmdirSync, rmSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SqlError, SqlState } from '../../sql/errors.ts';
import { alignedBuffer } from '../../wasm/instance.ts';
import { damaged } from '../checksum.ts';
import { codeOf, isOutOfRoom } from '../room.ts';
import { diskFull } from '../sqlite.ts';
import type { ChunkId } from './log.ts';

export const CHUNK_FOLDER = 'chunks';
const FILES_PER_FOLDER = 1024;
/** Direct writes must be aligned to this, in memory and in the file. */
const ALIGNMENT = 4096;
const DIRECT_BYTES = 4 << 20;

/** The log's large chunks, each in a file of its own. SQLite would write every byte twice, at several times the cost. */
export interface ChunkFiles {
  /** A smaller chunk is not worth a file. */
  readonly leastBytes: number;
  pathOf(id: ChunkId): string;
  /** It may be followed by padding. */
  read(id: ChunkId): Uint8Array;
  /** One that nobody is about to read need not pass through the system's cache. */
  write(id: ChunkId, bytes: Uint8Array, isReadSoon: boolean): void;
  /** Does nothing if there is none. */
  remove(id: ChunkId): void;
  /** Makes all that was written or removed durable. */
  sync(): void;
  /** For the files of a write that a crash cut short. */
  removeAfter(id: ChunkId): void;
}

export class ChunkFolder implements ChunkFiles {
  readonly leastBytes = 128 << 10;
  readonly #root: string;
  /** Folders whose entries have changed. */
  readonly #unsynced = new Set<string>();
  /** Null once direct writes are known not to work. */
  #aligned: Buffer | null | undefined = constants.O_DIRECT === undefined ? null : undefined;

  constructor(logPath: string) {
    this.#root = join(dirname(logPath), CHUNK_FOLDER);
  }

  pathOf(id: ChunkId): string {
    return join(this.#root, String(Math.floor(id / FILES_PER_FOLDER)), String(id));
  }

  read(id: ChunkId): Uint8Array {
    const path = this.pathOf(id);
    try {
      return readFileSync(path);
    } catch (error) {
      throw codeOf(error) === 'ENOENT' ? damaged(path, 'it is missing') : failure(path, error);
    }
  }

  write(id: ChunkId, bytes: Uint8Array, isReadSoon: boolean): void {
    const path = this.pathOf(id);
    access(path, () => {
      if (mkdirSync(dirname(path), { recursive: true, mode: 0o700 })) this.#unsynced.add(this.#root).add(dirname(this.#root));
      this.#unsynced.add(dirname(path));
      if (isReadSoon || !this.#writeDirectly(path, bytes)) writeSynced(path, 0, [bytes]);
    });
  }

  remove(id: ChunkId): void {
    const path = this.pathOf(id);
    if (!existsSync(path)) return;
    access(path, () => rmSync(path));
    this.#unsynced.add(dirname(path));
    try {
      rmdirSync(dirname(path));
    } catch {
      return;
    }
    this.#unsynced.add(this.#root).delete(dirname(path));
  }

  sync(): void {
    // Windows cannot sync a folder, and need not.
    for (const folder of process.platform === 'win32' ? [] : this.#unsynced) access(folder, () => withOpen(folder, constants.O_RDONLY, fsyncSync));
    this.#unsynced.clear();
  }

  removeAfter(id: ChunkId): void {
    const numbersIn = (folder: string): number[] => access(folder, () => (existsSync(folder) ? readdirSync(folder).filter((name) => /^\d+$/.test(name)).map(Number) : []));
    for (const folder of numbersIn(this.#root).filter((each) => each >= Math.floor(id / FILES_PER_FOLDER))) {
      for (const later of numbersIn(join(this.#root, String(folder)))) if (later > id) this.remove(later);
    }
  }

  /** Takes a tenth of the CPU. Returns false if the file system will not. */
  #writeDirectly(path: string, bytes: Uint8Array): boolean {
    if (this.#aligned === null) return false;
    try {
      this.#aligned ??= alignedBuffer(DIRECT_BYTES);
      writeSynced(path, constants.O_DIRECT, alignedPieces(bytes, this.#aligned));
      return true;
    } catch (error) {
      if (codeOf(error) !== 'EINVAL' && !(error instanceof RangeError)) throw error;
      this.#aligned = null;
      return false;
    }
  }
}

/** Each is good until the next. The last is padded with zeros. */
function* alignedPieces(bytes: Uint8Array, aligned: Buffer): Iterable<Uint8Array> {
  for (let at = 0; at < bytes.length; at += aligned.length) {
    const piece = bytes.subarray(at, at + aligned.length);
    const end = Math.ceil(piece.length / ALIGNMENT) * ALIGNMENT;
    aligned.set(piece);
    yield aligned.fill(0, piece.length, end).subarray(0, end);
  }
}

function writeSynced(path: string, flags: number, pieces: Iterable<Uint8Array>): void {
  withOpen(path, constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC | flags, (descriptor) => {
    for (const piece of pieces) for (let at = 0; at < piece.length; ) at += writeSync(descriptor, piece, at);
    fdatasyncSync(descriptor);
  });
}

function withOpen(path: string, flags: number, use: (descriptor: number) => void): void {
  const descriptor = openSync(path, flags, 0o600);
  try {
    use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

function access<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw failure(path, error);
  }
}

function failure(path: string, error: unknown): SqlError {
  return isOutOfRoom(error) ? diskFull(path) : new SqlError(SqlState.IoError, `could not access "${path}": ${(error as Error).message}`);
}
