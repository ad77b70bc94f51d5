import { expect, test } from 'vitest';
import { TestDatabase } from '../../support/database.ts';

const times = (count: number, make: (index: number) => string) => Array.from({ length: count }, (_, index) => make(index));

test('a long chain of set operations is no deeper than a short one', async () => {
  const database = await TestDatabase.open();
  const union = times(500, (index) => `SELECT ${index % 300}`).join(' UNION ');
  expect(await database.run(`SELECT count(*) FROM (${union}) q`)).toEqual([['300']]);
});

test('64 relations can be joined', async () => {
  const database = await TestDatabase.open();
  await database.run('CREATE TABLE t (k INT); INSERT INTO t VALUES (1), (2), (3)');
  const conditions = times(63, (index) => `t${index}.k = t${index + 1}.k`).join(' AND ');
  expect(await database.run(`SELECT count(*) FROM ${times(64, (index) => `t t${index}`).join()} WHERE ${conditions}`)).toEqual([['3']]);
});

test.each(['', 'NOT MATERIALIZED'])('common tables that each read the last twice cannot hang the binder: %s', async (hint) => {
  const database = await TestDatabase.open();
  const doubling = (count: number) => {
    const tables = times(count, (index) => `c${index + 1} AS ${hint} (SELECT a.n + b.n AS n FROM c${index} a, c${index} b)`);
    return `WITH c0 AS (SELECT 1 AS n), ${tables.join()} SELECT n FROM c${count}`;
  };
  expect(await database.run(doubling(5))).toEqual([['32']]);
  await expect(database.run(doubling(60))).rejects.toMatchObject({ code: '54001' });
});

test('operands that are written once are not copied', async () => {
  const database = await TestDatabase.open();
  const nested = times(60, String).reduce((inner) => `nullif(CASE ${inner} WHEN 0 THEN 0 WHEN 1 THEN 1 END, 2)`, 'k');
  expect(await database.run(`SELECT ${nested} FROM (VALUES (1), (1)) t (k)`)).toEqual([['1'], ['1']]);
});
