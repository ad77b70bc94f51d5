import { type Arguments, notSupported, type Session, type Statement } from '../database/index.ts';

/** Runs a statement to its end for its effects, with no client to give rows to or take them from. */
export async function runUnattended(session: Session, statement: Statement, args?: Arguments): Promise<void> {
  const outcome = await session.execute(statement, args);
  if (outcome.kind === 'done') return;
  if (outcome.kind !== 'rows') throw notSupported('COPY without a client', { hint: 'Use INSERT.' });
  while (!(await outcome.rows.next()).done);
}
