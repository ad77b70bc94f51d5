import type { Extreme, Summation } from '../../../sql/functions/function.ts';
import { compareExactly } from '../../../sql/types/compare.ts';
import type { Datum, Row, Value } from '../../../sql/types/value.ts';
import type { Fold } from './evaluator.ts';

/** How many values a stretch of rows has, and their aggregate's state. */
export type Tally = [count: number, state: Datum];

/** What a row gives an aggregate, or NULL if it is left out. */
export type Argument = (index: number) => Value | Row;

/** Tallies the rows from `start` to `end`, cheaply while both move forward. The result is good until the next call. */
export type Slider = (start: number, end: number) => Tally;

export interface Tallier extends Fold<Tally> {
  /** Changes `tally` in place. */
  merge(tally: Tally, other: Tally): Tally;
  result(tally: Tally): Value;
  slider(): Slider;
}

/** Slides by adding the rows that enter and taking back those that leave. */
export function summing(method: Summation, argumentAt: Argument): Tallier {
  const initial = (): Tally => [0, method.initial()];
  const add = (tally: Tally, index: number, weight = 1): Tally => {
    const value = argumentAt(index);
    if (value === null) return tally;
    tally[0] += weight;
    tally[1] = method.add(tally[1] as never, value as never, weight);
    return tally;
  };
  const merge = (tally: Tally, other: Tally): Tally => {
    tally[0] += other[0];
    tally[1] = method.merge(tally[1] as never, other[1] as never);
    return tally;
  };
  const slider = (): Slider => {
    let [tally, from, to] = [initial(), -Infinity, -Infinity];
    return (start, end) => {
      if (start >= to || start < from || end < to) [tally, from, to] = [initial(), start, start];
      while (to < end) add(tally, to++);
      while (from < start) add(tally, from++, -1);
      return tally;
    };
  };
  const result = (tally: Tally): Value => method.result(tally[1] as never, tally[0]);
  return { initial, add, merge, slider, result, copy: (tally) => merge(initial(), tally) };
}

/** Slides with a queue of the rows that no later row beats. It keeps no count, so that its carry changes only with the extreme. */
export function picking({ kind }: Extreme, argumentAt: Argument): Tallier {
  const sign = kind === 'least' ? -1 : 1;
  const beats = (value: Value, other: Datum): boolean =>
    value !== null && (other === null || sign * compareExactly(value, other as Value) > 0);
  const offer = (tally: Tally, value: Value): Tally => {
    if (beats(value, tally[1])) tally[1] = value;
    return tally;
  };
  const slider = (): Slider => {
    const queue: number[] = [];
    let [first, from, to] = [0, -Infinity, -Infinity];
    return (start, end) => {
      if (start >= to || start < from || end < to) [queue.length, first, to] = [0, 0, start];
      for (from = start; to < end; to++) {
        const value = argumentAt(to) as Value;
        if (value === null) continue;
        while (queue.length > first && beats(value, argumentAt(queue[queue.length - 1]) as Value)) queue.pop();
        queue.push(to);
      }
      while (first < queue.length && queue[first] < start) first++;
      return [0, first < queue.length ? (argumentAt(queue[first]) as Value) : null];
    };
  };
  return {
    initial: () => [0, null],
    add: (tally, index) => offer(tally, argumentAt(index) as Value),
    merge: (tally, other) => offer(tally, other[1] as Value),
    copy: (tally) => [0, tally[1]],
    result: (tally) => tally[1] as Value,
    slider,
  };
}
