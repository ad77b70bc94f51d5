import {
  addDecimals, divideDecimals, isSpecial, multiplyDecimals, NOT_A_NUMBER, subtractDecimals, wholeDecimal, ZERO,
} from '../types/decimal.ts';
import { addIntegers, multiplyIntegers } from '../types/integer.ts';
import { Decimal, type Integer } from '../types/value.ts';
import { decimalSquareRoot } from './decimal-powers.ts';
import type { Summation } from './function.ts';

/**
 * One part for each scale held, so that the sum's scale falls again when its last value of the largest scale leaves.
 * NaN and the infinities are counted in parts of their own, under the scales of `SPECIALS`. No part is all zeros.
 */
type DecimalSum = [scale: number, count: number, unscaled: Integer][];

const SPECIALS = [NaN, Infinity, -Infinity];

function addPart(sum: DecimalSum, scale: number, count: number, unscaled: Integer): DecimalSum {
  for (let index = 0; index < sum.length; index++) {
    const part = sum[index];
    if (part[0] !== scale) continue;
    part[1] += count;
    part[2] = addIntegers(part[2], unscaled);
    if (part[1] === 0 && part[2] === 0) sum.splice(index, 1);
    return sum;
  }
  if (count !== 0 || unscaled !== 0) sum.push([scale, count, unscaled]);
  return sum;
}

function add(sum: DecimalSum, value: Decimal, weight: number): DecimalSum {
  if (isSpecial(value)) return addPart(sum, ~SPECIALS.findIndex((special) => Object.is(special, value.unscaled)), weight, 0);
  return addPart(sum, value.scale, weight, multiplyIntegers(value.unscaled, weight));
}

function merge(sum: DecimalSum, other: DecimalSum): DecimalSum {
  for (const part of other) addPart(sum, ...part);
  return sum;
}

function total(sum: DecimalSum): Decimal {
  let result = ZERO;
  for (const [scale, , unscaled] of sum) {
    result = addDecimals(result, scale < 0 ? wholeDecimal(SPECIALS[~scale]) : new Decimal(unscaled, scale));
  }
  return result;
}

export function decimalSum(finish: (sum: Decimal, count: number) => Decimal): Summation {
  const result = (sum: DecimalSum, count: number): Decimal | null => (count === 0 ? null : finish(total(sum), count));
  return { kind: 'summation', initial: () => [], add, merge, result };
}

type Moments = [sum: DecimalSum, squares: DecimalSum];

/** Takes integers too. `lostDegrees` is 1 for a sample and 0 for a population. */
export function decimalSpread(lostDegrees: number, takesRoot: boolean): Summation {
  return {
    kind: 'summation',
    initial: (): Moments => [[], []],
    add(state: Moments, input: Decimal | Integer, weight: number): Moments {
      const value = input instanceof Decimal ? input : wholeDecimal(input);
      add(state[0], value, weight);
      if (!isSpecial(value)) add(state[1], new Decimal(multiplyIntegers(value.unscaled, value.unscaled), 2 * value.scale), weight);
      return state;
    },
    merge: (state: Moments, other: Moments): Moments => [merge(state[0], other[0]), merge(state[1], other[1])],
    result(state: Moments, count: number): Decimal | null {
      if (count <= lostDegrees) return null;
      const sum = total(state[0]);
      if (isSpecial(sum)) return NOT_A_NUMBER;
      const top = subtractDecimals(multiplyDecimals(wholeDecimal(count), total(state[1])), multiplyDecimals(sum, sum));
      if (top.unscaled <= 0) return ZERO;
      const variance = divideDecimals(top, wholeDecimal(multiplyIntegers(count, count - lostDegrees)));
      return takesRoot ? decimalSquareRoot(variance, variance.scale) : variance;
    },
  };
}
