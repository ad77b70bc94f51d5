import { expect, test } from 'vitest';
import { sortInSlices } from '../../../src/dataflow/operators/ranking/sort-in-slices.ts';
import { ascending, orderBy } from '../../../src/dataflow/operators/row-order.ts';
import { seededRandom, TestDatabase } from '../../support/database.ts';

test('a long sort pauses between runs, and is stable', () => {
  const random = seededRandom(1);
  const rows = Array.from({ length: 90_000 }, (_, i) => [Math.floor(random() * 1000), i]);
  const sorting = sortInSlices(rows, orderBy([ascending(0)]));
  let pauses = 0;
  let step = sorting.next();
  for (; !step.done; step = sorting.next()) pauses++;
  expect(pauses).toBeGreaterThan(8);
  expect(JSON.stringify(step.value)).toBe(JSON.stringify(rows.toSorted((a, b) => a[0] - b[0])));
});

test('a top-N of many batches equals the start of the whole sort', async () => {
  const db = await TestDatabase.open();
  const rows = 'SELECT i, nullif(i * 7919 % 1000, 5) AS v FROM generate_series(1, 7000) AS i';
  for (const order of ['i DESC', 'v, i', 'v DESC, i DESC', 'v DESC NULLS LAST, i', 'v::text, i']) {
    const all = await db.run(`SELECT * FROM (${rows}) AS r ORDER BY ${order}`);
    expect(await db.run(`SELECT * FROM (${rows}) AS r ORDER BY ${order} LIMIT 12 OFFSET 3`), order).toEqual(all.slice(3, 15));
  }
  expect(await db.run(`SELECT v FROM (${rows}) AS r ORDER BY v FETCH FIRST 8 ROWS WITH TIES`)).toHaveLength(14);
});

test('a step with more changes than a ranking notes one by one leaves it right', async () => {
  const db = await TestDatabase.open();
  const query = 'SELECT i, lag(i) OVER w, row_number() OVER w FROM s WINDOW w AS (PARTITION BY i % 3 ORDER BY i * 7919 % 1000, i)';
  await db.run(`CREATE STREAM s (i INT); CREATE MATERIALIZED VIEW v AS ${query}`);
  await db.run('INSERT INTO s SELECT generate_series(1, 300)');
  await db.run('INSERT INTO s SELECT generate_series(301, 70000)');
  const digest = (from: string) => db.run(`SELECT count(*), sum(i::int8 * lag), sum(i * row_number) FROM ${from} AS r`);
  expect(await digest('v')).toEqual(await digest(`(${query})`));
});
