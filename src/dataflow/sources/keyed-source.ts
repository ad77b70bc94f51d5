import type { Row } from '../../sql/types/value.ts';
import type { OrderedMap } from '../../storage/state/ordered-map.ts';
import type { OrderedSnapshot } from '../../storage/state/ordered-snapshot.ts';
import type { Stored } from '../../storage/state/stored.ts';
import type { Batch } from '../batch/batch.ts';
import { batchesOfChanges, batchesOfRows } from '../batch/batches-of.ts';
import type { Receiver } from '../operators/operator.ts';
import { type Pin, Source } from './source.ts';

interface SnapshotPin<V extends Stored> extends Pin {
  readonly snapshot: OrderedSnapshot<V>;
}

/** Rows that can be taken back, kept in an ordered map. It has no watermark and no order of arrival. */
export abstract class KeyedSource<V extends Stored> extends Source implements Receiver {
  protected readonly entries: OrderedMap<V>;
  readonly #width: number;

  constructor(entries: OrderedMap<V>, width: number) {
    super();
    this.entries = entries;
    this.#width = width;
  }

  /** Distinct rows. */
  get size(): number {
    return this.entries.size;
  }

  push(batch: Batch): void {
    for (const [i, row] of batch.rows().entries()) this.apply(row, batch.weight(i));
    this.announce(batch);
  }

  advance(): void {}

  pin(): SnapshotPin<V> {
    const snapshot = this.entries.snapshot();
    const rows = (key?: Row): Iterable<Batch> => this.whileAlive(batchesOfRows(this.#rowsOf(snapshot, key), this.#width));
    return {
      snapshot,
      rows,
      replay: (since) => (since ? this.whileAlive(batchesOfChanges(this.#changes(snapshot, since.snapshot), this.#width)) : rows()),
      release: snapshot.release,
    };
  }

  protected abstract apply(row: Row, weight: number): void;
  protected abstract rowOf(key: Row, value: V): Row;
  protected abstract copiesOf(value: V): number;
  protected abstract isSame(a: V, b: V): boolean;

  *#rowsOf(snapshot: OrderedSnapshot<V>, key: Row | undefined): Iterable<Row> {
    if (key) {
      const value = snapshot.get(key);
      if (value !== undefined) yield this.rowOf(key, value);
      return;
    }
    for (const [keys, values] of snapshot.leaves()) {
      for (let i = 0; i < keys.length; i++) {
        for (let copies = this.copiesOf(values[i]); copies > 0; copies--) yield this.rowOf(keys[i], values[i]);
      }
    }
  }

  *#changes(snapshot: OrderedSnapshot<V>, earlier: OrderedSnapshot<V>): Iterable<[Row, number]> {
    for (const [key, value, sign] of snapshot.changesSince(earlier, (a, b) => this.isSame(a, b))) {
      yield [this.rowOf(key, value), sign * this.copiesOf(value)];
    }
  }
}
