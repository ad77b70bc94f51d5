import { SqlError, SqlState } from '../errors.ts';
import { typeToSql } from '../types/catalog.ts';
import type { TypeName } from '../types/type.ts';
import { aggregates } from './aggregates.ts';
import { CAST_FUNCTIONS, OUTPUT_FUNCTIONS } from './casts.ts';
import { datetimeArithmetic } from './datetime-arithmetic.ts';
import { datetimeFields } from './datetime-fields.ts';
import { datetimeFromChar } from './datetime-from-char.ts';
import { datetimeFunctions } from './datetime-functions.ts';
import { datetimeToChar } from './datetime-to-char.ts';
import { floatFunctions } from './float-functions.ts';
import type { AggregateFunction, ScalarFunction, Signature } from './function.ts';
import { generalFunctions } from './general-functions.ts';
import { integerFunctions } from './integer-functions.ts';
import { intervalFunctions } from './interval-functions.ts';
import { likeFunctions } from './like.ts';
import { numberToChar } from './number-to-char.ts';
import { numericFunctions } from './numeric-functions.ts';
import { bestOverloads } from './overloads.ts';
import { regexFunctions } from './regex-functions.ts';
import { textFormatting } from './text-formatting.ts';
import { textFunctions } from './text-functions.ts';

export { findCast } from './casts.ts';
export { commonType, comparisonType } from './overloads.ts';

/** Every function and operator that SQL can name. */
export const SCALAR_FUNCTIONS: readonly ScalarFunction[] = [
  ...datetimeArithmetic,
  ...datetimeFields,
  ...datetimeFromChar,
  ...datetimeFunctions,
  ...datetimeToChar,
  ...floatFunctions,
  ...generalFunctions,
  ...integerFunctions,
  ...intervalFunctions,
  ...likeFunctions,
  ...numberToChar,
  ...numericFunctions,
  ...regexFunctions,
  ...textFormatting,
  ...textFunctions,
];

function byName<Entry extends Signature>(entries: readonly Entry[]): ReadonlyMap<string, readonly Entry[]> {
  const groups = new Map<string, Entry[]>();
  for (const entry of entries) groups.set(entry.name, [...(groups.get(entry.name) ?? []), entry]);
  return groups;
}

const scalarsByName = byName(SCALAR_FUNCTIONS);
const aggregatesByName = byName(aggregates);
const scalarsById = new Map([...SCALAR_FUNCTIONS, ...CAST_FUNCTIONS, ...Object.values(OUTPUT_FUNCTIONS)].map((fn) => [fn.id, fn]));
const aggregatesById = new Map(aggregates.map((fn) => [fn.id, fn]));

function lookUp<Entry>(entries: ReadonlyMap<string, Entry>, id: string): Entry {
  const entry = entries.get(id);
  if (entry === undefined) throw new SqlError(SqlState.UndefinedFunction, `function ${id} does not exist`);
  return entry;
}

export function functionById(id: string): ScalarFunction {
  return lookUp(scalarsById, id);
}

export function aggregateById(id: string): AggregateFunction {
  return lookUp(aggregatesById, id);
}

/** Whether a scalar function has this name. */
export function isFunctionName(name: string): boolean {
  return scalarsByName.has(name);
}

export function isAggregateName(name: string): boolean {
  return aggregatesByName.has(name);
}

/** Prints a value of the type. Unlike the cast to text, it spells true as `t`. */
export function outputFunction(type: TypeName): ScalarFunction {
  return OUTPUT_FUNCTIONS[type];
}

function resolveCall<Entry extends Signature>(
  overloads: readonly Entry[] | undefined, name: string, types: readonly TypeName[],
): Entry {
  const best = bestOverloads(overloads ?? [], types);
  if (best.length === 1) return best[0];
  const call = `function ${name}(${types.map((type) => typeToSql({ name: type })).join(', ')})`;
  const advice = 'You might need to add explicit type casts.';
  throw best.length === 0
    ? new SqlError(SqlState.UndefinedFunction, `${call} does not exist`, {
        hint: `No function matches the given name and argument types. ${advice}`,
      })
    : new SqlError(SqlState.AmbiguousFunction, `${call} is not unique`, {
      hint: `Could not choose a best candidate function. ${advice}`,
    });
}

export function resolveFunction(name: string, argumentTypes: readonly TypeName[]): ScalarFunction {
  return resolveCall(scalarsByName.get(name), name, argumentTypes);
}

export function resolveAggregate(name: string, argumentTypes: readonly TypeName[]): AggregateFunction {
  return resolveCall(aggregatesByName.get(name), name, argumentTypes);
}

/** One operand means a prefix operator. */
export function resolveOperator(symbol: string, operandTypes: readonly TypeName[]): ScalarFunction {
  // An unknown operand is first taken to be of the other's type.
  const known = operandTypes.find((type) => type !== 'unknown') ?? 'unknown';
  const exact = scalarsById.get(`${symbol}(${operandTypes.map((type) => (type === 'unknown' ? known : type)).join(',')})`);
  const best = exact ? [exact] : bestOverloads(scalarsByName.get(symbol) ?? [], operandTypes);
  if (best.length === 1) return best[0];
  const use = operandTypes.map((type) => typeToSql({ name: type })).toSpliced(-1, 0, symbol).join(' ');
  if (best.length > 1) {
    throw new SqlError(SqlState.AmbiguousFunction, `operator is not unique: ${use}`, {
      hint: 'Could not choose a best candidate operator. You might need to add explicit type casts.',
    });
  }
  throw new SqlError(SqlState.UndefinedFunction, `operator does not exist: ${use}`, {
    hint: operandTypes.length === 1
      ? 'No operator matches the given name and argument type. You might need to add an explicit type cast.'
      : 'No operator matches the given name and argument types. You might need to add explicit type casts.',
  });
}
