import type { StateSpace, ValueState } from '../storage/state/state-space.ts';
import type { Batch } from './batch/batch.ts';
import { ChangeSet } from './batch/change-set.ts';
import type { Receiver } from './operators/operator.ts';

/** A sink that makes every value of each commit's netted changes, and only counts them. */
export class Blackhole implements Receiver {
  readonly #count: ValueState<number>;
  #step: ChangeSet | undefined;

  constructor(space: StateSpace, slot: number, appendOnly: boolean) {
    this.#count = space.value<number>(slot, 0);
    if (!appendOnly) this.#step = new ChangeSet();
  }

  get changes(): number {
    return this.#count.get();
  }

  push(batch: Batch): void {
    if (this.#step) {
      this.#step.addBatch(batch);
      return;
    }
    for (const column of batch.columns) column.values();
    this.#count.set(this.changes + batch.length);
  }

  advance(): void {}

  finishStep(): void {
    if (!this.#step?.size) return;
    let changes = this.changes;
    for (const [, weight] of this.#step) changes += Math.abs(weight);
    this.#count.set(changes);
    this.#step = new ChangeSet();
  }
}
