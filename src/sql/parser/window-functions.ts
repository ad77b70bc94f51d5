import type { WindowFunctionName } from './ast.ts';

/** The names of each window function's lengths, in the order that they are written. */
export const WINDOW_LENGTHS: Readonly<Record<WindowFunctionName, readonly string[]>> = {
  tumble: ['size'],
  hop: ['slide', 'size'],
  cumulate: ['step', 'size'],
  session: ['gap'],
};

export function isWindowFunction(name: string): name is WindowFunctionName {
  return Object.hasOwn(WINDOW_LENGTHS, name);
}

/** The named arguments that stand for `PARTITION BY` and `OFFSET =>`, which Postgres's grammar does not allow in a call. */
export const PARTITION_ARGUMENT = 'partition';
export const OFFSET_ARGUMENT = '_shift';
