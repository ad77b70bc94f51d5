import type { Batch } from '../../../dataflow/batch/batch.ts';
import { storedWidthOf } from '../../../dataflow/sources/table-source.ts';
import type { Write } from '../../../sql/plan/command.ts';
import type { TableDefinition } from '../../../sql/plan/relation.ts';
import { compareValues } from '../../../sql/types/compare.ts';
import type { Row } from '../../../sql/types/value.ts';
import type { Outcome } from '../api.ts';
import { runOver, startQuery } from '../reads.ts';
import { rejectAll } from '../row-rules.ts';
import { RowWriter, settleTable } from '../row-writer.ts';
import type { StatementContext } from '../statement-context.ts';
import { rowsOf, rowsOutcome } from './outcomes.ts';

/** Each yields the rows that RETURNING would see. */
async function* insertRows({ target, query }: Write, context: StatementContext): AsyncGenerator<Batch> {
  const writer = new RowWriter(target, context);
  for await (const batch of await startQuery(query.plan, context)) {
    await writer.insert(batch, rejectAll);
    yield batch;
  }
}

async function* changeRows({ kind, target, query }: Write, context: StatementContext): AsyncGenerator<Batch> {
  const table = target as TableDefinition;
  const writes = await context.transaction.writeTable(table, context.execution);
  await settleTable(table, context);
  const writer = new RowWriter(table, context);
  const width = storedWidthOf(table);
  // A key may pass from one row to another within a statement, so rows with new keys go in once all old ones are out.
  const moved: Batch[] = [];
  for await (const batch of await startQuery(query.plan, context)) {
    context.execution.check();
    const before = batch.withColumns(batch.columns.slice(0, width));
    for (const row of before.rows()) writes.delete(row);
    if (kind === 'delete') {
      yield before;
      continue;
    }
    const after = batch.withColumns([...batch.columns.slice(width), ...before.columns.slice(table.columns.length)]);
    if (table.primaryKey?.columns.some((column) => differ(before, after, column))) moved.push(after);
    else await writer.insert(after, rejectAll);
    yield after;
  }
  for (const batch of moved) await writer.insert(batch, rejectAll);
}

function differ(before: Batch, after: Batch, column: number): boolean {
  const values = after.columns[column].values();
  return Array.from(before.columns[column].values()).some((value, i) => compareValues(value, values[i]) !== 0);
}

export async function write(command: Write, context: StatementContext): Promise<Outcome> {
  const { kind, returning } = command;
  const tag = (count: number): string => (kind === 'insert' ? `INSERT 0 ${count}` : `${kind.toUpperCase()} ${count}`);
  const written: Batch[] = [];
  let count = 0;
  for await (const batch of (kind === 'insert' ? insertRows : changeRows)(command, context)) {
    count += batch.length;
    if (returning) written.push(batch);
  }
  if (!returning) return { kind: 'done', tag: tag(count) };
  // Computed now, so that an error in it fails the write even if the client reads no row.
  const rows: (readonly Row[])[] = [];
  for await (const some of rowsOf(runOver(returning, context, () => written))) rows.push(some);
  return rowsOutcome(returning.columns, rows, () => tag(count), context);
}
