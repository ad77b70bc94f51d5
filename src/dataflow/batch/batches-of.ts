import type { Row } from '../../sql/types/value.ts';
import { Batch } from './batch.ts';

/** Rows that operators and scans gather before they pass a batch on. */
export const BATCH_ROWS = 2048;

export function* batchesOfRows(rows: Iterable<Row>, width: number): Iterable<Batch> {
  let gathered: Row[] = [];
  for (const row of rows) {
    if (gathered.push(row) < BATCH_ROWS) continue;
    yield Batch.fromRows(gathered, width);
    gathered = [];
  }
  if (gathered.length > 0) yield Batch.fromRows(gathered, width);
}

export function* batchesOfChanges(changes: Iterable<readonly [row: Row, weight: number]>, width: number): Iterable<Batch> {
  let rows: Row[] = [];
  let weights: number[] = [];
  for (const [row, weight] of changes) {
    weights.push(weight);
    if (rows.push(row) < BATCH_ROWS) continue;
    yield Batch.fromRows(rows, width, weights);
    [rows, weights] = [[], []];
  }
  if (rows.length > 0) yield Batch.fromRows(rows, width, weights);
}

export function* slicesOf(batch: Batch, rows: number): Iterable<Batch> {
  for (let start = 0; start < batch.length; start += rows) yield batch.slice(start, Math.min(batch.length, start + rows));
}
