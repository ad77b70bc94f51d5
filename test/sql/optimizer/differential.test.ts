import { PGlite } from '@electric-sql/pglite';
import { expect, onTestFinished, test } from 'vitest';
import { seededRandom, TestDatabase } from '../../support/database.ts';
import { QueryGenerator } from './query-generator.ts';

const SEED = Number(process.env.SEED ?? 1);
const QUERIES = Number(process.env.QUERIES ?? 60);
const AS_TEXT = Object.fromEntries([16, 23].map((oid) => [oid, (text: string) => text]));

const sorted = (rows: unknown[][]) => rows.map((row) => row.join()).sort();

test('nested and correlated queries give what PostgreSQL gives, with the optimizer on and off', { timeout: 600_000 }, async () => {
  const draw = new QueryGenerator(seededRandom(SEED));
  const postgres = new PGlite({ parsers: AS_TEXT });
  onTestFinished(() => postgres.close());
  const databases = [await TestDatabase.open({ optimize: true }), await TestDatabase.open({ optimize: false })];
  const everywhere = async (sql: string) => {
    await postgres.exec(sql);
    for (const database of databases) await database.run(sql);
  };
  const rows = (count: number) => Array.from({ length: count }, () => draw.row()).join();
  await everywhere(`
    CREATE TABLE one (a INT, b INT, n NUMERIC); CREATE TABLE two (a INT, b INT, n NUMERIC);
    CREATE TABLE keyed (a INT PRIMARY KEY, b INT, n NUMERIC);
    INSERT INTO one VALUES ${rows(4)}; INSERT INTO two VALUES ${rows(6)};
    INSERT INTO keyed VALUES (0, 1, 1.0), (1, NULL, 1), (2, 2, 2)`);
  // Where PostgreSQL finds too many rows in a subquery, whether another plan does is a matter of chance.
  const expected = (sql: string) =>
    postgres.query<unknown[]>(sql, [], { rowMode: 'array' }).then(
      (result) => sorted(result.rows),
      (error) => (['21000', '0A000'].includes(error.code) ? undefined : Promise.reject(new Error(`${error.message}: ${sql}`))),
    );

  let answered = 0;
  const compare = async (sql: string, ...readers: string[]) => {
    const want = await expected(sql);
    if (want === undefined) return false;
    answered += Number(want.length > 0);
    for (const [index, database] of databases.entries()) {
      for (const reader of readers) {
        const got = await database.run(reader).then(sorted, (error) => error.stack);
        expect.soft(got, `optimizer ${index === 0 ? 'on' : 'off'}, ${reader.slice(0, 6)}: ${sql}`).toEqual(want);
      }
    }
    return true;
  };
  for (let i = 0; i < QUERIES; i++) {
    const sql = draw.query();
    if (!(await compare(sql, sql)) || i % 4 !== 0) continue;
    for (const database of databases) await database.run(`CREATE MATERIALIZED VIEW v AS ${sql}`);
    const table = draw.pick('one', 'two');
    await everywhere(
      `DELETE FROM ${table} WHERE a = ${draw.pick(0, 1, 2, 3)} OR a IS NULL; INSERT INTO ${table} VALUES ${rows(2)}`,
    );
    await compare(sql, 'TABLE v');
    for (const database of databases) await database.run('DROP MATERIALIZED VIEW v');
  }
  expect(answered).toBeGreaterThan(QUERIES / 2);
});
