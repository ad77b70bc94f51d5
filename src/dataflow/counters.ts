import type { MapState } from '../storage/state/keyed-state.ts';

/** The counters of identity columns. A draw is never taken back, and a commit records how far its own went. */
export class Counters {
  readonly #committed: MapState<number>;
  readonly #drawn = new Map<number, number>();

  constructor(state: MapState<number>) {
    this.#committed = state;
  }

  /** Counts from 0. */
  draw(counter: number): number {
    const count = this.#drawn.get(counter) ?? this.#committed.get([counter]) ?? 0;
    this.#drawn.set(counter, count + 1);
    return count;
  }

  commit(counter: number, count: number): void {
    if (count > (this.#committed.get([counter]) ?? 0)) this.#committed.set([counter], count);
  }
}
