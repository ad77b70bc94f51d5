import { expect, test } from 'vitest';
import { TestDatabase } from '../support/database.ts';
import { linesOf } from '../support/follower.ts';
import { WorkCounter } from '../support/work.ts';

const QUERIES = {
  join: 'SELECT t.id, t.v, g.name FROM t JOIN g ON t.g = g.id',
  'left join': 'SELECT g.name, t.v FROM g LEFT JOIN t ON t.g = g.id',
  'self-join': 'SELECT a.id, b.v FROM t AS a JOIN t AS b ON a.id = b.id + 1',
  'semi join': 'SELECT a.id FROM t AS a WHERE EXISTS (SELECT FROM t AS b WHERE b.g = a.g)',
  aggregate: 'SELECT g, count(*), sum(v), max(v) FROM t GROUP BY g',
  'top-N': 'SELECT id, v FROM t ORDER BY v DESC LIMIT 3',
  'all three': 'SELECT g.name, max(t.v) AS top FROM t JOIN g ON t.g = g.id GROUP BY g.name ORDER BY top DESC LIMIT 3',
  recursion: `WITH RECURSIVE r (id) AS (SELECT 1 UNION SELECT t.id FROM r JOIN t ON t.id / 2 = r.id) SELECT id FROM r`,
};
const SMALL = 100;

/** For each query, the cost of deleting the row with the greatest value, of putting it back, and of lowering it. */
async function costs(counter: WorkCounter, rows: number, groupOf: string) {
  const db = await TestDatabase.open();
  await db.run(`
    CREATE TABLE g (id INT PRIMARY KEY, name TEXT); CREATE TABLE t (id INT PRIMARY KEY, g INT, v INT);
    INSERT INTO g SELECT i, 'group ' || i FROM generate_series(0, ${rows / 5}) AS i;
    INSERT INTO t SELECT i, ${groupOf}, i FROM generate_series(1, ${rows}) AS i`);
  const changes = {
    delete: `DELETE FROM t WHERE id = ${rows}`,
    insert: `INSERT INTO t SELECT i, ${groupOf}, i FROM (VALUES (${rows})) AS one (i)`,
    update: `UPDATE t SET v = 0 WHERE id = ${rows}`,
  };
  const spent = new Map<string, number>();
  for (const [name, query] of Object.entries(QUERIES)) {
    await db.run(`CREATE MATERIALIZED VIEW v AS ${query}`);
    for (const [kind, change] of Object.entries(changes)) spent.set(`${kind} under ${name}`, await counter.of(() => db.run(change)));
    expect(linesOf(await db.run('TABLE v'))).toEqual(linesOf(await db.run(query)));
    await db.run(`DROP MATERIALIZED VIEW v; UPDATE t SET v = id WHERE id = ${rows}`);
  }
  return spent;
}

test.each([
  ['in groups of five', 'i / 5'],
  ['all in one group', '0'],
])('a one-row change under a view costs about the same with 20 times the rows, %s', async (_, groupOf) => {
  const counter = new WorkCounter();
  const [small, large] = [await costs(counter, SMALL, groupOf), await costs(counter, 20 * SMALL, groupOf)];
  for (const [change, cost] of large) expect(cost, change).toBeLessThan(1.5 * small.get(change)!);
});

test('the count does grow where a change meets every row', async () => {
  const counter = new WorkCounter();
  const db = await TestDatabase.open();
  await db.run(`CREATE TABLE t (v INT); INSERT INTO t SELECT generate_series(1, 1000); CREATE TABLE u (v INT)`);
  await db.run('CREATE MATERIALIZED VIEW v AS SELECT t.v FROM t JOIN u ON t.v + u.v < 0');
  expect(await counter.of(() => db.run('INSERT INTO u VALUES (1)'))).toBeGreaterThan(1000);
});
