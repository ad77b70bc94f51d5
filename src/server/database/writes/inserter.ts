import type { Batch } from '../../../dataflow/batch/batch.ts';
import type { WritableDefinition } from '../../../sql/plan/command.ts';
import type { Row } from '../../../sql/types/value.ts';
import type { StatementContext } from '../statement-context.ts';
import { type Reject, RowRules, timeRangeOf } from './row-rules.ts';
import type { StatementWrites } from './statement-writes.ts';

/** Checks new rows and adds them to the transaction. Resolves to those that went in, as they are stored. */
export type Inserter = (batch: Batch, reject: Reject) => Promise<Batch>;

/** `isAlone` says that the statement writes nothing else. */
export function inserterFor(target: WritableDefinition, writes: StatementWrites, context: StatementContext, isAlone: boolean): Inserter {
  const { transaction, execution } = context;
  if (target.kind === 'table') {
    return async (batch, reject) => {
      const writer = await writes.writerFor(target.id);
      const rows = await writes.insert(writer, batch, reject, isAlone);
      await writes.pace(batch.length);
      return writer.batchOf(rows.filter((row): row is Row => row !== undefined));
    };
  }
  const rules = new RowRules(target, context);
  return async (offered, reject) => {
    execution.check();
    const { batch, timeRange = timeRangeOf(target, batch) } = rules.apply(offered, reject);
    if (batch.length > 0) await transaction.writeStream(target).addRows(target.id, batch, timeRange);
    return batch;
  };
}
