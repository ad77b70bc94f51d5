export interface Derived {
  readonly bytes: number;
}

/** What one reader has derived from its state, by number. An item may be gone whenever it is asked for. */
export class Shelf<Item extends Derived> {
  readonly #cache: DerivedCache;
  readonly #items = new Map<number, Item>();

  constructor(cache: DerivedCache) {
    this.#cache = cache;
  }

  get(id: number): Item | undefined {
    return this.#items.get(id);
  }

  /** Derives an item and keeps it, unless there is no room: then `derive` is not called. */
  add(id: number, derive: () => Item): Item | undefined {
    if (!this.#cache.makeRoomFor(this)) return undefined;
    const derived = derive();
    this.delete(id);
    this.#items.set(id, derived);
    this.#cache.account(derived.bytes);
    // One item may be larger than all the room that was left, but not by much.
    if (this.#cache.isOverfull) this.delete(id);
    return derived;
  }

  delete(id: number): void {
    const held = this.#items.get(id);
    if (!held) return;
    this.#items.delete(id);
    this.#cache.account(-held.bytes);
  }

  /** Deletes items, the oldest first, for as long as `isNeeded`. */
  shed(isNeeded: () => boolean): void {
    for (const id of this.#items.keys()) {
      if (!isNeeded()) return;
      this.delete(id);
    }
  }

  clear(): void {
    this.shed(() => true);
    this.#cache.forget(this);
  }
}

/**
 * The share of the memory budget for what can be made again from state, and so is dropped rather than written.
 * A shelf takes room only from others, so a scan that is too large for the share still finds its first part there.
 */
export class DerivedCache {
  readonly #limit: number;
  readonly #host: { usedBytes: number };
  /** The one that last wanted room is last. */
  readonly #shelves = new Set<Shelf<Derived>>();
  #bytes = 0;

  constructor(limit: number, host: { usedBytes: number }) {
    this.#limit = limit;
    this.#host = host;
  }

  get isOverfull(): boolean {
    return this.#bytes > 1.5 * this.#limit;
  }

  makeRoomFor(shelf: Shelf<Derived>): boolean {
    const isFull = (): boolean => this.#bytes >= this.#limit;
    this.#shelves.delete(shelf);
    if (isFull()) for (const other of this.#shelves) other.shed(isFull);
    this.#shelves.add(shelf);
    return !isFull();
  }

  account(bytes: number): void {
    this.#bytes += bytes;
    this.#host.usedBytes += bytes;
  }

  forget(shelf: Shelf<Derived>): void {
    this.#shelves.delete(shelf);
  }
}
