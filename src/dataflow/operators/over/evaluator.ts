import type { Expression } from '../../../sql/plan/expression.ts';
import type { Datum, Value } from '../../../sql/types/value.ts';
import type { Partition } from './partition.ts';

/**
 * Computes one call for neighbouring rows of a partition, which are asked for in order.
 * A row's reach back holds for all later rows too, and its reach ahead for all earlier ones, so the two tell a continuous
 * job which stretch a change touches.
 */
export interface Evaluator {
  valueAt(index: number): Value;
  /** The value and the carry depend on no row, nor its carry, before this one. */
  reachBack(index: number): number;
  /** Nor, the current row aside, on any row after this one. */
  reachAhead(index: number): number;
  /** What sums up the rows through this one, for later rows to go on from. Nothing changes it afterwards. */
  carryAt?(index: number): Datum;
}

export type WindowFunction = (partition: Partition) => Evaluator;

/** Gives the place that an expression's value has in the rows of a partition. */
export type Place = (expression: Expression) => number;

export const WHOLE_PARTITION = { reachBack: (): number => -Infinity, reachAhead: (): number => Infinity };

/** Sums up rows from the first on. */
export interface Fold<State extends Datum> {
  initial(): State;
  /** May change `state` in place. */
  add(state: State, index: number): State;
  copy(state: State): State;
}

/** A fold over all the rows before a point that mostly moves forward. */
export class Running<State extends Datum> {
  readonly #partition: Partition;
  readonly #fold: Fold<State>;
  readonly #call: number | undefined;
  #end = Infinity;
  #state!: State;

  /** It goes on from the carries of `call`, or without one begins at the first row. */
  constructor(partition: Partition, fold: Fold<State>, call: number | undefined) {
    this.#partition = partition;
    this.#fold = fold;
    this.#call = call;
  }

  /** The result is good until the next call. */
  before(end: number): State {
    if (end < this.#end) this.#restart(end);
    while (this.#end < end) this.#state = this.#fold.add(this.#state, this.#end++);
    return this.#state;
  }

  #restart(end: number): void {
    const partition = this.#partition;
    const call = this.#call;
    this.#end = call === undefined ? partition.start : Math.min(end, 0);
    const isCarried = call !== undefined && partition.has(this.#end - 1);
    this.#state = isCarried ? this.#fold.copy(partition.carryAt(this.#end - 1, call) as State) : this.#fold.initial();
  }
}
