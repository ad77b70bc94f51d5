import { expect, onTestFinished, test, vi } from 'vitest';
import { Emitter } from '../../../src/dataflow/operators/emitter.ts';
import { StoredPartition } from '../../../src/dataflow/operators/over/stored-partition.ts';
import { KeyedState } from '../../../src/storage/state/keyed-state.ts';
import type { StateSpace } from '../../../src/storage/state/state-space.ts';
import { StateStore } from '../../../src/storage/state/state-store.ts';
import { TestDatabase } from '../../support/database.ts';

const over = (call: string, frame = '') => `SELECT id, ${call} OVER (PARTITION BY k ORDER BY id ${frame}) FROM t`;
const rowsOf = (count: number, partitions: number) =>
  Array.from({ length: count }, (_, i) => `(${2 * i}, ${i % partitions}, ${(i * 7) % 10})`).join();

async function openWith(queries: string[]) {
  const db = await TestDatabase.open();
  await db.run('CREATE TABLE t (id INT PRIMARY KEY, k INT, v INT)');
  await db.run(queries.map((query, i) => `CREATE MATERIALIZED VIEW v${i} AS ${query}`).join(';'));
  onTestFinished(() => void vi.restoreAllMocks());
  return db;
}

/** State accesses, rows looked at and rows emitted by one change to a partition of `size` rows. */
async function workOf(queries: string[], size: number, change: (size: number) => string) {
  const db = await openWith(queries);
  await db.run(`INSERT INTO t VALUES ${rowsOf(size, 1)}`);
  const spies = [vi.spyOn(KeyedState.prototype, 'get'), vi.spyOn(StoredPartition.prototype, 'at'), vi.spyOn(Emitter.prototype, 'emit')];
  await db.run(change(size));
  const [reads, looks, emitted] = spies.map((spy) => spy.mock.calls.length);
  vi.restoreAllMocks();
  return { reads, looks, emitted };
}

const LOCAL = [
  over('lag(v)'),
  over('lead(v, 2)'),
  over('sum(v)', 'ROWS BETWEEN 2 PRECEDING AND 2 FOLLOWING'),
  over('min(v)', 'RANGE BETWEEN 6 PRECEDING AND CURRENT ROW'),
  over('count(*)', 'GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE GROUP'),
  over('max(v)'),
  over('first_value(v)'),
  over('last_value(v)'),
  'SELECT * FROM (SELECT id, row_number() OVER (PARTITION BY k ORDER BY id DESC) AS n FROM t) AS r WHERE n <= 3',
  'SELECT id FROM t ORDER BY id DESC FETCH FIRST 2 ROWS WITH TIES',
];
const RUNNING = [over('sum(v)'), over('avg(v)', 'ROWS UNBOUNDED PRECEDING'), over('row_number()'), over('rank()'), over('dense_rank()')];

test.each([
  ['an append', [...LOCAL, ...RUNNING], (size: number) => `INSERT INTO t VALUES (${2 * size}, 0, 5)`],
  ['deleting the last row', [...LOCAL, ...RUNNING], (size: number) => `DELETE FROM t WHERE id = ${2 * size - 2}`],
  ['an insert in the middle', LOCAL, (size: number) => `INSERT INTO t VALUES (${size + 1}, 0, 5)`],
  ['an update that moves no row', [over('rank() OVER (ORDER BY id), lag(v)')], () => 'UPDATE t SET v = 3 WHERE id = 20'],
])('%s costs the same in a partition twenty times as long', async (_, queries, change) => {
  const small = await workOf(queries, 100, change);
  const large = await workOf(queries, 2000, change);
  expect(small.emitted).toBeGreaterThan(0);
  expect(large.emitted).toBe(small.emitted);
  expect(large.looks).toBe(small.looks);
  expect(large.reads).toBeLessThan(small.reads * 1.5);
});

test('many changes in one step compute a whole partition once', async () => {
  const queries = [over('sum(v)', 'ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING')];
  const one = await workOf(queries, 500, () => 'DELETE FROM t WHERE id = 998');
  const many = await workOf(queries, 500, () => 'DELETE FROM t WHERE id % 10 = 8');
  expect(many.looks).toBeLessThan(one.looks * 2);
});

test('no state is left of rows that have been deleted', async () => {
  const spaces = vi.spyOn(StateStore.prototype, 'durableSpace');
  const db = await openWith([...LOCAL, ...RUNNING, 'SELECT k, array_agg(v ORDER BY id), count(DISTINCT v) FROM t GROUP BY k']);
  const entriesAfter = async (rows: string) => {
    await db.run(`INSERT INTO t VALUES ${rows}`);
    await db.run('DELETE FROM t');
    let count = 0;
    for (const { handles } of spaces.mock.results.map(({ value }) => value as StateSpace)) {
      for (const { entries } of handles) entries.walk(0, ({ value }) => void (count += Number(value !== undefined)), () => true);
    }
    return count;
  };
  const headers = await entriesAfter(rowsOf(1, 1));
  expect(await entriesAfter(rowsOf(400, 50))).toBe(headers);
});
