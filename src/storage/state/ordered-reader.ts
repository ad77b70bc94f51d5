import type { Row } from '../../sql/types/value.ts';
import type { Stored } from './stored.ts';

export type PageId = number;
export type Leaf<V> = [isLeaf: true, keys: Row[], values: V[]];
/** `keys[i]` is above every key under `children[i]`, and at or below every key under `children[i + 1]`. */
export type Branch = [isLeaf: false, keys: Row[], children: PageId[]];
export type Page<V> = Leaf<V> | Branch;

export const ROOT: PageId = 1;

/** Where a scan begins. `probe` may be only the first few values of a key, and then stands for all keys that begin so. */
export interface Bound {
  readonly probe: Row;
  readonly inclusive: boolean;
}

export type KeyOrder = (probe: Row, key: Row) => number;

/** Reads a B+tree whose pages come from somewhere: the live state, or a snapshot. */
export abstract class OrderedReader<V extends Stored> {
  readonly compare: KeyOrder;

  constructor(compare: KeyOrder) {
    this.compare = compare;
  }

  /** Only the root of an empty tree is ever missing. */
  abstract page(id: PageId): Page<V> | undefined;

  get(key: Row): V | undefined {
    let page = this.page(ROOT);
    while (page && !page[0]) page = this.page(page[2][this.rank(page[1], key, true)]);
    if (!page) return undefined;
    const at = this.rank(page[1], key, true) - 1;
    return at >= 0 && this.compare(key, page[1][at]) === 0 ? page[2][at] : undefined;
  }

  /** The least entry, or the least from `from` on. */
  first(from?: Bound): [key: Row, value: V] | undefined {
    return this.#seek(ROOT, from, 1);
  }

  /** The greatest entry, or the greatest up to `from`. */
  last(from?: Bound): [key: Row, value: V] | undefined {
    return this.#seek(ROOT, from, -1);
  }

  /** Entries in order, a page at a time. A live map must not change meanwhile. */
  leaves(from?: Bound): Iterable<[keys: readonly Row[], values: readonly V[]]> {
    return this.#leavesUnder(ROOT, from);
  }

  *entries(from?: Bound): Iterable<[key: Row, value: V]> {
    for (const [keys, values] of this.leaves(from)) for (let i = 0; i < keys.length; i++) yield [keys[i], values[i]];
  }

  /** How many of `keys` are below the probe, or with `orEqual`, not above it. */
  protected rank(keys: readonly Row[], probe: Row, orEqual: boolean): number {
    let low = 0;
    for (let high = keys.length; low < high; ) {
      const middle = (low + high) >>> 1;
      const order = this.compare(probe, keys[middle]);
      if (order > 0 || (orEqual && order === 0)) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  #seek(id: PageId, from: Bound | undefined, direction: 1 | -1): [Row, V] | undefined {
    const page = this.page(id);
    if (!page) return undefined;
    const keys = page[1];
    const forward = direction === 1;
    let at = from ? this.rank(keys, from.probe, from.inclusive !== forward) : forward ? 0 : keys.length;
    if (page[0]) {
      if (!forward) at--;
      return at >= 0 && at < keys.length ? [keys[at], page[2][at]] : undefined;
    }
    for (; at >= 0 && at <= keys.length; at += direction) {
      const found = this.#seek(page[2][at], from, direction);
      if (found) return found;
    }
    return undefined;
  }

  *#leavesUnder(id: PageId, from: Bound | undefined): Iterable<[readonly Row[], readonly V[]]> {
    const page = this.page(id);
    if (!page) return;
    const start = from ? this.rank(page[1], from.probe, !from.inclusive) : 0;
    // Copies, since a snapshot shares its pages with the live map until they change.
    if (page[0]) yield [page[1].slice(start), page[2].slice(start)];
    else for (const [i, child] of page[2].slice(start).entries()) yield* this.#leavesUnder(child, i === 0 ? from : undefined);
  }
}
