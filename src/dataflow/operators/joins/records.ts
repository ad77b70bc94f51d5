import type { Value } from '../../../sql/types/value.ts';

/**
 * Rows that a continuous join keeps, end to end in one array from `FIRST_RECORD` on. Each has its copies; the rows of
 * the other side that it matches, which are counted only where a condition makes that differ within a key; and its values.
 */
export type Records = Value[];

export const FIRST_RECORD = 2;
export const COPIES = 0;
export const MATCHES = 1;
export const VALUES = 2;
