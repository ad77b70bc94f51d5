import { getHeapStatistics } from 'node:v8';
import { SqlError, SqlState } from '../../../sql/errors.ts';
import type { Row } from '../../../sql/types/value.ts';
import { heapBytes } from '../../../storage/state/stored.ts';
import type { StateSize } from '../operator.ts';

const MOST_BYTES = getHeapStatistics().heap_size_limit / 3;
const PARTITION_BYTES = 300;
const SAMPLE_EVERY = 64;

/** Counts the rows that a bounded sort holds in memory, and fails the query before they would bring down the server. */
export class HeldRows implements StateSize {
  entries = 0;
  partitions = 0;
  #added = 0;
  #sampledBytes = 0;

  get bytes(): number {
    const perRow = this.#sampledBytes / Math.max(1, Math.ceil(this.#added / SAMPLE_EVERY));
    return Math.round(this.entries * perRow) + this.partitions * PARTITION_BYTES;
  }

  add(row: Row): void {
    this.entries++;
    if (this.#added++ % SAMPLE_EVERY !== 0) return;
    this.#sampledBytes += heapBytes(row);
    if (this.bytes <= MOST_BYTES) return;
    throw new SqlError(SqlState.ProgramLimitExceeded, 'too many rows to sort in memory', {
      detail: `There are more than ${this.entries} rows.`,
      hint: 'Filter them first, select fewer columns, or add a LIMIT.',
    });
  }
}
