import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { PackedRows } from '../../src/dataflow/batch/packed-rows.ts';
import { Decimal, Interval, type Value } from '../../src/sql/types/value.ts';
import { DerivedCache, Shelf } from '../../src/storage/state/derived-cache.ts';
import { OrderedReader } from '../../src/storage/state/ordered-reader.ts';
import { run, seededRandom, TestDatabase } from '../support/database.ts';

const ROWS = 10_000;
const FILL = `CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t SELECT i, 1 FROM generate_series(1, ${ROWS}) i`;

test('packed rows give back every value as it was', () => {
  const kinds: fc.Arbitrary<Value>[] = [
    fc.integer(),
    fc.constantFrom(0, -0, 1),
    fc.double(),
    fc.constantFrom(1, 2n ** 60n),
    fc.string({ maxLength: 2 }),
    fc.boolean(),
    fc.maxSafeInteger().map((unscaled) => new Decimal(unscaled, 2)),
    fc.constantFrom(new Decimal(10, 1), new Decimal(1, 0), new Decimal(NaN, 0), new Decimal(2n ** 60n, 0)),
    fc.constant(new Interval(1, 2, 3)),
  ];
  const columns = fc.oneof(...kinds.flatMap((kind) => [kind, fc.option(kind)]).map((kind) => fc.array(kind, { minLength: 2 })));
  const property = fc.property(columns, (values) => {
    const rows = values.map((value) => [value]);
    const packed = new PackedRows(rows, 1);
    expect(packed.open().rows()).toEqual(rows);
    expect(packed.open().slice(1, rows.length).rows()).toEqual(rows.slice(1));
    expect(packed.open().row(1)).toEqual(rows[1]);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('a shelf takes room from others, never from itself, and gives all of it back', () => {
  const host = { usedBytes: 0 };
  const cache = new DerivedCache(100, host);
  const [first, second] = [new Shelf(cache), new Shelf(cache)];
  const held = (shelf: typeof first) => [0, 1, 2].filter((id) => shelf.get(id));
  for (const id of [0, 1, 2]) first.add(id, () => ({ bytes: 50 }));
  expect(held(first)).toEqual([0, 1]);
  second.add(0, () => ({ bytes: 10 }));
  second.add(1, () => ({ bytes: 1000 }));
  expect([held(first), held(second), host.usedBytes]).toEqual([[1], [0], 60]);
  first.clear();
  second.clear();
  expect(host.usedBytes).toBe(0);
});

test('a second scan reads the leaves of only the stretch that changed', async () => {
  const db = await TestDatabase.open();
  await db.run(FILL);
  await db.run('SELECT sum(v) FROM t');
  await db.run('UPDATE t SET v = 2 WHERE id = 5000');
  const reads = vi.spyOn(OrderedReader.prototype, 'keysUnder');
  expect(await db.run('SELECT sum(v) FROM t')).toEqual([[`${ROWS + 1}`]]);
  expect(reads).toHaveBeenCalledTimes(1);
  reads.mockRestore();
});

test.each([256 << 20, 200_000])('scans see their own position as a table changes, in %i bytes', async (memory) => {
  const db = await TestDatabase.open({ memory });
  const random = seededRandom(7);
  const model = new Map(Array.from({ length: ROWS }, (_, i) => [i + 1, 1]));
  const totals = () => [[`${model.size}`, `${[...model].reduce((sum, [id, v]) => sum + id * v, 0)}`]];
  const query = 'SELECT count(*), coalesce(sum(id * v), 0) FROM t';
  const reader = db.database.connect({});
  await db.run(FILL);
  for (let step = 2; step < 14; step++) {
    const before = totals();
    await run(reader, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
    const from = step === 9 ? 1 : 1 + Math.floor(random() * ROWS);
    const to = step === 9 ? 2 * ROWS : from + Math.floor(random() ** 3 * 5000);
    if (step % 3 === 0) await db.run(`DELETE FROM t WHERE id BETWEEN ${from} AND ${to}`);
    else await db.run(`INSERT INTO t SELECT i, ${step} FROM generate_series(${from}, ${to}) i ON CONFLICT (id) DO UPDATE SET v = ${step}`);
    for (let id = from; id <= to; id++) {
      if (step % 3 === 0) model.delete(id);
      else model.set(id, step);
    }
    for (let twice = 0; twice < 2; twice++) {
      expect(await run(reader, query)).toEqual(before);
      expect(await db.run(query)).toEqual(totals());
    }
    await run(reader, 'COMMIT');
  }
});

test('a scanned table shows a column that is added', async () => {
  const db = await TestDatabase.open();
  await db.run(FILL);
  await db.run('SELECT sum(v) FROM t');
  await db.run('BEGIN; ALTER TABLE t ADD w INT DEFAULT 5; SELECT sum(w) FROM t; ROLLBACK');
  await db.run('ALTER TABLE t ADD w INT DEFAULT 3');
  expect(await db.run('SELECT sum(w) FROM t')).toEqual([[`${3 * ROWS}`]]);
});

test('a text is described anew when the catalog, the search path or its declared types change', async () => {
  const db = await TestDatabase.open();
  const describe = (declared?: 'bigint') =>
    db.session.describe(db.session.parse('SELECT *, $1 AS p FROM t')[0], declared && [{ name: declared }]).columns?.map(({ name, type }) => `${name} ${type.name}`);
  await db.run('CREATE TABLE t (a TEXT); CREATE SCHEMA s; CREATE TABLE s.t (c TEXT)');
  expect(describe()).toEqual(['a text', 'p text']);
  await db.run('BEGIN; ALTER TABLE t ADD b TEXT');
  expect(describe()).toEqual(['a text', 'b text', 'p text']);
  await db.run('ROLLBACK');
  expect(describe()).toEqual(['a text', 'p text']);
  await db.run('SET search_path = s');
  expect(describe()).toEqual(['c text', 'p text']);
  expect(describe('bigint')).toEqual(['c text', 'p bigint']);
});
