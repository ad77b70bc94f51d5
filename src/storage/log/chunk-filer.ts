import type { ChunkFiles, ChunkPlace } from './chunk-files.ts';
import { checksumOfChunk } from './format.ts';
import type { ChunkId, StagedChunk } from './log.ts';

export interface FiledChunk extends ChunkPlace {
  readonly checksum: number;
}

/**
 * Puts the chunks of the log's next transaction into files. Those of one series that follow each other share a file, and so its sync.
 * Until `keep` or `drop`, no durable row names any of these files.
 */
export class ChunkFiler {
  readonly #files: ChunkFiles;
  readonly #filed = new Map<ChunkId, FiledChunk>();
  readonly #created: ChunkId[] = [];
  /** The last chunk of the last file, while more may follow it. */
  #last: StagedChunk | undefined;

  constructor(files: ChunkFiles) {
    this.#files = files;
  }

  get hasBegun(): boolean {
    return this.#created.length > 0;
  }

  /** Writes it, unless that is done. Gives nothing for one that belongs in its row. */
  file(chunk: StagedChunk): FiledChunk | undefined {
    const { id, bytes, series, isKept } = chunk;
    const goesOn = this.#last?.series === series && this.#last.isKept === isKept;
    if (this.#filed.has(id) || (!goesOn && bytes.length < this.#files.leastBytes)) return this.#filed.get(id);
    if (!goesOn) {
      this.#created.push(id);
      this.#files.create(id, !isKept);
    }
    const filed = { file: this.#created.at(-1)!, start: this.#files.append(bytes), checksum: checksumOfChunk(id, bytes) };
    this.#filed.set(id, filed);
    this.#last = chunk;
    return filed;
  }

  /** Call once the transaction has committed. */
  keep(): void {
    this.#filed.clear();
    this.#created.length = 0;
    this.#last = undefined;
  }

  /** For a transaction that found no room. A write or sync that failed so is not trusted again: the next try starts afresh. */
  drop(): void {
    const created = this.#created.splice(0);
    this.keep();
    for (const file of created) this.#files.remove(file);
  }
}
