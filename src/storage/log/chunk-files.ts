import { closeSync, constants, existsSync, fdatasyncSync, fstatSync, fsyncSync, mkdirSync, openSync, readdirSync, readSync, rmdirSync, rmSync, writeSync } from 'node:fs';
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

/** A file has the id of its first chunk. */
export interface ChunkPlace {
  readonly file: ChunkId;
  readonly start: number;
}

/** The log's large chunks, in files that are written once. SQLite would write every byte twice, at several times the cost. */
export interface ChunkFiles {
  /** A smaller chunk is not worth a file. */
  readonly leastBytes: number;
  pathOf(file: ChunkId): string;
  /** It gives fewer bytes if the file lacks them. */
  read(place: ChunkPlace, length: number): Uint8Array;
  /** Starts a file, which is empty even if there was one. What nobody is about to read need not pass through the system's cache. */
  create(file: ChunkId, isReadSoon: boolean): void;
  /** Adds to the file that was last created, and returns where the bytes start. Requires: it has not been synced or removed. */
  append(bytes: Uint8Array): number;
  /** Does nothing if there is none. */
  remove(file: ChunkId): void;
  /** Makes all that was written or removed durable. */
  sync(): void;
  /** For the files of a write that a crash cut short. */
  removeAfter(id: ChunkId): void;
}

interface OpenFile {
  readonly file: ChunkId;
  readonly path: string;
  descriptor: number;
  isDirect: boolean;
  size: number;
}

export class ChunkFolder implements ChunkFiles {
  readonly leastBytes = 128 << 10;
  readonly #root: string;
  /** Folders whose entries have changed. */
  readonly #unsynced = new Set<string>();
  /** They take a tenth of the CPU, but not every file system allows them. */
  #mayWriteDirectly = constants.O_DIRECT !== undefined;
  #aligned: Buffer | undefined;
  #open: OpenFile | undefined;

  constructor(logPath: string) {
    this.#root = join(dirname(logPath), CHUNK_FOLDER);
  }

  pathOf(file: ChunkId): string {
    return join(this.#root, String(Math.floor(file / FILES_PER_FOLDER)), String(file));
  }

  read({ file, start }: ChunkPlace, length: number): Uint8Array {
    const path = this.pathOf(file);
    try {
      return withOpen(path, constants.O_RDONLY, (descriptor) => readPart(descriptor, start, length));
    } catch (error) {
      throw codeOf(error) === 'ENOENT' ? damaged(path, 'it is missing') : failure(path, error);
    }
  }

  create(file: ChunkId, isReadSoon: boolean): void {
    this.#finishFile();
    const path = this.pathOf(file);
    access(path, () => {
      if (mkdirSync(dirname(path), { recursive: true, mode: 0o700 })) this.#unsynced.add(this.#root).add(dirname(this.#root));
      this.#unsynced.add(dirname(path));
      const open = (flags: number): number => openSync(path, constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC | flags, 0o600);
      const direct = isReadSoon ? undefined : this.#tryDirectly(() => open(constants.O_DIRECT));
      this.#open = { file, path, descriptor: direct ?? open(0), isDirect: direct !== undefined, size: 0 };
    });
  }

  append(bytes: Uint8Array): number {
    const open = this.#open!;
    const start = open.size;
    access(open.path, () => {
      if (open.isDirect && this.#tryDirectly(() => writeAt(open.descriptor, start, alignedPieces(bytes, (this.#aligned ??= alignedBuffer(DIRECT_BYTES)))))) return;
      if (open.isDirect) reopenPlainly(open);
      writeAt(open.descriptor, start, [bytes]);
    });
    open.size += aligned(bytes.length);
    return start;
  }

  remove(file: ChunkId): void {
    const path = this.pathOf(file);
    if (this.#open?.file === file) this.#closeFile(() => {});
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
    this.#finishFile();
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

  #finishFile(): void {
    this.#closeFile(fdatasyncSync);
  }

  #closeFile(before: (descriptor: number) => void): void {
    const open = this.#open;
    this.#open = undefined;
    if (open) access(open.path, () => closing(open.descriptor, before));
  }

  /** Gives nothing if the file system will not, or there is no aligned memory to be had. */
  #tryDirectly<T>(work: () => T): T | undefined {
    try {
      return this.#mayWriteDirectly ? work() : undefined;
    } catch (error) {
      if (codeOf(error) !== 'EINVAL' && !(error instanceof RangeError)) throw error;
      this.#mayWriteDirectly = false;
      return undefined;
    }
  }
}

const aligned = (length: number): number => Math.ceil(length / ALIGNMENT) * ALIGNMENT;

/** Each is good until the next. The last is padded with zeros. */
function* alignedPieces(bytes: Uint8Array, memory: Buffer): Iterable<Uint8Array> {
  for (let at = 0; at < bytes.length; at += memory.length) {
    const piece = bytes.subarray(at, at + memory.length);
    const end = aligned(piece.length);
    memory.set(piece);
    yield memory.fill(0, piece.length, end).subarray(0, end);
  }
}

/** Returns where they end. */
function writeAt(descriptor: number, position: number, pieces: Iterable<Uint8Array>): number {
  for (const piece of pieces) {
    for (let at = 0; at < piece.length; ) at += writeSync(descriptor, piece, at, piece.length - at, position + at);
    position += piece.length;
  }
  return position;
}

function reopenPlainly(open: OpenFile): void {
  const direct = open.descriptor;
  open.descriptor = openSync(open.path, constants.O_WRONLY);
  open.isDirect = false;
  closeSync(direct);
}

/** Damage can put anything in `start` and `length`. */
function readPart(descriptor: number, start: number, length: number): Uint8Array {
  const isWithin = Number.isInteger(start) && Number.isInteger(length) && start >= 0 && length >= 0 && start + length <= fstatSync(descriptor).size;
  const bytes = Buffer.allocUnsafeSlow(isWithin ? length : 0);
  let at = 0;
  for (let count = 1; at < bytes.length && count > 0; at += count) count = readSync(descriptor, bytes, at, bytes.length - at, start + at);
  return bytes.subarray(0, at);
}

function withOpen<T>(path: string, flags: number, use: (descriptor: number) => T): T {
  return closing(openSync(path, flags), use);
}

function closing<T>(descriptor: number, use: (descriptor: number) => T): T {
  try {
    return use(descriptor);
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
