import type { Value } from '../../../sql/types/value.ts';
import { emptyGroup, type Group, type Measure } from './group.ts';

/** A Map would turn −0 into 0. */
const NEGATIVE_ZERO = Symbol('-0');

/** The sum of some rows of one group, held in memory until it is folded into state. Its counts may be negative. */
export class Partial {
  readonly group: Group;
  /** For each bagged measure, its values' weights. Objects that are equal may appear apart. */
  #bagged: Map<Value | symbol, number>[] | undefined;

  constructor(measures: readonly Measure[]) {
    this.group = emptyGroup(measures);
  }

  addToBag(measure: number, value: Value, weight: number): void {
    const weights = ((this.#bagged ??= [])[measure] ??= new Map());
    const key = Object.is(value, -0) ? NEGATIVE_ZERO : value;
    weights.set(key, (weights.get(key) ?? 0) + weight);
  }

  forEachBagged(measure: number, visit: (value: Value, weight: number) => void): void {
    this.#bagged?.[measure]?.forEach((weight, value) => {
      if (weight !== 0) visit(typeof value === 'symbol' ? -0 : value, weight);
    });
  }
}
