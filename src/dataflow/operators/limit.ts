import type { Sort } from '../../sql/plan/plan.ts';
import type { Batch } from '../batch/batch.ts';
import type { Operator, OperatorContext, OperatorKind } from './operator.ts';

/** LIMIT and OFFSET with no order, over a bounded input, which it stops once it has enough. */
function create({ offset, limit }: Sort, context: OperatorContext): Operator {
  const end = limit === 0 ? 0 : offset + (limit ?? Infinity);
  let seen = 0;
  const stopIfDone = (): void => {
    if (seen >= end) context.stopInputs();
  };
  const push = (batch: Batch): void => {
    const from = Math.max(0, offset - seen);
    const to = Math.min(batch.length, end - seen);
    seen += batch.length;
    if (from < to) context.output.push(batch.slice(from, to));
    stopIfDone();
  };
  return { inputs: [{ push, advance: (): void => {} }], begin: stopIfDone };
}

export const limit: OperatorKind<Sort> = {
  name: 'Limit',
  layout: 1,
  partitioning: () => 'single',
  blocks: () => false,
  accepts: (node, mode): node is Sort =>
    node.kind === 'sort' && mode === 'bounded' && (node.limit === 0 || (node.keys.length === 0 && !node.withTies && !node.partitionBy)),
  create,
};
