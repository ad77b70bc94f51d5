import type { Row } from '../../../sql/types/value.ts';
import type { RowOrder } from '../row-order.ts';

/** Rows sorted or merged between two pauses. */
const RUN_ROWS = 16_384;

/** A stable sort in memory that never holds the thread for long: it sorts short runs, and then merges them in pairs. */
export function* sortInSlices(rows: Row[], order: RowOrder): Generator<void, Row[]> {
  if (rows.length <= RUN_ROWS) return rows.toSorted(order);
  let runs: Row[][] = [];
  for (let start = 0; start < rows.length; start += RUN_ROWS) {
    runs.push(rows.slice(start, start + RUN_ROWS).toSorted(order));
    yield;
  }
  while (runs.length > 1) {
    const merged: Row[][] = [];
    for (let i = 0; i < runs.length; i += 2) merged.push(i + 1 < runs.length ? yield* merge(runs[i], runs[i + 1], order) : runs[i]);
    runs = merged;
  }
  return runs[0];
}

function* merge(left: readonly Row[], right: readonly Row[], order: RowOrder): Generator<void, Row[]> {
  if (order(left[left.length - 1], right[0]) <= 0) return left.concat(right);
  const merged = new Array<Row>(left.length + right.length);
  let taken = 0;
  for (let start = 0; start < merged.length; start += RUN_ROWS) {
    const end = Math.min(merged.length, start + RUN_ROWS);
    for (let at = start; at < end; at++) {
      const takesLeft = at - taken === right.length || (taken < left.length && order(left[taken], right[at - taken]) <= 0);
      merged[at] = takesLeft ? left[taken++] : right[at - taken];
    }
    yield;
  }
  return merged;
}
