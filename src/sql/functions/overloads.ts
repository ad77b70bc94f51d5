/** PostgreSQL's rules for choosing among overloads, and for finding one type for several. */
import { definitionOf } from '../types/catalog.ts';
import type { TypeName } from '../types/type.ts';
import { findCast } from './casts.ts';
import type { Signature } from './function.ts';

type Parameter = TypeName | 'any';

const PREFERRED = new Set<Parameter>(['bool', 'float8', 'text', 'timestamptz', 'interval']);

const categoryOf = (type: Parameter): string => (type === 'any' ? type : definitionOf({ name: type }).category);
const coerces = (from: TypeName, to: Parameter): boolean => to === 'any' || findCast(from, to)?.context === 'implicit';
const parameterAt = ({ parameters }: Signature, index: number): Parameter => parameters[Math.min(index, parameters.length - 1)];

function accepts(candidate: Signature, types: readonly TypeName[]): boolean {
  const { length } = candidate.parameters;
  const fits = candidate.variadic ? types.length >= length : types.length === length;
  return fits && types.every((type, index) => coerces(type, parameterAt(candidate, index)));
}

function keepBest<Candidate extends Signature>(
  candidates: Candidate[], types: readonly TypeName[], scores: (type: TypeName, parameter: Parameter) => boolean,
): Candidate[] {
  const totals = candidates.map((candidate) => types.filter((type, index) => scores(type, parameterAt(candidate, index))).length);
  const best = Math.max(...totals);
  return candidates.filter((_, index) => totals[index] === best);
}

/** An unknown argument is a string if any candidate takes one there, or else of the one category that they all take. */
function settleUnknowns<Candidate extends Signature>(candidates: Candidate[], types: readonly TypeName[]): Candidate[] {
  let kept = candidates;
  for (const [index, type] of types.entries()) {
    if (type !== 'unknown') continue;
    const offered = candidates.map((candidate) => parameterAt(candidate, index));
    const categories = new Set(offered.map(categoryOf));
    if (categories.size > 1 && !categories.has('string')) return candidates;
    const suitable = offered.filter((parameter) => categories.size === 1 || categoryOf(parameter) === 'string');
    const preferred = suitable.filter((parameter) => PREFERRED.has(parameter));
    kept = kept.filter((candidate) => (preferred.length > 0 ? preferred : suitable).includes(parameterAt(candidate, index)));
  }
  return kept.length > 0 ? kept : candidates;
}

/** The best matches: none if nothing fits, and several if the call is ambiguous. */
export function bestOverloads<Candidate extends Signature>(all: readonly Candidate[], types: readonly TypeName[]): Candidate[] {
  let candidates = all.filter((candidate) => accepts(candidate, types));
  candidates = keepBest(candidates, types, (type, parameter) => type === parameter);
  candidates = keepBest(candidates, types, (type, parameter) =>
    type === parameter || (PREFERRED.has(parameter) && categoryOf(parameter) === categoryOf(type)));
  candidates = settleUnknowns(candidates, types);
  const known = [...new Set(types.filter((type) => type !== 'unknown'))];
  if (candidates.length <= 1 || known.length !== 1) return candidates;
  const uniform = candidates.filter((candidate) => accepts(candidate, types.map(() => known[0])));
  return uniform.length === 1 ? uniform : candidates;
}

/** The type of a CASE, COALESCE or VALUES column with these branches. */
export function commonType(types: readonly TypeName[]): TypeName | undefined {
  let common: TypeName | undefined;
  for (const type of types) {
    if (type === 'unknown' || type === common) continue;
    if (common !== undefined && categoryOf(type) !== categoryOf(common)) return undefined;
    if (common === undefined || (!PREFERRED.has(common) && coerces(common, type) && !coerces(type, common))) common = type;
  }
  return common ?? 'text';
}

/** The type in which two values are compared. */
export function comparisonType(left: TypeName, right: TypeName): TypeName | undefined {
  const common = commonType([left, right]);
  if (common === 'varchar') return 'text';
  return common === 'float4' && [left, right].some((type) => type !== 'float4' && type !== 'unknown') ? 'float8' : common;
}
