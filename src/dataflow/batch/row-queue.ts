import type { Row } from '../../sql/types/value.ts';
import { Batch } from './batch.ts';
import type { BatchQueue } from './batch-queue.ts';
import { BATCH_ROWS } from './batches-of.ts';

/** A `BatchQueue` that takes one row at a time. */
export class RowQueue {
  /** In rows. */
  length = 0;
  readonly #full: BatchQueue;
  #last: Row[] = [];

  constructor(full: BatchQueue) {
    this.#full = full;
  }

  push(row: Row): void {
    this.length++;
    if (this.#last.push(row) < BATCH_ROWS) return;
    this.#full.push(Batch.fromRows(this.#last, row.length));
    this.#last = [];
  }

  /** The oldest rows, a batch at most. */
  shift(): Row[] {
    const rows = this.#full.shift()?.rows() ?? this.#last.splice(0);
    this.length -= rows.length;
    return rows;
  }
}
