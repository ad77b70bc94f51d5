import { notSupported, SqlError, SqlState } from '../../../sql/errors.ts';
import type { Command, LiveQuery, ResultColumn } from '../../../sql/plan/command.ts';
import { scansOf } from '../../../sql/plan/walk.ts';
import type { Row } from '../../../sql/types/value.ts';
import type { Outcome, Subscription } from '../api.ts';
import { warningsFor } from '../reads.ts';
import type { StatementContext } from '../statement-context.ts';
import { MOST_BACKLOG_BYTES } from '../subscription-feed.ts';
import { LiveSubscription } from '../subscription.ts';
import { copyOutcome, rowsOutcome } from './outcomes.ts';

export function subscribeColumns({ plan }: LiveQuery): ResultColumn[] {
  return [{ name: 'position', type: { name: 'text' } }, { name: 'diff', type: { name: 'int4' } }, ...plan.columns];
}

/** A row with a diff of 0 ends each step. Rows cannot say "forget what you hold", so a second reset is an error. */
async function* changeRows(subscription: Subscription, width: number): AsyncGenerator<readonly Row[]> {
  let hasBegun = false;
  for await (const event of subscription) {
    if (event.kind === 'changes') {
      const { position, deleted, inserted, more } = event;
      const end: Row[] = more ? [] : [[position, 0, ...new Array<null>(width).fill(null)]];
      yield [...deleted.map((row) => [position, -1, ...row]), ...inserted.map((row) => [position, 1, ...row]), ...end];
    } else if (hasBegun) {
      throw new SqlError(SqlState.ProgramLimitExceeded, 'the subscriber has fallen too far behind', {
        detail: `Too many changes were waiting (the most is ${MOST_BACKLOG_BYTES >> 20} MB), or one commit cost the query too much work.`,
        hint: 'Subscribe again, to get the whole result as it is now.',
      });
    }
    hasBegun = true;
  }
}

export function subscribe({ query, after, copy }: Extract<Command, { kind: 'subscribe' }>, context: StatementContext): Outcome {
  const { engine, transaction, execution, evaluation } = context;
  if (after !== undefined) throw notSupported('SUBSCRIBE ... AFTER', { hint: 'Leave AFTER out, to get the whole result and then its changes.' });
  for (const warning of warningsFor(scansOf(query.plan), engine.dataflow)) context.notify(warning);
  const subscription = new LiveSubscription(engine, query, transaction.catalog, evaluation.timeZone, () => {});
  execution.defer(() => subscription.close());
  const columns = subscribeColumns(query);
  const rows = changeRows(subscription, query.plan.columns.length);
  return copy ? copyOutcome(columns, rows, copy, context) : rowsOutcome(columns, rows, (count) => `SUBSCRIBE ${count}`, context);
}
