/** Statistics of pairs (y, x), from exact sums. */
import { addProduct, emptySum, type ExactSum, fixedPointOf, FRACTION_BITS, mergeSums, nearestDouble } from './exact-sum.ts';
import { aggregate } from './define.ts';
import { finite } from './float-aggregates.ts';
import type { AggregateFunction, Summation } from './function.ts';

/** For y and then x: how many are NaN, infinite and negatively infinite. Then the sums of y, x, y², x² and xy over the rest. */
type PairState = [specials: number[], ...sums: ExactSum[]];
type Axis = 0 | 1;
const [Y, X] = [0, 1] as const;

function add(state: PairState, pair: readonly number[], weight: number): PairState {
  const [y, x] = pair.map((value, axis) => {
    if (Number.isFinite(value)) return value;
    state[0][3 * axis + (value > 0 ? 1 : value < 0 ? 2 : 0)] += weight;
    return 0;
  });
  for (const [index, [a, b]] of [[y, 1], [x, 1], [y, y], [x, x], [x, y]].entries()) addProduct(state[index + 1] as ExactSum, a, b,
    weight);
  return state;
}

function merge(state: PairState, [specials, ...sums]: PairState): PairState {
  for (const [index, count] of specials.entries()) state[0][index] += count;
  for (const [index, sum] of sums.entries()) mergeSums(state[index + 1] as ExactSum, sum);
  return state;
}

class Moments {
  readonly count: bigint;
  readonly sums: readonly bigint[];
  private readonly specials: readonly number[];

  constructor([specials, ...sums]: PairState, count: number) {
    this.count = BigInt(count);
    this.sums = sums.map(fixedPointOf);
    this.specials = specials;
  }

  /** Zero if every value on the axis is finite. */
  special(axis: Axis): number {
    const [nans, infinities, negativeInfinities] = this.specials.slice(3 * axis);
    return (nans > 0 ? NaN : 0) + (infinities > 0 ? Infinity : 0) - (negativeInfinities > 0 ? Infinity : 0);
  }

  /** n × Σ(a − ā)(b − b̄) × 2^FRACTION_BITS */
  spread(a: Axis, b: Axis): bigint {
    return this.count * this.sums[a === b ? 2 + a : 4] - ((this.sums[a] * this.sums[b]) >> FRACTION_BITS);
  }

  isConstant(axis: Axis): boolean {
    return this.special(axis) === 0 && this.spread(axis, axis) === 0n;
  }

  /** NaN unless every value on both axes is finite. */
  ratio(top: bigint, bottom: bigint, a: Axis = Y, b: Axis = X): number {
    return this.special(a) === 0 && this.special(b) === 0 ? finite(nearestDouble(top, bottom)) : NaN;
  }

  deviations(a: Axis, b: Axis, divisor: bigint = 1n): number {
    return this.ratio(this.spread(a, b), (this.count * divisor) << FRACTION_BITS, a, b);
  }

  mean(axis: Axis): number {
    return this.special(axis) === 0 ? nearestDouble(this.sums[axis], this.count << FRACTION_BITS) : this.special(axis);
  }

  determination(): number {
    return this.ratio(this.spread(X, Y) ** 2n, this.spread(X, X) * this.spread(Y, Y));
  }
}

const STATISTICS: Readonly<Record<string, (moments: Moments) => number | null>> = {
  regr_avgx: (m) => m.mean(X),
  regr_avgy: (m) => m.mean(Y),
  regr_sxx: (m) => m.deviations(X, X),
  regr_syy: (m) => m.deviations(Y, Y),
  regr_sxy: (m) => m.deviations(X, Y),
  covar_pop: (m) => m.deviations(X, Y, m.count),
  covar_samp: (m) => (m.count < 2n ? null : m.deviations(X, Y, m.count - 1n)),
  corr: (m) => (m.isConstant(X) || m.isConstant(Y) ? null : Math.sqrt(m.determination()) * (m.spread(X, Y) < 0n ? -1 : 1)),
  regr_r2: (m) => (m.isConstant(X) ? null : m.isConstant(Y) ? 1 : m.determination()),
  regr_slope: (m) => (m.isConstant(X) ? null : m.ratio(m.spread(X, Y), m.spread(X, X))),
  regr_intercept: (m) => (m.isConstant(X)
    ? null
    : m.ratio(m.sums[Y] * m.spread(X, X) - m.sums[X] * m.spread(X, Y), (m.count * m.spread(X, X)) << FRACTION_BITS)),
};

export const regressionAggregates: readonly AggregateFunction[] = Object.entries(STATISTICS).map(([name, finish]) => {
  const method: Summation = {
    kind: 'summation',
    initial: (): PairState => [[0, 0, 0, 0, 0, 0], ...Array.from({ length: 5 }, emptySum)],
    add,
    merge,
    result: (state: PairState, count) => (count === 0 ? null : finish(new Moments(state, count))),
  };
  return aggregate(name, ['float8', 'float8'], 'float8', method);
});
