import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { SqlError } from '../../src/server/database/index.ts';
import { execute, seededRandom, TestDatabase, type TextRow } from '../support/database.ts';
import { lineOf } from '../support/follower.ts';
import { embeddedPostgres } from '../support/postgres.ts';

const postgres = embeddedPostgres();

/** Runs a statement in both. RESTRICT has had a code of its own only since PostgreSQL 18. */
async function compare(db: TestDatabase, sql: string, anyError = false) {
  const arrange = (rows: TextRow[]) => (sql.includes('ORDER BY') ? rows.map(lineOf) : rows.map(lineOf).toSorted());
  const failed = (code: string) => ({ error: anyError || code.replace('23001', '23503') });
  const expected = await postgres.query(sql).then(
    ({ rows, affectedRows }) => ({ rows: arrange(rows), count: /^(INSERT|UPDATE|DELETE)/.test(sql) ? affectedRows : 0 }),
    (error: { code: string }) => failed(error.code),
  );
  const actual = await execute(db.session, sql).then(
    ({ rows, tag }) => ({ rows: arrange(rows), count: /^(INSERT|UPDATE|DELETE)/.test(sql) ? Number(tag.split(' ').at(-1)) : 0 }),
    (error: SqlError) => (error.code === 'XX000' ? Promise.reject(new Error(sql, { cause: error })) : failed(error.code)),
  );
  expect.soft(actual, sql).toEqual(expected);
}

async function fresh(options = {}) {
  await postgres.reset();
  return TestDatabase.open(options);
}

test.each([false, true])('constraints, ALTER TABLE, schemas and savepoints act as in Postgres (with crashes: %s)', async (crashes) => {
  const db = await fresh();
  const script = readFileSync(new URL('tables.sql', import.meta.url), 'utf8').split('\n').filter((line) => /^[A-Z]/.test(line));
  let hasSettings = false;
  for (const sql of script) {
    await compare(db, sql);
    if (/^(SET|RESET) search_path/.test(sql)) hasSettings = sql.startsWith('SET');
    if (crashes && !hasSettings && db.session.status === 'idle' && /^(ALTER|CREATE [UI]|COMMIT|TRUNCATE)/.test(sql)) await db.crash();
  }
});

test.each([
  [1, {}],
  [2, { memory: 1 }],
  [3, { batchRows: 1 }],
])('random writes and reads through keys and indexes agree with Postgres (seed %i, %o)', async (seed, options) => {
  const random = seededRandom(seed);
  const below = (limit: number) => Math.floor(random() * limit);
  const pick = <T>(...choices: T[]) => choices[below(choices.length)];
  const n = () => below(12);
  const v = () => (random() < 0.15 ? 'NULL' : n());
  const where = (column: string) => `${column} ${pick(`= ${v()}`, `< ${n()}`, `>= ${n()}`, `IN (${v()}, ${n()}, ${n()})`, `BETWEEN ${n()} AND ${n()}`)}`;
  const order = (column: string) => `${column}${pick('', ' DESC')}${pick('', '', ' NULLS FIRST', ' NULLS LAST')}`;
  const db = await fresh(options);
  for (const sql of [
    'CREATE TABLE p (id INT PRIMARY KEY, u INT UNIQUE, a INT, b INT)',
    'CREATE INDEX ON p (a DESC, b NULLS FIRST)',
    'CREATE TABLE c (k INT, j INT, p INT REFERENCES p ON DELETE CASCADE ON UPDATE CASCADE, u INT REFERENCES p (u) ON DELETE SET NULL, PRIMARY KEY (k, j))',
    'CREATE INDEX ON c (p)',
  ]) await compare(db, sql);
  const statements = [
    () => `INSERT INTO p VALUES (${n()}, ${v()}, ${v()}, ${v()})`,
    () => `INSERT INTO p VALUES (${n()}, ${v()}, ${v()}, ${v()}), (${n()}, ${v()}, ${v()}, ${v()}) ON CONFLICT DO NOTHING RETURNING *`,
    () => `INSERT INTO p VALUES (${n()}, ${v()}, ${v()}, 0) ON CONFLICT (${pick('id', 'u')}) DO UPDATE SET a = excluded.a, b = p.b + 1 RETURNING *`,
    () => `INSERT INTO c SELECT ${n()}, id, id, ${pick('u', 'NULL', 'a')} FROM p WHERE ${where('a')}`,
    () => `UPDATE p SET ${pick('id', 'u', 'a')} = ${v()} WHERE id = ${n()}`,
    () => `UPDATE p SET b = ${v()} WHERE ${where('a')}`,
    () => `UPDATE c SET p = ${v()} WHERE ${where('k')} AND ${where('j')}`,
    () => `DELETE FROM ${pick('p', 'c')} WHERE ${pick(`u = ${n()}`, `u IS NULL AND ${n()} < 3`)} RETURNING *`,
    () => `SELECT * FROM p WHERE ${where('a')} AND ${where(pick('b', 'id', 'u'))}`,
    () => `SELECT * FROM p WHERE ${where(pick('a', 'u', 'id'))} ORDER BY ${order(pick('a', 'u', 'id'))}, ${order('b')}, id`,
    () => `SELECT a, b FROM p ORDER BY ${order('a')}, ${order('b')} LIMIT ${below(5)} OFFSET ${below(2)}`,
    () => `SELECT u FROM p WHERE ${where('u')} ORDER BY ${order('u')}`,
    () => `SELECT k, j FROM c WHERE ${where('k')} ORDER BY ${order('k')}, ${order('j')} LIMIT 4`,
    () => `SELECT * FROM c WHERE ${where('p')}`,
  ];
  for (let step = 0; step < 500; step++) {
    const { status } = db.session;
    if (status === 'failed') await compare(db, 'ROLLBACK TO s');
    else if (status === 'idle' && random() < 0.1) for (const sql of ['BEGIN', 'SAVEPOINT s']) await compare(db, sql);
    else if (status !== 'idle' && random() < 0.3) await compare(db, pick('SAVEPOINT s', 'SAVEPOINT s', 'SAVEPOINT s', 'ROLLBACK TO s', 'COMMIT', 'ROLLBACK'));
    else if (status === 'idle' && random() < 0.02) await db.crash();
    // Which of a statement's several faults is found first is not promised.
    else await compare(db, pick(...statements)(), true);
  }
  for (const table of ['p', 'c']) await compare(db, `TABLE ${table}`);
});
