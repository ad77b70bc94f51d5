import type { Row } from '../../../sql/types/value.ts';
import type { RowOrder } from '../row-order.ts';

/** Rows sorted or merged between two pauses. */
const RUN_ROWS = 16_384;

/** A stable sort in memory that never holds the thread for long: it sorts short runs, and then merges them. */
export function* sortInSlices(rows: readonly Row[], order: RowOrder): Generator<void, Row[]> {
  if (rows.length <= RUN_ROWS) return rows.toSorted(order);
  const runs: Row[][] = [];
  for (let start = 0; start < rows.length; start += RUN_ROWS) {
    runs.push(rows.slice(start, start + RUN_ROWS).toSorted(order));
    yield;
  }
  const tournament = new Tournament(runs, order);
  const sorted: Row[] = [];
  while (sorted.length < rows.length) {
    tournament.take(Math.min(RUN_ROWS, rows.length - sorted.length), sorted);
    yield;
  }
  return sorted;
}

/** Merges all runs at once, so that each row is fetched from memory once. Run i is leaf `runs.length + i` of a binary tree. */
class Tournament {
  readonly #runs: readonly Row[][];
  readonly #order: RowOrder;
  readonly #taken: Uint32Array;
  /** Each run's next row. */
  readonly #heads: (Row | undefined)[];
  /** The run that lost at each inner node; node 0 has the winner. */
  readonly #losers: Uint32Array;

  constructor(runs: readonly Row[][], order: RowOrder) {
    this.#runs = runs;
    this.#order = order;
    this.#taken = new Uint32Array(runs.length);
    this.#heads = runs.map((run) => run[0]);
    this.#losers = new Uint32Array(runs.length);
    this.#losers[0] = this.#play(1);
  }

  take(count: number, sorted: Row[]): void {
    const losers = this.#losers;
    for (let i = 0; i < count; i++) {
      let winner = losers[0];
      sorted.push(this.#heads[winner] as Row);
      this.#heads[winner] = this.#runs[winner].at(++this.#taken[winner]);
      for (let node = (losers.length + winner) >>> 1; node > 0; node >>>= 1) {
        const rival = losers[node];
        if (!this.#beats(rival, winner)) continue;
        losers[node] = winner;
        winner = rival;
      }
      losers[0] = winner;
    }
  }

  #play(node: number): number {
    if (node >= this.#runs.length) return node - this.#runs.length;
    const [left, right] = [this.#play(2 * node), this.#play(2 * node + 1)];
    const isLeft = this.#beats(left, right);
    this.#losers[node] = isLeft ? right : left;
    return isLeft ? left : right;
  }

  #beats(run: number, other: number): boolean {
    const a = this.#heads[run];
    const b = this.#heads[other];
    return a !== undefined && (b === undefined || (this.#order(a, b) || run - other) < 0);
  }
}
