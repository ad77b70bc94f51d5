/** The domains that the float and NUMERIC functions share. Each check needs only signs. */
import { SqlError, SqlState } from '../errors.ts';

export function checkSquareRoot(value: number): void {
  if (value < 0) throw new SqlError(SqlState.InvalidArgumentForPowerFunction, 'cannot take square root of a negative number');
}

export function checkLogarithm(value: number): void {
  if (!(value <= 0)) return;
  throw new SqlError(SqlState.InvalidArgumentForLogarithm, `cannot take logarithm of ${value < 0 ? 'a negative number' : 'zero'}`);
}

export function checkPower(base: number, exponent: number, isFractional: boolean): void {
  const code = SqlState.InvalidArgumentForPowerFunction;
  if (base === 0 && exponent < 0) throw new SqlError(code, 'zero raised to a negative power is undefined');
  if (base < 0 && isFractional) throw new SqlError(code, 'a negative number raised to a non-integer power yields a complex result');
}

export function checkBuckets(operand: number, low: number, high: number, count: number, isEmpty: boolean): void {
  const refuse = (message: string): SqlError => new SqlError(SqlState.InvalidArgumentForWidthBucketFunction, message);
  if (count <= 0) throw refuse('count must be greater than zero');
  if ([operand, low, high].some(Number.isNaN)) throw refuse('operand, lower bound, and upper bound cannot be NaN');
  if (!Number.isFinite(low) || !Number.isFinite(high)) throw refuse('lower and upper bounds must be finite');
  if (isEmpty) throw refuse('lower bound cannot equal upper bound');
}
