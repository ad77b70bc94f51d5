import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SqlError } from '../../../src/sql/errors.ts';
import { TestDatabase } from '../../support/database.ts';

const pick = (...choices: string[]) => fc.constantFrom(...choices);
const value = pick('v', 'v', 'v + 1', '6 / v', 'coalesce(v, 2 * 3)');
const where = pick('', '', 'WHERE k > 0', 'WHERE v <> 0 AND 1 < 2', 'WHERE 6 / v > 1', 'WHERE e > ts AND k < 2');
const windowed = pick(
  "TUMBLE(s, ts, '4 s')",
  "HOP(s, ts, '2 s', '4 s')",
  "CUMULATE(s, ts, '2 s', '4 s')",
  "SESSION(s PARTITION BY k, ts, '2 s')",
).map((window) => `${window} AS w (k, v, ts, b, e, t)`);

/** Every layer has the columns k, v, ts and e. */
const layer = fc.oneof(
  fc.tuple(value, where).map(
    ([v, filter]) =>
      (from: string) =>
        `SELECT k, ${v} AS v, ts, e FROM ${from} ${filter}`,
  ),
  fc.tuple(value, where, pick('', 'HAVING k = 1', 'HAVING count(*) > 1')).map(
    ([v, filter, having]) =>
      (from: string) =>
        `SELECT k, sum(${v})::int AS v, min(ts) AS ts, e FROM ${from} ${filter} GROUP BY k, e ${having}`,
  ),
  fc.constant((from: string) => `SELECT DISTINCT k, v, ts, e FROM ${from}`),
);

const query = fc
  .tuple(windowed, layer, fc.array(layer, { maxLength: 2 }), pick('k, v, ts, e', 'k, e', 'v'))
  .map(
    ([from, first, rest, list]) =>
      `SELECT ${list} FROM (${rest.reduce((inner, next) => next(`(${inner}) AS q`), first(from))}) AS q`,
  );

const row = fc.tuple(fc.nat(2), pick('0', '1', '2', '3', 'NULL'), fc.nat(6));

test('rows, late rows and failing rows are the same with the optimizer off', { timeout: 60_000 }, async () => {
  const queries = fc.sample(query, { seed: 1, numRuns: 25 });
  const rows = fc.sample(row, { seed: 2, numRuns: 40 }).map(([k, v, jitter], i) => `(${k}, ${v}, to_timestamp(${i + jitter}))`);
  const observe = async (optimize: boolean) => {
    const database = await TestDatabase.open({ optimize });
    const read = (sql: string) =>
      database.run(sql).then(
        (result) => result.map((values) => values.join()).sort(),
        (error) => (error instanceof SqlError && error.code === '22012' ? [error.code] : Promise.reject(error)),
      );
    await database.run('CREATE STREAM s (k INT, v INT, ts TIMESTAMPTZ, WATERMARK FOR ts AS ts)');
    for (const [i, sql] of queries.entries()) await database.run(`CREATE MATERIALIZED VIEW v${i} AS ${sql}`);
    await database.run(`INSERT INTO s VALUES ${rows.join()}`);
    const seen = [];
    for (const [i, sql] of queries.entries()) {
      seen.push({
        sql,
        adHoc: await read(sql),
        rows: await read(`TABLE v${i}`),
        late: await read(`SELECT * FROM LATE_ROWS(v${i})`),
        failed: await read(`SELECT code FROM VIEW_ERRORS(v${i})`),
      });
    }
    return seen;
  };
  const optimized = await observe(true);
  expect(optimized).toEqual(await observe(false));
  for (const part of ['rows', 'late', 'failed'] as const) expect(optimized.some((view) => view[part].length > 0)).toBe(true);
});
