/** PostgreSQL's rules for choosing among overloads. */
import type { TypeName } from '../types/type.ts';
import { categoryOf, coerces, PREFERRED } from './common-type.ts';
import { instantiate, type Named, type Overload, parameterAt } from './polymorphism.ts';

interface Candidate {
  readonly parameters: readonly string[];
}

const categoryOfParameter = (parameter: string): string => (parameter.startsWith('any') ? 'any' : categoryOf(parameter as TypeName));

/** The function that a call with these types would be, if the overload takes them. */
export function applied<Instance extends Named>(overload: Overload<Instance>, types: readonly TypeName[]): Instance | undefined {
  const { length } = overload.parameters;
  if (overload.variadic ? types.length < length : types.length !== length) return undefined;
  const instance = 'build' in overload ? instantiate(overload, types) : overload;
  const fits = instance && types.every((type, index) => {
    const parameter = parameterAt(instance, index);
    return parameter === 'any' || coerces(type, parameter);
  });
  return fits ? instance : undefined;
}

function keepBest<Kept extends Candidate>(
  candidates: Kept[], types: readonly TypeName[], scores: (type: TypeName, parameter: string) => boolean,
): Kept[] {
  const totals = candidates.map((candidate) => types.filter((type, index) => scores(type, parameterAt(candidate, index))).length);
  const best = Math.max(...totals);
  return candidates.filter((_, index) => totals[index] === best);
}

/** An unknown argument is a string if any candidate takes one there, or else of the one category that they all take. */
function settleUnknowns<Kept extends Candidate>(candidates: Kept[], types: readonly TypeName[]): Kept[] {
  let kept = candidates;
  for (const [index, type] of types.entries()) {
    if (type !== 'unknown') continue;
    const offered = candidates.map((candidate) => parameterAt(candidate, index));
    const categories = new Set(offered.map(categoryOfParameter));
    if (categories.size > 1 && !categories.has('string')) return candidates;
    const suitable = offered.filter((parameter) => categories.size === 1 || categoryOfParameter(parameter) === 'string');
    const preferred = suitable.filter((parameter) => PREFERRED.has(parameter));
    kept = kept.filter((candidate) => (preferred.length > 0 ? preferred : suitable).includes(parameterAt(candidate, index)));
  }
  return kept.length > 0 ? kept : candidates;
}

/** The best matches: none if nothing fits, and several if the call is ambiguous. */
export function bestOverloads<Instance extends Named>(all: readonly Overload<Instance>[], types: readonly TypeName[]): Instance[] {
  let candidates = all.filter((candidate) => applied(candidate, types));
  candidates = keepBest(candidates, types, (type, parameter) => type === parameter);
  candidates = keepBest(candidates, types, (type, parameter) =>
    type === parameter || (PREFERRED.has(parameter) && categoryOfParameter(parameter) === categoryOf(type)));
  candidates = settleUnknowns(candidates, types);
  const known = [...new Set(types.filter((type) => type !== 'unknown'))];
  if (candidates.length > 1 && known.length === 1) {
    const uniform = candidates.filter((candidate) => applied(candidate, types.map(() => known[0])));
    if (uniform.length === 1) candidates = uniform;
  }
  return candidates.flatMap((candidate) => applied(candidate, types) ?? []);
}
