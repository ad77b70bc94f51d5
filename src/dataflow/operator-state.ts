import type { Row } from '../sql/types/value.ts';
import type { KeyedState, MapState } from '../storage/state/keyed-state.ts';
import type { OrderedMap } from '../storage/state/ordered-map.ts';
import type { StateSpace, ValueState } from '../storage/state/state-space.ts';
import { heapBytes, type Stored } from '../storage/state/stored.ts';
import type { OperatorContext, StateSize } from './operators/operator.ts';

type Handles = OperatorContext['state'];

/** One operator's slots in its job's state. */
export class OperatorState implements Handles {
  readonly #space: StateSpace;
  readonly #base: number;
  readonly #opened: { readonly cache: KeyedState<Stored>; readonly counted: { readonly size: number } }[] = [];

  constructor(space: StateSpace, base: number) {
    this.#space = space;
    this.#base = base;
  }

  map<V extends Stored>(slot: number): MapState<V> {
    const map = this.#space.map<V>(this.#base + slot);
    this.#note();
    return map;
  }

  orderedMap<V extends Stored>(slot: number, compare?: (probe: Row, key: Row) => number): OrderedMap<V> {
    const map = this.#space.orderedMap<V>(this.#base + slot, compare);
    this.#note(map);
    return map;
  }

  value<V extends Stored>(slot: number, initial: V): ValueState<V> {
    return this.#space.value(this.#base + slot, initial);
  }

  /** Walks all that is cached. The bytes are those in memory. */
  measure(): StateSize {
    let [entries, bytes] = [0, 0];
    for (const { cache, counted } of this.#opened) {
      entries += counted.size;
      cache.entries.walk(0, ({ key, value }) => void (bytes += heapBytes(key) + heapBytes(value ?? null)), () => true);
    }
    return { entries, bytes };
  }

  #note(ordered?: { readonly size: number }): void {
    const cache = this.#space.handles.at(-1) as KeyedState<Stored>;
    this.#opened.push({ cache, counted: ordered ?? cache.entries });
  }
}
