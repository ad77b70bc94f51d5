import { SqlError, SqlState } from '../../../sql/errors.ts';
import type { Expression } from '../../../sql/plan/expression.ts';
import { groupEdge } from './edges.ts';
import { type Evaluator, type Fold, type Place, Running, WHOLE_PARTITION, type WindowFunction } from './evaluator.ts';
import type { Partition } from './partition.ts';

/** A function whose value, and whose carry, is a fold through the current row. */
function counting<State extends number | number[]>(
  partition: Partition, call: number, fold: Fold<State>, valueOf: (state: State) => number,
): Evaluator {
  const running = new Running(partition, fold, call);
  return {
    valueAt: (index) => valueOf(running.before(index + 1)),
    carryAt: (index) => running.before(index + 1),
    reachBack: (index) => index - 1,
    reachAhead: () => -Infinity,
  };
}

const itself = <T>(value: T): T => value;

export function rowNumber(call: number): WindowFunction {
  const fold: Fold<number> = { initial: () => 0, add: (count) => count + 1, copy: itself };
  return (partition) => counting(partition, call, fold, itself);
}

export function denseRank(call: number): WindowFunction {
  return (partition) => counting<number>(partition, call, {
    initial: () => 0,
    add: (groups, index) => (partition.followsPeer(index) ? groups : groups + 1),
    copy: itself,
  }, itself);
}

export function rank(call: number): WindowFunction {
  return (partition) => counting<[rows: number, rank: number]>(partition, call, {
    initial: () => [0, 0],
    add: (state, index) => [state[0] + 1, partition.followsPeer(index) ? state[1] : state[0] + 1],
    copy: itself,
  }, (state) => state[1]);
}

export const percentRank: WindowFunction = (partition) => {
  const { start, end } = partition;
  const firstPeer = groupEdge(partition, 0);
  return { ...WHOLE_PARTITION, valueAt: (index) => (firstPeer(index) - start) / Math.max(1, end - start - 1) };
};

export const cumulativeDistribution: WindowFunction = (partition) => {
  const { start, end } = partition;
  const afterPeers = groupEdge(partition, 1);
  return { ...WHOLE_PARTITION, valueAt: (index) => (afterPeers(index) - start) / (end - start) };
};

/** As in PostgreSQL, the first row whose argument is not NULL decides, and the buckets begin with it. */
export function ntile([count]: readonly Expression[], place: Place): WindowFunction {
  const column = place(count);
  return (partition) => {
    const { start, end } = partition;
    let first = start;
    while (first < end && partition.at(first)[column] === null) first++;
    const buckets = first < end ? Number(partition.at(first)[column]) : 1;
    const size = Math.floor((end - start) / buckets);
    const larger = (end - start) % buckets;
    const valueAt = (index: number): number | null => {
      if (index < first) return null;
      if (buckets <= 0) throw new SqlError(SqlState.InvalidArgumentForNtileFunction, 'argument of ntile must be greater than zero');
      const before = index - first;
      return 1 + Math.floor(before < larger * (size + 1) ? before / (size + 1) : (before - larger) / size);
    };
    return { ...WHOLE_PARTITION, valueAt };
  };
}
