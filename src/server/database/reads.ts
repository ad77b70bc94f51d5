import type { Batch } from '../../dataflow/batch/batch.ts';
import { runQuery } from '../../dataflow/bounded-query.ts';
import { evaluate } from '../../dataflow/codegen/row-loop.ts';
import { readRows } from '../../dataflow/commit.ts';
import type { Dataflow } from '../../dataflow/dataflow.ts';
import { View } from '../../dataflow/view.ts';
import { type Notice, SqlError, SqlState } from '../../sql/errors.ts';
import type { Plan, Scan } from '../../sql/plan/plan.ts';
import { scansOf } from '../../sql/plan/walk.ts';
import type { StatementContext } from './statement-context.ts';
import type { Reading } from './table-writes.ts';

/** Pins the plan's inputs at one position, as the transaction sees them. The query then runs as its batches are read. */
export async function startQuery(plan: Plan, context: StatementContext): Promise<AsyncGenerator<Batch>> {
  const { engine: { dataflow, checkpointer }, transaction, execution, evaluation } = context;
  const scans = scansOf(plan);
  const readings = new Map<Scan, Reading>();
  if (scans.length > 0) {
    await transaction.draft.flush();
    try {
      await dataflow.betweenSteps(() => {
        execution.check();
        for (const scan of scans) {
          const reading = pin(scan, context);
          execution.defer(reading.release);
          readings.set(scan, reading);
        }
        context.onRead(dataflow.position);
        for (const warning of warningsFor(plan, dataflow)) context.notify(warning);
      });
    } catch (error) {
      await checkpointer.recordFailures();
      throw error;
    }
  }
  return runOver(plan, context, (scan) => (readings.get(scan) as Reading).rows());
}

export function runOver(plan: Plan, context: StatementContext, read: (scan: Scan) => Iterable<Batch>): AsyncGenerator<Batch> {
  const { engine: { dataflow: { store, batchRows } }, transaction: { catalog }, execution, evaluation } = context;
  return runQuery(plan, { catalog, evaluation, store, batchRows, read, checkCancelled: execution.check });
}

function pin(scan: Scan, { engine: { dataflow }, transaction }: StatementContext): Reading {
  const isNewView = transaction.created.some(({ id, kind }) => id === scan.relation && (kind === 'view' || kind === 'sink'));
  if (isNewView && transaction.hasWrittenRows) {
    throw new SqlError(SqlState.ObjectNotInPrerequisiteState, `"${scan.name}" cannot be read until this transaction commits`, {
      detail: "A view shows a transaction's rows only from its commit on. Statements that are sent together are one transaction.",
      hint: 'Put COMMIT before this statement.',
    });
  }
  const committed = dataflow.relations.sourceOf(scan).pin(dataflow.position);
  const writes = transaction.tables.get(scan.relation);
  if (writes) return writes.readThrough(committed);
  const own = transaction.draft.parts.filter(({ relation, kind }) => relation === scan.relation && kind === 'rows');
  if (own.length === 0) return committed;
  return {
    *rows(): Iterable<Batch> {
      yield* committed.rows();
      for (const part of own) yield readRows(part, dataflow.log);
    },
    release: committed.release,
  };
}

/** One for each view behind the plan, however far, that has left failing rows out. */
export function warningsFor(plan: Plan, { relations }: Dataflow): Notice[] {
  const views = new Set<View>();
  const visit = (reader: Plan): void => {
    for (const { relation: id, name, part } of scansOf(reader)) {
      const instance = relations.instanceOf({ id, name });
      if (part !== 'rows' || !(instance instanceof View) || views.has(instance)) continue;
      views.add(instance);
      visit(instance.definition.plan);
    }
  };
  visit(plan);
  return [...views].filter(({ errors }) => errors.size > 0).map(({ definition: { name } }) => ({
    severity: 'WARNING',
    code: SqlState.Warning,
    message: `materialized view "${name}" leaves out rows on which it failed`,
    hint: `SELECT * FROM VIEW_ERRORS(${quoteIdentifier(name)}) lists them.`,
  }));
}

const quoteIdentifier = (name: string): string => (/^[a-z_][a-z0-9_]*$/.test(name) ? name : `"${name.replaceAll('"', '""')}"`);
