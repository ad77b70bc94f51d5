import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MODES, type ModeName } from './modes.ts';
import { parseScript } from './parse.ts';
import { runScript } from './run.ts';

const SETUP = 'statement ok\nCREATE TABLE t (k INT); INSERT INTO t VALUES (2), (1)\n\n';

test('the example in the README passes', async () => {
  const [, example] = /```text\n([^]*?)```/.exec(readFileSync(join(import.meta.dirname, 'README.md'), 'utf8'))!;
  expect(await runScript(example, 'plain')).toEqual([]);
});

test.each([
  ['an unexpected error', 'statement ok\nSELECT 1 / 0'],
  ['a missing error', 'statement error\nSELECT 1'],
  ['a wrong SQLSTATE', 'statement error (22003)\nSELECT 1 / 0'],
  ['a wrong message', 'statement error (22012) overflow\nSELECT 1 / 0'],
  ['a wrong position', 'position 9\nstatement error\nSELECT nope'],
  ['a wrong count', 'statement count 1\nDELETE FROM t'],
  ['a missing row', 'query I rowsort\nSELECT k FROM t\n----\n1'],
  ['a wrong order', 'query I\nSELECT k FROM t ORDER BY k\n----\n2\n1'],
  ['a wrong text form', 'query R\nSELECT 1.50\n----\n1.5'],
  ['a wrong width', 'query II\nSELECT 1\n----\n1'],
  ['no result set', 'query I\nDELETE FROM t\n----'],
  ['a missing notice', 'notice\nstatement ok\nSELECT 1'],
  ['an unexpected notice', 'notice none\nstatement ok\nDROP TABLE IF EXISTS missing'],
])('%s fails its record', async (_, record) => {
  expect(await runScript(SETUP + record, 'plain')).toEqual([expect.stringMatching(/^line [45]:/)]);
});

test.each([
  'statment ok\nSELECT 1',
  'statement ok',
  'skipif nothing',
  'position 1\nstatement ok\nSELECT 1',
  'statement ok\nSELECT 1\n----\n1',
])('the script %j is refused', (script) => {
  expect(() => parseScript(script)).toThrow(/^line \d/);
});

test.each(Object.keys(MODES) as ModeName[])('settings and open transactions last in mode %s', async (mode) => {
  const statements = (...sqls: string[]) => sqls.map((sql) => `statement ok\n${sql}\n\n`).join('');
  const script = statements(`SET TIME ZONE 'Asia/Tokyo'`, 'BEGIN', `SET TIME ZONE 'UTC'`, 'DELETE FROM t', 'ROLLBACK');
  const checks = 'query T\nSHOW timezone\n----\nAsia/Tokyo\n\nquery I\nSELECT count(*) FROM t\n----\n2';
  expect(await runScript(SETUP + script + checks, mode)).toEqual([]);
});
