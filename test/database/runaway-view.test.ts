import { expect, onTestFinished, test, vi } from 'vitest';
import { Task } from '../../src/dataflow/task.ts';
import { TestDatabase } from '../support/database.ts';

/** Counts each row of work as 100,000, since reaching the real limit takes minutes. */
function inflateCosts() {
  const resume = Reflect.get(Task.prototype, 'resume');
  const spy = vi.spyOn(Task.prototype, 'resume').mockImplementation(function (this: Task) {
    return 100_000 * resume.call(this);
  });
  onTestFinished(() => spy.mockRestore());
}

test('a view that one commit would keep busy for days fails alone, and the database opens again', async () => {
  const reports: string[] = [];
  const db = await TestDatabase.open({ environment: { report: (message) => void reports.push(message) } });
  await db.run(`CREATE TABLE t (n INT); CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM t;
    CREATE MATERIALIZED VIEW runaway AS SELECT count(*) FROM t, generate_series(1, n) a, generate_series(1, n + a) b`);
  inflateCosts();
  await db.run('INSERT INTO t VALUES (1000000)');
  await db.crash();
  expect(reports).toContain('"runaway" has failed');
  await expect(db.run('TABLE runaway')).rejects.toThrow(/has failed: one commit took more than/);
  expect(await db.run('TABLE total')).toEqual([['1000000']]);
});
