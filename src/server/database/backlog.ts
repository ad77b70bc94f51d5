import type { Batch } from '../../dataflow/batch/batch.ts';
import { ChangeSet } from '../../dataflow/batch/change-set.ts';
import type { Row } from '../../sql/types/value.ts';
import { detachRow, heapBytes } from '../../storage/state/stored.ts';

/** Changes that a subscriber has yet to be sent: netted, or in their order if none can be taken back. */
export class Backlog {
  readonly #netted: ChangeSet | undefined;
  readonly #appended: Row[] = [];
  #rowsSeen = 0;
  #bytesSeen = 0;

  constructor(appendOnly: boolean) {
    if (!appendOnly) this.#netted = new ChangeSet();
  }

  get size(): number {
    return this.#netted?.size ?? this.#appended.length;
  }

  /** An estimate, from the mean size of the rows that came. */
  get bytes(): number {
    return this.size === 0 ? 0 : (this.size * this.#bytesSeen) / this.#rowsSeen;
  }

  addBatch(batch: Batch): void {
    for (const [i, row] of batch.rows().entries()) this.add(detachRow(row), batch.weight(i));
  }

  add(row: Row, weight: number): void {
    this.#rowsSeen++;
    this.#bytesSeen += heapBytes(row);
    if (this.#netted) this.#netted.add(row, weight);
    else this.#appended.push(row);
  }

  /** What is taken back comes first. */
  changes(): Iterable<readonly [row: Row, weight: number]> {
    return this.#netted ?? this.#appended.map((row) => [row, 1] as const);
  }
}
