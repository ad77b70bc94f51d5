import type { Join } from '../../../sql/plan/plan.ts';

export const LEFT = 0;
export const RIGHT = 1;

/** Whether it matters, for a row of this side, that it has no match. */
export function isPreserved({ type }: Join, side: number): boolean {
  return type === 'full' || (side === LEFT ? type !== 'inner' && type !== 'right' : type === 'right');
}

/** Without keys, every row of one side must meet every row of the other: the side that is never padded is copied. */
export function partitioningOf(node: Join, input: number): 'forward' | 'hash' | 'single' | 'broadcast' {
  if (node.keys.length > 0) return 'hash';
  if (node.type === 'full') return 'single';
  return input === (node.type === 'right' ? LEFT : RIGHT) ? 'broadcast' : 'forward';
}
