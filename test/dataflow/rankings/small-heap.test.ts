import type * as V8 from 'node:v8';
import { expect, test, vi } from 'vitest';
import { TestDatabase } from '../../support/database.ts';

vi.mock('node:v8', async (original) => {
  const v8 = await original<typeof V8>();
  return { ...v8, getHeapStatistics: () => ({ ...v8.getHeapStatistics(), heap_size_limit: 2 << 20 }) };
});

const SERIES = 'generate_series(1, 9000) AS i';

test('groups that outgrow their staging go through state, in the same order', async () => {
  const db = await TestDatabase.open({ memory: 1 << 18 });
  const calls = `count(*), count(DISTINCT i % 500), sum(DISTINCT (i % 4)::numeric), max(i::text), string_agg(i::text, ',')`;
  const numbers = Array.from({ length: 9000 }, (_, i) => i + 1);
  expect(await db.run(`SELECT ${calls} FROM ${SERIES}`)).toEqual([['9000', '500', '6', '999', numbers.join()]]);
  expect(await db.run(`SELECT array_agg(i ORDER BY i DESC) FROM ${SERIES} GROUP BY i % 3000 ORDER BY min(i) LIMIT 2`))
    .toEqual([['{6001,3001,1}'], ['{6002,3002,2}']]);
});

test('a sort too large for memory fails, but not with a limit', async () => {
  const db = await TestDatabase.open();
  const rows = `SELECT i, repeat('x', 100) || i FROM ${SERIES} ORDER BY 2`;
  await expect(db.run(rows)).rejects.toMatchObject({ code: '54000' });
  await expect(db.run(`SELECT lag(repeat('x', 100) || i) OVER (ORDER BY i) FROM ${SERIES}`)).rejects.toMatchObject({ code: '54000' });
  expect(await db.run(`${rows} LIMIT 5`)).toHaveLength(5);
});
