import type { Datum, Row } from '../../../sql/types/value.ts';
import type { OrderedMap } from '../../../storage/state/ordered-map.ts';
import type { Ranking } from '../ranking/ranking.ts';
import { Partition } from './partition.ts';

/** What was last computed for a row: each call's value and carry, or in place of the values the error that one raised. */
export type Computed = readonly [values: Row, carries: readonly Datum[], failure: readonly [code: string, message: string] | null];

/** NULL for a row that is yet to be computed. */
export type OverRows = OrderedMap<Computed | null>;

/** A partition in state, read outwards from a key as far as it is asked for. No row may be added or removed meanwhile. */
export class StoredPartition extends Partition {
  readonly #rows: OverRows;
  readonly #ranking: Ranking;
  readonly #origin: Row;
  readonly #computedAhead: (Computed | null)[] = [];
  readonly #computedBehind: (Computed | null)[] = [];
  #following: Iterator<[Row, Computed | null]> | undefined;
  #hasFirst = false;

  /** Row 0 is the first that is not before `origin`. */
  constructor(rows: OverRows, ranking: Ranking, origin: Row) {
    super([], ranking.byKeys);
    this.#rows = rows;
    this.#ranking = ranking;
    this.#origin = origin;
    this.#following = rows.entries({ probe: origin, inclusive: true })[Symbol.iterator]();
  }

  /** As it was when the row was read. */
  computedAt(index: number): Computed | null {
    return index >= 0 ? this.#computedAhead[index] : this.#computedBehind[~index];
  }

  override carryAt(index: number, call: number): Datum {
    return (this.computedAt(index) as Computed)[1][call];
  }

  protected override readThrough(index: number): boolean {
    const { ahead, behind } = this;
    while (this.#following && index >= ahead.length) {
      const next = this.#following.next();
      if (!this.#take(next.done ? undefined : next.value, ahead, this.#computedAhead)) this.#following = undefined;
    }
    while (!this.#hasFirst && -index > behind.length) {
      const entry = this.#rows.last({ probe: behind.at(-1) ?? this.#origin, inclusive: false });
      this.#hasFirst = !this.#take(entry, behind, this.#computedBehind);
    }
    return index >= 0 ? index < ahead.length : -index <= behind.length;
  }

  #take(entry: [Row, Computed | null] | undefined, keys: Row[], computed: (Computed | null)[]): boolean {
    if (!entry || this.#ranking.byPartition(this.#origin, entry[0]) !== 0) return false;
    keys.push(entry[0]);
    computed.push(entry[1]);
    return true;
  }
}
