import { getHeapStatistics } from 'node:v8';

/** The memory for all subscribers' unsent changes, so that many stalled ones cannot together bring down the server. */
export class BacklogBudget {
  readonly #mostBytes: number;
  readonly #held = new Map<object, number>();
  #total = 0;

  constructor(mostBytes: number = getHeapStatistics().heap_size_limit / 8) {
    this.#mostBytes = mostBytes;
  }

  /** Records how much `holder` has now. */
  hold(holder: object, bytes: number): void {
    const whole = Math.ceil(bytes);
    this.#total += whole - (this.#held.get(holder) ?? 0);
    if (whole === 0) this.#held.delete(holder);
    else this.#held.set(holder, whole);
  }

  /** Whether the budget is spent, and `holder` has more than an equal share of it. */
  isExceededBy(holder: object): boolean {
    return this.#total > this.#mostBytes && (this.#held.get(holder) ?? 0) * this.#held.size > this.#mostBytes;
  }
}
