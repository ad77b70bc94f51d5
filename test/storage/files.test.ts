import { copyFileSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { openDatabase } from '../../src/server/database/index.ts';
import { Decimal, Interval } from '../../src/sql/types/value.ts';
import { decode, encode } from '../../src/storage/codec.ts';
import { LOG_FORMAT } from '../../src/storage/log/format.ts';
import { openFile } from '../../src/storage/sqlite.ts';
import { STATE_FORMAT } from '../../src/storage/state/file/format.ts';
import { temporaryDirectory, TestDatabase, testEnvironment } from '../support/database.ts';

const open = (dataDir: string) => openDatabase({ dataDir, environment: testEnvironment() });

function withFile<T>(directory: string, name: string, use: (file: Sqlite.Database) => T): T {
  const file = new Sqlite(join(directory, name));
  try {
    return use(file);
  } finally {
    file.close();
  }
}

async function closedDatabase() {
  const db = await TestDatabase.open();
  await db.run(`CREATE STREAM s (v TEXT); CREATE TABLE t (v TEXT); INSERT INTO s VALUES ('kept'); INSERT INTO t VALUES ('kept')`);
  await db.database.close();
  return db;
}

test('every kind of value is stored exactly', () => {
  const values = [null, true, false, 0, -0, 255, 256, -1, 2 ** 31, 0.1, Number.NaN, -Infinity, 2n ** 70n, '', 'é😀', 'x'.repeat(200_000)];
  const nested = { values, more: [new Decimal(2n ** 80n, 3), new Interval(1, -2, 3), [[]]], ['__proto__']: 1 };
  expect(decode(encode(nested))).toStrictEqual(nested);
});

test.each([LOG_FORMAT, STATE_FORMAT])('a file syncs every commit, also when it is opened again', (format) => {
  const path = join(temporaryDirectory(), 'file.db');
  for (const identity of ['first', 'second']) {
    const file = openFile(path, format, identity);
    expect(['synchronous', 'auto_vacuum'].map((name) => file.connection.pragma(name, { simple: true }))).toEqual([2, 2]);
    expect(file.identity).toBe('first');
    file.connection.close();
  }
});

test('a data directory has one owner', async () => {
  const db = await TestDatabase.open();
  await expect(open(db.dataDir)).rejects.toMatchObject({ code: '55006' });
  await db.restart();
  await expect(open(db.dataDir)).rejects.toMatchObject({ code: '55006' });
});

test.each(['log.db', 'state.db'])('a newer %s is refused untouched', async (name) => {
  const { dataDir } = await closedDatabase();
  withFile(dataDir, name, (file) => file.pragma('user_version = 99'));
  const before = readFileSync(join(dataDir, name));
  await expect(open(dataDir)).rejects.toThrow(/written by a newer Freshet/);
  expect(readFileSync(join(dataDir, name)).equals(before)).toBe(true);
});

test.each(['log.db', 'state.db'])('a %s that is missing, or from another database, is noticed', async (name) => {
  const [{ dataDir }, other] = [await closedDatabase(), await closedDatabase()];
  rmSync(join(dataDir, name));
  await expect(open(dataDir)).rejects.toThrow(`${name}" is missing`);
  copyFileSync(join(other.dataDir, name), join(dataDir, name));
  await expect(open(dataDir)).rejects.toThrow(/belong to different databases/);
});

test.each([
  ['log.db', 'parts', 's'],
  ['state.db', 'blocks', 't'],
])('damage in %s is reported by name, not served', async (name, table, relation) => {
  const db = await closedDatabase();
  withFile(db.dataDir, name, (file) => file.exec(`UPDATE ${table} SET bytes = CAST(replace(hex(bytes), '6B', '6C') AS BLOB) WHERE instr(bytes, 'kept')`));
  await db.restart();
  await expect(db.run(`SELECT * FROM ${relation}`)).rejects.toMatchObject({ code: 'XX001', message: expect.stringContaining(name) });
});

const chunkFiles = (db: TestDatabase) => readdirSync(join(db.dataDir, 'chunks'), { recursive: true, encoding: 'utf8' }).filter((path) => path.includes('/'));

test.each([
  ['changed', (path: string) => writeFileSync(path, readFileSync(path).fill('y', 5000, 5001))],
  ['cut short', (path: string) => truncateSync(path, 5000)],
  ['missing', rmSync],
])("a chunk's file that is %s is reported by name, not served", async (_, harm) => {
  const db = await TestDatabase.open();
  await db.run(`CREATE STREAM s (v TEXT); INSERT INTO s VALUES (repeat('x', 3000000))`);
  expect(await db.run(`SELECT v = repeat('x', 3000000) FROM s`)).toEqual([['t']]);
  harm(join(db.dataDir, 'chunks/0/1'));
  await expect(db.run('TABLE s')).rejects.toMatchObject({ code: 'XX001', message: expect.stringContaining('chunks/0/1" is damaged') });
});

test('chunks of a load that never committed are deleted at the next start', async () => {
  const db = await TestDatabase.open();
  const chunks = () => withFile(db.dataDir, 'log.db', (file) => file.prepare('SELECT count(*) FROM chunks').pluck().get());
  await db.run('CREATE STREAM s (v TEXT)');
  await db.run(`BEGIN; INSERT INTO s VALUES (repeat('x', 100000)); INSERT INTO s VALUES (repeat('x', 200000)); SELECT count(*) FROM s`);
  expect([chunks(), chunkFiles(db)]).toEqual([2, ['0/2']]);
  // As if the crash came between a file and its row.
  writeFileSync(join(db.dataDir, 'chunks/0/3'), 'unfinished');
  await db.crash();
  expect([chunks(), chunkFiles(db)]).toEqual([0, []]);
  expect(await db.run('SELECT count(*) FROM s')).toEqual([['0']]);
});

test('chunks that share a file are each read back, and the file goes only with the last of them', async () => {
  const db = await TestDatabase.open();
  const rows = (letter: string) => `INSERT INTO s SELECT repeat('${letter}', 1000) FROM generate_series(1, 3000)`;
  const counts = 'SELECT left(v, 1), count(*) FROM s GROUP BY 1 ORDER BY 1';
  await db.run('CREATE STREAM s (v TEXT)');
  await db.run(`BEGIN; ${rows('a')}; SAVEPOINT p; ${rows('b')}; ROLLBACK TO p; ${rows('c')}; COMMIT`);
  const chunks = withFile(db.dataDir, 'log.db', (file) => file.prepare('SELECT count(*) FROM chunks').pluck().get());
  expect(chunkFiles(db).length).toBeLessThan(chunks);
  await db.crash();
  expect(await db.run(counts)).toEqual([['a', '3000'], ['c', '3000']]);
  await db.run('DROP STREAM s');
  await db.run('CHECKPOINT; CHECKPOINT');
  expect(chunkFiles(db)).toEqual([]);
});

test('after a checkpoint the log keeps only the rows of streams', async () => {
  const db = await TestDatabase.open();
  await db.run('CREATE STREAM s (v INT); CREATE STREAM gone (v TEXT); CREATE TABLE t (v INT)');
  await db.run(`INSERT INTO s VALUES (1); INSERT INTO t VALUES (2); INSERT INTO gone VALUES (repeat('x', 200000))`);
  await db.run('DROP STREAM gone');
  // A checkpoint begins only once the one before has freed its disk.
  await db.run('CHECKPOINT; CHECKPOINT');
  const count = (table: string) => withFile(db.dataDir, 'log.db', (file) => file.prepare(`SELECT count(*) FROM ${table}`).pluck().get());
  expect(['commits', 'parts', 'chunks'].map(count)).toEqual([1, 1, 0]);
  expect(chunkFiles(db)).toEqual([]);
  await db.crash();
  expect([await db.run('TABLE s'), await db.run('TABLE t')]).toEqual([[['1']], [['2']]]);
});
