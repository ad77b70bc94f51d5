import { compareExactly, compareValues } from '../../../sql/types/compare.ts';
import type { Row } from '../../../sql/types/value.ts';
import type { OrderedMap } from '../../../storage/state/ordered-map.ts';
import { type KeyOrder, OrderedReader, type Page, type PageId, ROOT } from '../../../storage/state/ordered-reader.ts';
import type { ValueState } from '../../../storage/state/state-space.ts';
import type { OperatorContext } from '../operator.ts';

/** What tells the rows of one key apart: their values, the order they came in, or nothing, if only their number matters. */
export type Identity = 'values' | 'arrival' | 'none';

/** Some entries of one key. If there are more, `next` is where they begin. */
export interface Stretch {
  readonly entries: readonly Row[];
  readonly copies: readonly number[];
  readonly next: Row | undefined;
}

const SLOTS_PER_SIDE = 3;
const NOTHING: Stretch = { entries: [], copies: [], next: undefined };

function entryOrder(keyCount: number): KeyOrder {
  return (probe, entry) => {
    for (let i = 0; i < probe.length; i++) {
      const order = i < keyCount ? compareValues(probe[i], entry[i]) : compareExactly(probe[i], entry[i]);
      if (order !== 0) return order;
    }
    return 0;
  };
}

/**
 * The rows of one input of a continuous join, as entries (key, row) → copies in a sorted map.
 * So a change touches one page however many rows share its key, and the rows of a key lie together.
 */
export class JoinSide extends OrderedReader<number> {
  /** Where the row begins in an entry. */
  readonly rowStart: number;
  readonly #identity: Identity;
  readonly #entries: OrderedMap<number>;
  /** Entry → rows of the other side that it matches, if any. Kept only where a condition makes that differ within a key. */
  readonly #matches: OrderedMap<number>;
  readonly #arrivals: ValueState<number>;

  constructor(state: OperatorContext['state'], side: number, keyCount: number, identity: Identity) {
    super(entryOrder(keyCount));
    this.rowStart = keyCount + Number(identity === 'arrival');
    this.#identity = identity;
    this.#entries = state.orderedMap(side * SLOTS_PER_SIDE, this.compare);
    this.#matches = state.orderedMap(side * SLOTS_PER_SIDE + 1, this.compare);
    this.#arrivals = state.value<number>(side * SLOTS_PER_SIDE + 2, 0);
  }

  page(id: PageId): Page<number> | undefined {
    return this.#entries.page(id);
  }

  hasKey(key: Row): boolean {
    const found = this.first({ probe: key, inclusive: true });
    return found !== undefined && this.compare(key, found[0]) === 0;
  }

  /** Returns the row's entry, unless its last copy has gone. */
  add(key: Row, row: Row, weight: number): Row | undefined {
    if (this.#identity === 'arrival') {
      this.#arrivals.set(this.#arrivals.get() + 1);
      const entry = [...key, this.#arrivals.get(), ...row];
      this.#entries.set(entry, weight);
      return entry;
    }
    const entry = this.#identity === 'none' ? key : [...key, ...row];
    const copies = (this.#entries.get(entry) ?? 0) + weight;
    if (copies < 0) throw new Error('a row was taken back that the join does not hold');
    if (copies > 0) {
      this.#entries.set(entry, copies);
      return entry;
    }
    this.#entries.delete(entry);
    this.#matches.delete(entry);
    return undefined;
  }

  setMatches(entry: Row, matches: number): void {
    if (matches === 0) this.#matches.delete(entry);
    else this.#matches.set(entry, matches);
  }

  /** Returns whether the entry gained its first match or lost its last. */
  addMatches(entry: Row, weight: number): boolean {
    const before = this.#matches.get(entry) ?? 0;
    this.setMatches(entry, before + weight);
    return before === 0 || before + weight === 0;
  }

  /** The entries of `key` on one page: the first, or the one that an earlier stretch named. They are copies. */
  stretchOf(key: Row, from?: Row): Stretch {
    let page = this.page(ROOT);
    let following: Row | undefined;
    while (page && !page[0]) {
      const child = this.rank(page[1], from ?? key, from !== undefined);
      following = page[1][child] ?? following;
      page = this.page(page[2][child]);
    }
    if (!page) return NOTHING;
    const [, entries, copies] = page;
    const start = this.rank(entries, from ?? key, false);
    let end = start;
    while (end < entries.length && this.compare(key, entries[end]) === 0) end++;
    const next = end === entries.length && following && this.compare(key, following) === 0 ? following : undefined;
    return start === end && !next ? NOTHING : { entries: entries.slice(start, end), copies: copies.slice(start, end), next };
  }
}
