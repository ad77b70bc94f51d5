import type { Sort } from '../../sql/plan/plan.ts';
import type { Row } from '../../sql/types/value.ts';
import { detachRow } from '../../storage/state/stored.ts';
import type { Batch } from '../batch/batch.ts';
import { BATCH_ROWS } from '../batch/batches-of.ts';
import { Emitter } from './emitter.ts';
import type { Operator, OperatorContext, OperatorKind, Receiver } from './operator.ts';
import { orderOf, type RowOrder } from './row-order.ts';

/** Sorts a bounded input in memory. With a limit it holds at most twice the rows that it needs, and a batch. */
class Sorter implements Operator, Receiver {
  readonly inputs = [this];
  readonly #node: Sort;
  readonly #context: OperatorContext;
  readonly #order: RowOrder;
  readonly #needed: number;
  readonly #rows: Row[] = [];
  /** Enough rows come before this one, so no row after it can matter. */
  #worst: Row | undefined;

  constructor(node: Sort, context: OperatorContext) {
    this.#node = node;
    this.#context = context;
    this.#order = orderOf(node);
    this.#needed = node.offset + (node.limit ?? Infinity);
  }

  push(batch: Batch): void {
    const rows = this.#rows;
    for (const row of batch.rows()) {
      if (!this.#worst) rows.push(row);
      else if (this.#order(row, this.#worst) < 0) rows.push(detachRow(row));
    }
    if (rows.length < Math.max(BATCH_ROWS, 2 * this.#needed)) return;
    rows.sort(this.#order).length = this.#needed;
    this.#worst = rows.at(-1);
  }

  advance(): void {}

  drain(): Iterable<void> {
    return new Emitter(this.#context, this.#node.columns).drain(this.#rows.sort(this.#order).slice(this.#node.offset, this.#needed));
  }
}

export const sort: OperatorKind<Sort> = {
  name: 'Sort',
  layout: 1,
  partitioning: () => 'single',
  blocks: () => true,
  accepts: (node, mode): node is Sort => node.kind === 'sort' && mode === 'bounded',
  create: (node, context) => new Sorter(node, context),
};
