/** Functions that are made of another: by naming its arguments, or by applying it to each element of an array. */
import type { SqlArray } from '../types/composite.ts';
import type { EvalContext, TypeName } from '../types/type.ts';
import type { Value } from '../types/value.ts';
import { madeId } from './directory.ts';
import type { ScalarFunction } from './function.ts';

type Untyped = (...args: (Value | EvalContext)[]) => Value;

/** `fn` with its parameters in the order of a call, or undefined if `names` do not fit it. Positional arguments have no name. */
export function withNamedArguments(fn: ScalarFunction, names: readonly (string | null)[]): ScalarFunction | undefined {
  const { parameters, parameterNames = [], defaults = [] } = fn;
  if (parameterNames.length !== parameters.length) return undefined;
  const places = names.map((name, index) => (name === null ? index : parameterNames.indexOf(name)));
  const sources = parameters.map((_, place) => places.indexOf(place));
  const required = parameters.length - defaults.length;
  if (sources.filter((source) => source >= 0).length !== names.length || sources.slice(0, required).includes(-1)) return undefined;
  const skipped = fn.reads ? 1 : 0;
  return {
    ...fn,
    id: madeId('named', fn.id, names),
    parameters: places.map((place) => parameters[place]),
    evaluate: (...args: Value[]) => (fn.evaluate as Untyped)(
      ...args.slice(0, skipped), ...sources.map((source, place) =>
        (source < 0 ? defaults[place - required] : args[skipped + source])),
    ),
  };
}

export const COMPARISONS: ReadonlyMap<string, (order: number) => boolean> = new Map([
  ['=', (order: number) => order === 0],
  ['<>', (order: number) => order !== 0],
  ['<', (order: number) => order < 0],
  ['<=', (order: number) => order <= 0],
  ['>', (order: number) => order > 0],
  ['>=', (order: number) => order >= 0],
]);

/** `left test ANY (array)` or `ALL`, in three-valued logic. */
export function quantified(
  quantifier: 'any' | 'all', test: Pick<ScalarFunction, 'name' | 'evaluate' | 'cannotFail'>, left: TypeName, array: TypeName,
): ScalarFunction {
  const decisive = quantifier === 'any';
  const holds = test.evaluate as Untyped;
  return {
    id: madeId('quantified', quantifier, test.name, left, array),
    name: `${test.name} ${quantifier.toUpperCase()}`,
    parameters: [left, array],
    returns: 'bool',
    acceptsNull: true,
    cannotFail: test.cannotFail,
    evaluate: (value: Value, list: SqlArray | null): Value => {
      if (list === null) return null;
      let result: Value = !decisive;
      for (const item of list.items) {
        const outcome = value === null || item === null ? null : holds(value, item);
        if (outcome === decisive) return decisive;
        if (outcome === null) result = null;
      }
      return result;
    },
  };
}
