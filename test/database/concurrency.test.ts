import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { execute, run, TestDatabase } from '../support/database.ts';

const lines = (count: number, line: (i: number) => string) => Array.from({ length: count }, (_, i) => `${line(i)}\n`).join('');

async function withSessions(count: number, setup: string) {
  const db = await TestDatabase.open();
  await db.run(setup);
  return { db, sessions: Array.from({ length: count }, () => db.database.connect()) };
}

test('of writers that race for one key exactly one wins, and no increment is lost', async () => {
  const { db, sessions } = await withSessions(16, 'CREATE TABLE t (k INT PRIMARY KEY, n INT)');
  const inserts = await Promise.allSettled(sessions.map((session, i) => run(session, `INSERT INTO t VALUES (${i % 2}, 0)`)));
  expect(inserts.map((each) => (each.status === 'rejected' ? String(each.reason.code) : 'ok')).toSorted()).toEqual([...Array(14).fill('23505'), 'ok', 'ok']);
  await Promise.all(sessions.map((session) => run(session, 'UPDATE t SET n = n + 1')));
  expect(await db.run('SELECT n FROM t')).toEqual([['16'], ['16']]);
});

test('a transaction is invisible until it commits, and then shows in its views at once', async () => {
  const { db, sessions: [writer] } = await withSessions(1, 'CREATE STREAM s (v INT); CREATE MATERIALIZED VIEW total AS SELECT sum(v) FROM s');
  await run(writer, 'BEGIN; INSERT INTO s VALUES (1), (2); CREATE TABLE mine (v INT)');
  expect(await run(writer, 'SELECT count(*) FROM s')).toEqual([['2']]);
  expect([await db.run('TABLE s'), await db.run('TABLE total')]).toEqual([[], [[null]]]);
  await expect(db.run('TABLE mine')).rejects.toMatchObject({ code: '42P01' });
  await run(writer, 'COMMIT');
  expect(await db.run('TABLE total')).toEqual([['3']]);
});

test('a deadlock is an error for one transaction, and the other goes on', async () => {
  const { db, sessions: [a, b] } = await withSessions(2, 'CREATE TABLE x (v INT); CREATE TABLE y (v INT)');
  await run(a, 'BEGIN; INSERT INTO x VALUES (1)');
  await run(b, 'BEGIN; INSERT INTO y VALUES (2)');
  const waiting = run(a, 'INSERT INTO y VALUES (1); COMMIT');
  await setImmediate();
  await expect(run(b, 'INSERT INTO x VALUES (2)')).rejects.toMatchObject({ code: '40P01' });
  await waiting;
  expect(await db.run('TABLE y')).toEqual([['1']]);
});

test.each([
  ['55P03', `SET lock_timeout = '1s'`],
  ['57014', 'SET statement_timeout = 1000'],
])('a wait for a lock ends with %s after %s', async (code, setting) => {
  const { db, sessions: [holder] } = await withSessions(1, 'CREATE TABLE t (v INT)');
  await run(holder, 'BEGIN; INSERT INTO t VALUES (1)');
  await db.run(setting);
  const waiting = db.run('INSERT INTO t VALUES (2)');
  await setImmediate();
  db.clock.advance(1000);
  await expect(waiting).rejects.toMatchObject({ code });
  holder.close();
  await db.run('INSERT INTO t VALUES (3)');
  expect(await db.run('TABLE t')).toEqual([['3']]);
});

test('rows for a stream that was dropped meanwhile are refused, not given to its successor', async () => {
  const { db, sessions: [writer] } = await withSessions(1, 'CREATE STREAM s (v INT)');
  await run(writer, 'BEGIN; INSERT INTO s VALUES (1)');
  await db.run('DROP STREAM s; CREATE STREAM s (v TEXT)');
  await expect(run(writer, 'COMMIT')).rejects.toMatchObject({ code: '42P01' });
  expect(await db.run('TABLE s')).toEqual([]);
});

test('a long scan reads one position while writes go on, and can be cancelled', async () => {
  const { db, sessions: [reader] } = await withSessions(1, 'CREATE TABLE t (k INT PRIMARY KEY, v INT)');
  await execute(db.session, 'COPY t FROM STDIN', lines(20_000, (i) => `${i}\t1`));
  const outcome = await reader.execute(reader.parse('SELECT v FROM t')[0]);
  if (outcome.kind !== 'rows') throw new Error('no rows');
  let sum = 0;
  for await (const rows of outcome.rows) {
    for (const [v] of rows) sum += v as number;
    await db.run(`UPDATE t SET v = 100 WHERE k = ${sum}; DELETE FROM t WHERE k = ${sum + 1}; INSERT INTO t VALUES (${sum + 50_000}, 7)`);
  }
  expect(sum).toBe(20_000);
  const counting = run(reader, 'SELECT count(*) FROM t');
  await setImmediate();
  reader.cancel();
  await expect(counting).rejects.toMatchObject({ code: '57014' });
});

test.each(['TABLE', 'STREAM'])('a view that is built while its %s is written misses nothing and stalls no writer', async (kind) => {
  const { db, sessions: [writer] } = await withSessions(1, `CREATE ${kind} r (k INT, v INT)`);
  await execute(db.session, 'COPY r FROM STDIN', lines(100_000, (i) => `${i % 50}\t${i}`));
  const query = 'SELECT k, count(*), sum(v), min(v) FROM r GROUP BY k';
  const progress = { isBuilt: false, writes: 0 };
  await db.run('BEGIN');
  const building = db.run(`CREATE MATERIALIZED VIEW v AS ${query}`).finally(() => (progress.isBuilt = true));
  while (!progress.isBuilt) await run(writer, `INSERT INTO r VALUES (${++progress.writes}, -1)`);
  await building;
  if (kind === 'TABLE') await run(writer, 'DELETE FROM r WHERE v BETWEEN 0 AND 500');
  await db.run('COMMIT');
  expect(progress.writes).toBeGreaterThan(2);
  await db.crash();
  expect(await db.run('SELECT * FROM v ORDER BY k')).toEqual(await db.run(`${query} ORDER BY k`));
});

test('a load too large to keep in memory is read back from the log, whole or not at all', async () => {
  const { db } = await withSessions(0, 'CREATE STREAM s (n INT, filler TEXT); CREATE MATERIALIZED VIEW v AS SELECT count(*), sum(n) FROM s');
  const body = lines(20_000, (i) => `${i}\t${'x'.repeat(1000)}`);
  await expect(execute(db.session, 'COPY s FROM STDIN', `${body}oops\t\n`)).rejects.toMatchObject({ code: '22P02' });
  await execute(db.session, 'COPY s FROM STDIN', body);
  expect(await db.run('TABLE v')).toEqual([['20000', '199990000']]);
});

test('of writers that race for a unique value exactly one wins, also when another has just freed it', async () => {
  const { db, sessions } = await withSessions(8, 'CREATE TABLE t (id SERIAL, u INT UNIQUE)');
  const race = () => sessions.map((session) => run(session, 'INSERT INTO t (u) VALUES (1)'));
  expect((await Promise.allSettled(race())).filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
  const deleting = db.run('DELETE FROM t');
  expect((await Promise.allSettled(race())).filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
  await deleting;
  expect(await db.run('SELECT count(*) FROM t')).toEqual([['1']]);
});

test.each([0, 1])('a parent cannot be deleted from under a child that is being inserted (order %i)', async (first) => {
  const { db, sessions } = await withSessions(2, 'CREATE TABLE p (id INT PRIMARY KEY); CREATE TABLE c (p INT REFERENCES p); INSERT INTO p VALUES (1)');
  const statements = ['INSERT INTO c VALUES (1)', 'DELETE FROM p'];
  const outcomes = await Promise.allSettled(sessions.map((session, i) => run(session, statements[(first + i) % 2])));
  expect(outcomes.filter(({ status }) => status === 'rejected')).toMatchObject([{ reason: { code: '23503' } }]);
  expect(await db.run('TABLE c')).toEqual(await db.run('TABLE p'));
});

test('FOR UPDATE keeps other writers out, and NOWAIT says so at once', async () => {
  const { db, sessions: [a, b] } = await withSessions(2, 'CREATE TABLE t (n INT); INSERT INTO t VALUES (1)');
  await run(a, 'BEGIN; SELECT * FROM t FOR UPDATE');
  await expect(db.run('SELECT * FROM t FOR UPDATE NOWAIT')).rejects.toMatchObject({ code: '55P03' });
  const waiting = run(b, 'SELECT * FROM t FOR UPDATE');
  await run(a, 'UPDATE t SET n = 2; COMMIT');
  expect(await waiting).toEqual([['2']]);
});

test('a write that waited behind ALTER TABLE obeys the new definition', async () => {
  const { db, sessions: [a, b] } = await withSessions(2, 'CREATE TABLE t (n INT)');
  await run(a, `BEGIN; ALTER TABLE t ADD COLUMN note TEXT DEFAULT 'new', ALTER n TYPE BIGINT`);
  const waiting = run(b, 'INSERT INTO t VALUES (1)');
  await setImmediate();
  await run(a, 'COMMIT');
  await waiting;
  expect(await db.run('TABLE t')).toEqual([['1', 'new']]);
});

test('REPEATABLE READ sees tables, streams and views at one position, and cannot write', async () => {
  const setup = 'CREATE TABLE t (n INT PRIMARY KEY); CREATE STREAM s (n INT); CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM s';
  const { db, sessions: [reader] } = await withSessions(1, setup);
  const counts = 'SELECT (SELECT count(*) FROM t WHERE n = 1), (SELECT count(*) FROM s), (TABLE v)';
  await run(reader, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
  await db.run('INSERT INTO t VALUES (1); INSERT INTO s VALUES (1)');
  expect(await run(reader, counts)).toEqual([['0', '0', '0']]);
  await expect(run(reader, 'DELETE FROM t')).rejects.toMatchObject({ code: '0A000' });
  expect(await run(reader, `ROLLBACK; ${counts}`)).toEqual([['1', '1', '1']]);
});

test.each([
  'SELECT max(window_start) FROM',
  'SELECT k, count(*) FROM',
  'CREATE MATERIALIZED VIEW v AS SELECT k, count(*) FROM',
])('windows that multiply their rows let other clients in, and can be cancelled: %s', async (start) => {
  const { db, sessions: [busy] } = await withSessions(1, `CREATE STREAM s (k INT, ts TIMESTAMP, WATERMARK FOR ts AS ts);
    INSERT INTO s SELECT i, '2026-01-01' FROM generate_series(1, 4000) i`);
  const groups = start.includes('count') ? 'GROUP BY k, window_start, window_end' : '';
  const working = run(busy, `${start} HOP(s, ts, '1 second', '10000 seconds') ${groups}`);
  for (let turn = 0; turn < 5; turn++) await setImmediate();
  expect(await db.run('SELECT count(*) FROM s')).toEqual([['4000']]);
  busy.cancel();
  await expect(working).rejects.toMatchObject({ code: '57014' });
});

test.each(['TABLE other', 'SHOW TABLES', 'UPDATE t SET n = 1'])('%s can be cancelled while it waits for a long commit', async (statement) => {
  const { db, sessions: [writer] } = await withSessions(1, `CREATE TABLE t (n INT); CREATE TABLE other (n INT);
    CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM t, generate_series(1, n)`);
  const writing = run(writer, 'INSERT INTO t VALUES (1000000)');
  for (let turn = 0; turn < 10; turn++) await setImmediate();
  const waiting = db.run(statement).catch((error) => error.code);
  await setImmediate();
  db.session.cancel();
  expect(await Promise.race([waiting, writing])).toBe('57014');
  await writing;
  expect(await db.run('TABLE v')).toEqual([['1000000']]);
});
