import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { temporaryDirectory } from '../support/database.ts';
import { eventually, freshet, serve } from '../support/server.ts';

async function failure(args: string[], env: Record<string, string> = {}) {
  const program = freshet(['serve', ...args], { FRESHET_DATA_DIR: temporaryDirectory(), ...env });
  expect(await program.exit).toBe(1);
  expect(program.stderr).toMatch(/^.+\n$/);
  return program.stderr;
}

test('prints its version', async () => {
  const program = freshet(['--version']);
  expect(await program.exit).toBe(0);
  expect(program.stdout).toBe(`${JSON.parse(readFileSync('package.json', 'utf8')).version}\n`);
});

test('refuses bad flags and variables', async () => {
  expect(await failure(['--port', '70000'])).toContain('0 to 65535');
  expect(await failure([], { FRESHET_MEMORY: '256' })).toContain('FRESHET_MEMORY');
  expect(await failure([], { FRESHET_DEMO: 'perhaps' })).toContain('FRESHET_DEMO');
  expect(await failure(['--allow-origin', 'localhost:3000'])).toContain('An origin is');
});

test('says when a port or the data directory is taken, and never prints the password', async () => {
  const dataDir = temporaryDirectory();
  const { program, clients } = await serve(['--data-dir', dataDir, '--memory', '64MB'], {
    FRESHET_PASSWORD: 'sesame',
    FRESHET_DEMO: '0',
  });
  expect(await failure(['--http-port', String(clients.httpPort)])).toMatch(/in use.*--http-port/);
  expect(await failure(['--data-dir', dataDir])).toContain(dataDir);
  expect((await (await clients.postgres({ password: 'sesame' })).query('SHOW STREAMS')).rows).toEqual([]);
  expect(await program.kill('SIGTERM')).toBe(0);
  expect(program.stdout + program.stderr).not.toContain('sesame');
});

test('runs the init file whole or not at all, and only once', async () => {
  const file = join(temporaryDirectory(), 'init.sql');
  const args = ['--data-dir', temporaryDirectory(), '--init', file];
  const setup = "CREATE TABLE t (a TEXT);\nINSERT INTO t VALUES ('😀');";
  writeFileSync(file, `${setup} SELECT nope FROM t;`);
  expect(await failure(args)).toBe(`freshet: ${file}:2:36: column "nope" does not exist (42703)\n`);
  writeFileSync(file, `${setup}\nCOMMIT;\nSELECT 1;`);
  expect(await failure(args)).toContain(`${file}:3:1: COMMIT`);

  writeFileSync(file, `BEGIN; ${setup} COMMIT;`);
  for (const said of ['Ran', 'Skipped']) {
    const { program, clients } = await serve(args);
    expect(program.stdout).toContain(`${said} ${file}`);
    expect((await clients.sql('TABLE t')).rows).toEqual([['😀']]);
    expect(await program.kill('SIGINT')).toBe(0);
  }
});

test('the demo fills every view, and starts again on its own data', async () => {
  const args = ['--data-dir', temporaryDirectory(), '--demo'];
  let orders = 0;
  for (let start = 0; start < 2; start++) {
    const { program, clients } = await serve(args);
    const count = async () => (await clients.sql('SELECT count(*) FROM orders')).rows[0][0];
    await eventually(async () => expect(await count()).toBeGreaterThan(orders));
    const views = (await clients.sql('SHOW MATERIALIZED VIEWS')).rows;
    expect(views).toHaveLength(4);
    for (const [view] of views) expect((await clients.sql(`SELECT * FROM ${view}`)).rows).not.toEqual([]);
    orders = await count();
    expect(await program.kill('SIGINT')).toBe(0);
    expect(program.stderr).toBe('');
  }
});
