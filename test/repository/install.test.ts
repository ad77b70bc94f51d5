import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { matchesLockfile } from '../../scripts/install.js';
import { temporaryDirectory } from '../support/database.ts';

const WANTED = { '': {}, 'node_modules/a': { version: '1.0.0' }, 'node_modules/a-darwin': { version: '1.0.0', optional: true } };

test.each([
  ['nothing is installed', undefined, false, false],
  ['a package is missing', {}, true, false],
  ['a package has another version', { 'node_modules/a': { version: '0.9.0' } }, true, false],
  ['a folder was deleted', { 'node_modules/a': { version: '1.0.0' } }, false, false],
  ['only an optional package is missing', { 'node_modules/a': { version: '1.0.0' } }, true, true],
])('node_modules against the lockfile when %s', (_, installed, hasFolder, matches) => {
  const root = temporaryDirectory();
  writeFileSync(join(root, 'package-lock.json'), JSON.stringify({ packages: WANTED }));
  if (installed) {
    mkdirSync(join(root, 'node_modules', hasFolder ? 'a' : ''), { recursive: true });
    writeFileSync(join(root, 'node_modules/.package-lock.json'), JSON.stringify({ packages: installed }));
  }
  expect(matchesLockfile(root)).toBe(matches);
});

test('the lockfile names no registry, so it installs from any mirror', () => {
  expect(readFileSync(join(import.meta.dirname, '../../package-lock.json'), 'utf8')).not.toContain('"resolved"');
});
