import type { EvalContext, TypeName } from '../types/type.ts';
import type { Value } from '../types/value.ts';
import { CLOCKLESS_UTC, isZoned } from './casts.ts';
import type { ScalarFunction } from './function.ts';

/** For a function that prints values of these types: it reads the time zone only if one of them needs it. */
export function printing(
  types: readonly TypeName[], evaluate: (context: EvalContext, ...args: never[]) => Value,
): Pick<ScalarFunction, 'reads' | 'evaluate'> {
  return types.some(isZoned) ? { reads: 'timeZone', evaluate } : { evaluate: (...args) => evaluate(CLOCKLESS_UTC, ...args) };
}
