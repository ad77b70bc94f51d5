import type { Sort } from '../../sql/plan/plan.ts';
import { compareRows } from '../../sql/types/compare.ts';
import type { Row } from '../../sql/types/value.ts';
import type { Batch } from '../batch/batch.ts';
import { indexOfColumn } from '../codegen/row-loop.ts';
import type { Operator, OperatorContext, OperatorKind } from './operator.ts';

/** Passes on the first rows of an input that comes in order, and those that tie with the last; then stops the input. */
function create({ keys, columns, limit = Infinity }: Sort, context: OperatorContext): Operator {
  const keyColumns = keys.map(({ column }) => indexOfColumn(columns, column));
  let room = limit;
  let last: Row | undefined;
  let isDone = false;
  const push = (batch: Batch): void => {
    if (isDone) return;
    const keyOf = (row: number): Row => keyColumns.map((column) => batch.columns[column].at(row));
    let end = Math.min(batch.length, room);
    room -= end;
    if (room === 0 && end > 0) last = keyOf(end - 1);
    while (last && end < batch.length && compareRows(last, keyOf(end)) === 0) end++;
    if (end > 0) context.output.push(batch.slice(0, end));
    isDone = end < batch.length;
    if (isDone) context.stopInputs();
  };
  return { inputs: [{ push, advance: (): void => {} }] };
}

export const presortedLimit: OperatorKind<Sort> = {
  name: 'PresortedLimit',
  layout: 1,
  partitioning: () => 'single',
  blocks: () => false,
  accepts: (node): node is Sort => node.kind === 'sort' && node.presorted === true,
  create,
};
