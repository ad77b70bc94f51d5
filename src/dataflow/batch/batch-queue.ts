import type { Value } from '../../sql/types/value.ts';
import type { MapState } from '../../storage/state/keyed-state.ts';
import { detachValue } from '../../storage/state/stored.ts';
import { Batch } from './batch.ts';
import { ValueColumn } from './column.ts';

export type StoredBatch = readonly [length: number, columns: readonly (readonly Value[])[]];

const BATCHES_IN_MEMORY = 32;

/** First in, first out, for rows without weights or sequences. What a long queue cannot hold goes to state, and so to disk. */
export class BatchQueue {
  readonly #overflow: MapState<StoredBatch>;
  readonly #id: number;
  /** Older than all that is in `#overflow`. */
  readonly #first: Batch[] = [];
  #stored = 0;
  #taken = 0;

  /** Queues that share `overflow` differ in `id`. */
  constructor(overflow: MapState<StoredBatch>, id: number) {
    this.#overflow = overflow;
    this.#id = id;
  }

  /** In batches. */
  get length(): number {
    return this.#first.length + this.#stored - this.#taken;
  }

  push(batch: Batch): void {
    if (this.#stored === this.#taken && this.#first.length < BATCHES_IN_MEMORY) {
      this.#first.push(batch);
      return;
    }
    const columns = batch.columns.map((column) => Array.from(column.values(), detachValue));
    this.#overflow.set([this.#id, this.#stored++], [batch.length, columns]);
  }

  shift(): Batch | undefined {
    if (this.#first.length > 0 || this.#stored === this.#taken) return this.#first.shift();
    const key = [this.#id, this.#taken++];
    const [length, columns] = this.#overflow.get(key) as StoredBatch;
    this.#overflow.delete(key);
    return new Batch(length, columns.map((values) => new ValueColumn(values)));
  }
}
