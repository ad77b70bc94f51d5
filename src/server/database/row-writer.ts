import type { Batch } from '../../dataflow/batch/batch.ts';
import type { WritableDefinition } from '../../sql/plan/command.ts';
import type { TableDefinition } from '../../sql/plan/relation.ts';
import type { Row } from '../../sql/types/value.ts';
import { type Reject, RowRules, timeRangeOf } from './row-rules.ts';
import type { StatementContext } from './statement-context.ts';

/** Waits until the applied table has the sequenced commits that matter: all of them, or those that touch the keys of `rows`. */
export async function settleTable(table: TableDefinition, { engine, execution }: StatementContext, rows?: readonly Row[]): Promise<void> {
  const waits: Promise<unknown>[] = [];
  for (const [writes, applied] of engine.unapplied) {
    if (writes.table.id === table.id && (!rows || rows.some((row) => writes.touchesKeyOf(row)))) waits.push(applied);
  }
  if (waits.length > 0) await Promise.all(waits);
  execution.check();
}

/** Checks new rows and adds them to a transaction. */
export class RowWriter {
  count = 0;
  readonly #target: WritableDefinition;
  readonly #context: StatementContext;
  readonly #rules: RowRules;

  constructor(target: WritableDefinition, context: StatementContext) {
    this.#target = target;
    this.#context = context;
    this.#rules = new RowRules(target, context.evaluation);
  }

  /** A batch for a table without a primary key may have row ids as one more column, to keep its rows in their places. */
  async insert(offered: Batch, reject: Reject): Promise<void> {
    const target = this.#target;
    const { engine, transaction, execution, evaluation } = this.#context;
    execution.check();
    const passed = this.#rules.check(offered, reject);
    const batch = passed ? offered.select(passed) : offered;
    if (batch.length === 0) return;
    if (target.kind === 'stream') {
      this.count += batch.length;
      await transaction.writeStream(target).addRows(target.id, batch, timeRangeOf(target, batch));
      return;
    }
    const writes = await transaction.writeTable(target, execution);
    const rows = batch.rows();
    await settleTable(target, this.#context, target.primaryKey ? rows : []);
    this.count += writes.insert(rows, evaluation, (error, row) => reject(error, passed ? passed[row] : row));
    engine.dataflow.trim();
  }
}
