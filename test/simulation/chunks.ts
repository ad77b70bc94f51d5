import { damaged } from '../../src/storage/checksum.ts';
import type { ChunkFiles } from '../../src/storage/log/chunk-files.ts';
import { diskFull } from '../../src/storage/sqlite.ts';
import type { Dice } from './dice.ts';

export type Chunks = ReadonlyMap<number, Uint8Array>;

/** The chunks' files, on a disk that forgets at a crash some of what was not synced. */
export class ChunksInMemory implements ChunkFiles {
  readonly leastBytes = 4000;
  readonly #files: Map<number, Uint8Array>;
  #synced: Chunks;
  #open: number | undefined;
  readonly #isFull: () => boolean;

  constructor(synced: Chunks | undefined, isFull: () => boolean) {
    this.#synced = synced ?? new Map();
    this.#files = new Map(synced);
    this.#isFull = isFull;
  }

  pathOf(id: number) {
    return `chunks/${id}`;
  }

  read({ file, start }, length: number) {
    const bytes = this.#files.get(file);
    if (!bytes) throw damaged(this.pathOf(file), 'it is missing');
    return bytes.subarray(start, start + length);
  }

  create(file: number) {
    this.#files.set((this.#open = file), new Uint8Array(0));
  }

  append(bytes: Uint8Array) {
    const before = this.#files.get(this.#open);
    if (!before) throw new Error('no file is open');
    const isFull = this.#isFull();
    this.#files.set(this.#open, new Uint8Array(Buffer.concat([before, isFull ? bytes.subarray(0, 100) : bytes])));
    if (isFull) throw diskFull(this.pathOf(this.#open));
    return before.length;
  }

  remove(id: number) {
    this.#files.delete(id);
  }

  sync() {
    this.#open = undefined;
    this.#synced = new Map(this.#files);
  }

  removeAfter(id: number) {
    for (const later of this.#files.keys()) if (later > id) this.remove(later);
  }

  afterCrash(dice: Dice): Chunks {
    const ids = new Set([...this.#synced.keys(), ...this.#files.keys()]);
    return new Map([...ids].flatMap((id) => {
      const bytes = (dice.chance(0.5) ? this.#synced : this.#files).get(id);
      return bytes ? [[id, bytes] as const] : [];
    }));
  }
}
