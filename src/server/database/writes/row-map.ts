import { compareRows } from '../../../sql/types/compare.ts';
import { hashRow } from '../../../sql/types/hash.ts';
import type { Row } from '../../../sql/types/value.ts';
import { HashTable } from '../../../storage/state/hash-table.ts';

interface Item<V> {
  readonly key: Row;
  readonly hash: number;
  next: Item<V> | undefined;
  readonly value: V;
}

/** A map in memory, from keys that are equal as in GROUP BY. */
export class RowMap<V> {
  /** In the order they came. */
  readonly items: Pick<Item<V>, 'key' | 'value'>[] = [];
  readonly #table = new HashTable<Item<V>>(compareRows);

  get(key: Row): V | undefined {
    return this.#table.find(key, hashRow(key))?.value;
  }

  /** Returns false, and changes nothing, if the key is there already. */
  add(key: Row, value: V): boolean {
    const hash = hashRow(key);
    if (this.#table.find(key, hash)) return false;
    const item = { key, hash, next: undefined, value };
    this.#table.add(item);
    this.items.push(item);
    return true;
  }
}
