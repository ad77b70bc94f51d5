import { compareRowsExactly } from '../../../sql/types/compare.ts';
import type { Value } from '../../../sql/types/value.ts';
import type { OrderedMap } from '../../../storage/state/ordered-map.ts';
import type { ValueState } from '../../../storage/state/state-space.ts';
import type { OperatorContext } from '../operator.ts';
import { BAG, type Group, type Measure } from './group.ts';

/** Operators that aggregate keep their own state in the slots below this. */
const FIRST_SLOT = 8;

/**
 * The values behind DISTINCT and retractable MIN and MAX: (group, measure, value) → copies.
 * They live outside their group, so one change to a huge group costs a lookup and rewrites one page.
 */
export class Bags {
  /** Equal values are one; the stored key is the spelling that came first. */
  readonly #distinct: OrderedMap<number>;
  readonly #extremes: OrderedMap<number>;
  readonly #lastId: ValueState<number>;

  constructor(state: OperatorContext['state']) {
    this.#distinct = state.orderedMap(FIRST_SLOT);
    this.#extremes = state.orderedMap(FIRST_SLOT + 1, compareRowsExactly);
    this.#lastId = state.value<number>(FIRST_SLOT + 2, 0);
  }

  /** Also brings the measure's count and state in `group` up to date. */
  add(group: Group, measure: Measure, value: Value, weight: number): void {
    if (group[BAG] === 0) this.#lastId.set((group[BAG] = this.#lastId.get() + 1));
    const { method, count, state } = measure;
    const bag = this.#bagOf(measure);
    const prefix = [group[BAG] as number, state];
    const key = [prefix[0], state, value];
    const found = bag.first({ probe: key, inclusive: true });
    const [spelt, before] = found && bag.compare(key, found[0]) === 0 ? found : [key, 0];
    if (before + weight === 0) bag.delete(key);
    else bag.set(key, before + weight);
    const presence = Number(before + weight > 0) - Number(before > 0);
    if (presence === 0) return;
    (group[count] as number) += presence;
    if (method.kind === 'summation') {
      group[state] = method.add(group[state] as never, spelt[2] as never, presence);
    } else {
      const from = { probe: prefix, inclusive: true };
      group[state] = group[count] === 0 ? null : ((method.kind === 'least' ? bag.first(from) : bag.last(from))?.[0][2] ?? null);
    }
  }

  /** Empties a group's bag, showing each value to `visit`. */
  clear(group: Group, measure: Measure, visit?: (value: Value, copies: number) => void): void {
    if (group[BAG] === 0) return;
    const bag = this.#bagOf(measure);
    const from = { probe: [group[BAG] as number, measure.state], inclusive: true };
    for (let entry = bag.first(from); entry && bag.compare(from.probe, entry[0]) === 0; entry = bag.first(from)) {
      bag.delete(entry[0]);
      visit?.(entry[0][2], entry[1]);
    }
  }

  #bagOf({ method }: Measure): OrderedMap<number> {
    return method.kind === 'summation' ? this.#distinct : this.#extremes;
  }
}
