import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { temporaryDirectory } from '../support/database.ts';
import { serve } from '../support/server.ts';

const ROWS = 12_000;
const textOf = (n: number) => String(n).padStart(1000, 'x');
const CSV = `n,t\n${Array.from({ length: ROWS }, (_, n) => `${n},${textOf(n)}\n`).join('')}`;
const INTACT = `SELECT count(*) FROM s WHERE t = lpad(n::text, 1000, 'x')`;

test('loads that fill the WAL several times keep it bounded, and outlast kill -9 and a clean stop', async () => {
  const dataDir = temporaryDirectory();
  const wal = join(dataDir, 'log.db-wal');
  let loaded = 0;
  for (const signal of ['SIGKILL', 'SIGTERM'] as const) {
    const { program, clients } = await serve(['--data-dir', dataDir]);
    if (loaded === 0) await clients.sql('CREATE STREAM s (n INT, t TEXT)');
    const answers = await Promise.all([
      ...Array.from({ length: 5 }, () => clients.post('/v1/ingest/s', 'text/csv', CSV)),
      clients.post('/v1/ingest/s', 'text/csv', gzipSync(CSV), { 'content-encoding': 'gzip' }),
    ]);
    expect(answers.map(({ body }) => body.rows)).toEqual(answers.map(() => ROWS));
    loaded += answers.length * ROWS;
    expect(statSync(wal).size).toBeLessThan(answers.length * CSV.length);
    await program.kill(signal);
    expect(program.stderr).toBe('');
  }
  expect(existsSync(wal)).toBe(false);
  const { clients } = await serve(['--data-dir', dataDir]);
  expect((await clients.sql(INTACT)).rows).toEqual([[loaded]]);
}, 120_000);
