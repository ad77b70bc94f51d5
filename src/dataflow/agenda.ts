/** Something that can have work left: an operator within its job, or a job among the others. */
export interface Resumable {
  /** Higher than that of all that it reads. */
  readonly rank: number;
  /** It has deferred work. */
  readonly isBusy: boolean;
  /** It has something to do once nothing is busy. */
  readonly isWaiting: boolean;
  /** Does a slice of its deferred work, or else what it waited to do. Returns the cost, in rows. */
  resume(): number;
}

function insertByRank(items: Resumable[], item: Resumable): void {
  let at = items.length;
  while (at > 0 && items[at - 1].rank > item.rank) at--;
  if (at === 0 || items[at - 1] !== item) items.splice(at, 0, item);
}

/**
 * Decides whose work goes on next. Of the busy, the one furthest downstream, so that no output piles up;
 * of the waiting, the one furthest upstream, so that each has all its input.
 */
export class Agenda {
  readonly #busy: Resumable[] = [];
  readonly #waiting: Resumable[] = [];

  get isBusy(): boolean {
    return this.#busy.length > 0;
  }

  get isWaiting(): boolean {
    return this.#waiting.length > 0;
  }

  get isEmpty(): boolean {
    return !this.isBusy && !this.isWaiting;
  }

  /** Call whenever `item` may have become busy or begun to wait. */
  note(item: Resumable): void {
    if (item.isBusy) insertByRank(this.#busy, item);
    if (item.isWaiting) insertByRank(this.#waiting, item);
  }

  resume(): number {
    const item = this.#busy.pop() ?? this.#waiting.shift();
    if (!item) return 0;
    const cost = item.resume();
    this.note(item);
    return cost;
  }

  /** Runs until no work is left, yielding the cost of each slice. */
  *settle(): Iterable<number> {
    while (!this.isEmpty) yield this.resume();
  }
}
