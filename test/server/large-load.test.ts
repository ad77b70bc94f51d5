import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { temporaryDirectory } from '../support/database.ts';
import { serve } from '../support/server.ts';

const ROWS = 12_000;
const textOf = (n: number) => String(n).padStart(1000, 'x');
const CSV = `n,t\n${Array.from({ length: ROWS }, (_, n) => `${n},${textOf(n)}\n`).join('')}`;
const SMALL_CSV = CSV.slice(0, CSV.indexOf('\n', 110_000) + 1);
const SMALL_LOADS = 300;
const INTACT = `SELECT count(*) FROM s WHERE t = lpad(n::text, 1000, 'x')`;

test('large loads, and small ones that fill the WAL, outlast kill -9 and a clean stop', async () => {
  const dataDir = temporaryDirectory();
  const wal = join(dataDir, 'log.db-wal');
  let loaded = 0;
  for (const signal of ['SIGKILL', 'SIGTERM'] as const) {
    const { program, clients } = await serve(['--data-dir', dataDir]);
    if (loaded === 0) await clients.sql('CREATE STREAM s (n INT, t TEXT)');
    const answers = await Promise.all([
      ...Array.from({ length: 2 }, () => clients.post('/v1/ingest/s', 'text/csv', CSV)),
      clients.post('/v1/ingest/s', 'text/csv', gzipSync(CSV), { 'content-encoding': 'gzip' }),
    ]);
    expect(answers.map(({ body }) => body.rows)).toEqual(answers.map(() => ROWS));
    loaded += answers.length * ROWS;
    for (let i = 0; i < SMALL_LOADS; i++) loaded += (await clients.post('/v1/ingest/s', 'text/csv', SMALL_CSV)).body.rows;
    expect(statSync(wal).size).toBeLessThan(SMALL_LOADS * SMALL_CSV.length);
    await program.kill(signal);
    expect(program.stderr).toBe('');
  }
  expect(existsSync(wal)).toBe(false);
  const { clients } = await serve(['--data-dir', dataDir]);
  expect((await clients.sql(INTACT)).rows).toEqual([[loaded]]);
}, 120_000);

test('loads that take turns with the same memory keep their own rows, with NULLs, skipped rows and no last line end', async () => {
  const { clients } = await serve(['--data-dir', temporaryDirectory()]);
  const rows = 60_000;
  const textOfLoad = (load: number, n: number) => (n > rows / 2 && n % 7 === load ? '' : `${load}-${n}-`.repeat(6));
  const csvOf = (load: number) => ['load,n,t,even', ...Array.from({ length: rows }, (_, n) => [load, n, textOfLoad(load, n), n % 2 === 0])].join('\n');
  const isIntact = `t IS NOT DISTINCT FROM CASE WHEN n <= ${rows / 2} OR n % 7 <> load THEN repeat(load || '-' || n || '-', 6) END AND even = (n % 2 = 0)`;
  const counts = `SELECT load, count(*), sum(n)::float8 AS total FROM s WHERE ${isIntact} GROUP BY load`;
  await clients.sql('CREATE STREAM s (load INT, n INT CHECK (n <> 1000), t TEXT, even BOOL)');
  await clients.sql(`CREATE MATERIALIZED VIEW v AS ${counts}`);
  await Promise.all([0, 1, 2].map((load) => clients.post('/v1/ingest/s?on_error=skip', 'text/csv', csvOf(load))));
  const expected = [0, 1, 2].map((load) => [load, rows - 1, (rows * (rows - 1)) / 2 - 1000]);
  for (const query of ['TABLE v', counts]) expect((await clients.sql(`${query} ORDER BY 1`)).rows).toEqual(expected);
}, 60_000);
