import type { EvalContext } from '../types/type.ts';
import type { Value } from '../types/value.ts';
import { scalar, TOTAL, type Traits } from './define.ts';
import type { ScalarFunction } from './function.ts';

const COUNTS_NULLS: Traits = { variadic: true, acceptsNull: true, cannotFail: true };

export const generalFunctions: readonly ScalarFunction[] = [
  // Drivers and tools read the number to decide what to ask for.
  scalar('version', [], 'text', () => 'PostgreSQL 15.0 (Freshet)', TOTAL),
  scalar('random', [], 'float8', (context: EvalContext) => context.random(), { reads: 'volatile', ...TOTAL }),
  scalar('num_nulls', ['any'], 'int4', (...values: Value[]) => values.filter((value) => value === null).length, COUNTS_NULLS),
  scalar('num_nonnulls', ['any'], 'int4', (...values: Value[]) => values.filter((value) => value !== null).length, COUNTS_NULLS),
];
