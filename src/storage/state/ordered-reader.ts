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
    return this.entry(key)?.[1];
  }

  /** With the key as it is stored. */
  entry(key: Row): [key: Row, value: V] | undefined {
    let page = this.page(ROOT);
    while (page && !page[0]) page = this.page(page[2][this.rank(page[1], key, true)]);
    if (!page) return undefined;
    const at = this.rank(page[1], key, true) - 1;
    return at >= 0 && this.compare(key, page[1][at]) === 0 ? [page[1][at], page[2][at]] : undefined;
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
  leaves(from?: Bound, backward = false): Iterable<[keys: readonly Row[], values: readonly V[]]> {
    return this.#leavesUnder(ROOT, from, backward);
  }

  /** The branches just above the leaves, in order: none if the root is a leaf. Only the first leaf is read. */
  twigs(): PageId[] {
    let twigs: PageId[] = [];
    for (let page = this.page(ROOT); page && !page[0]; page = this.page(page[2][0])) {
      twigs = twigs.length === 0 ? [ROOT] : twigs.flatMap((id) => (this.page(id) as Branch)[2]);
    }
    return twigs;
  }

  keysUnder(twig: PageId): Row[] {
    const keys: Row[] = [];
    for (const [some] of this.#leavesUnder(twig, undefined, false)) keys.push(...some);
    return keys;
  }

  *entries(from?: Bound, backward = false): Iterable<[key: Row, value: V]> {
    for (const [keys, values] of this.leaves(from, backward)) for (let i = 0; i < keys.length; i++) yield [keys[i], values[i]];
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

  *#leavesUnder(id: PageId, from: Bound | undefined, backward: boolean): Iterable<[readonly Row[], readonly V[]]> {
    const page = this.page(id);
    if (!page) return;
    const at = from ? this.rank(page[1], from.probe, from.inclusive === backward) : backward ? page[1].length : 0;
    // Copies, since a snapshot shares its pages with the live map until they change.
    const rest = <T>(items: readonly T[], end: number): T[] => (backward ? items.slice(0, end).toReversed() : items.slice(at));
    if (page[0]) yield [rest(page[1], at), rest(page[2], at)];
    else for (const [i, child] of rest(page[2], at + 1).entries()) yield* this.#leavesUnder(child, i === 0 ? from : undefined, backward);
  }
}
