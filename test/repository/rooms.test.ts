import { expect, test } from 'vitest';
import { checkRooms } from '../../scripts/rooms/check.js';

test.each([
  ['sql/a.ts', `import type { A } from '../storage/a.ts';`, 'sql/ may import no other room'],
  ['storage/a.ts', `export * from '../dataflow/a.ts';`, 'storage/ may import sql/'],
  ['dataflow/a/b.ts', `await import('../../server/database/index.ts');`, 'dataflow/ may import sql/, wasm/, storage/'],
  ['server/database/a.ts', `import '../http/a.ts';`, 'imports server/http/a.ts'],
  ['server/http/a.ts', `export { a } from '../database/session.ts';`, 'may import server/database/index.ts'],
  ['server/pgwire/a.ts', `type A = import('../../sql/errors.ts').A;`, 'may import server/database/index.ts'],
  ['clients/a.ts', `import { a } from '../server/database/index.ts';`, 'clients/ may import clients/sdk/'],
  ['clients/sdk/a.ts', `import { a } from '../../embedded/index.ts';`, 'clients/sdk/ may import no other room'],
  ['pipeline/a.ts', `import { a } from '../dataflow/job.ts';`, 'pipeline/ may import sql/, clients/sdk/'],
  ['pipeline/a.ts', `import net from 'node:net';`, 'no sockets'],
  ['server/http/a.ts', `import { a } from '../database/programs.ts';`, 'may import server/database/index.ts'],
  ['embedded/a.ts', `import { a } from '../server/database/session.ts';`, 'imports server/database/session.ts'],
  ['sql/a.ts', `import '../../test/a.ts';`, 'imports ../test/a.ts'],
  ['dataflow/a.ts', `import Sqlite from 'better-sqlite3';`, 'only storage/'],
  ['sql/a.ts', `import { readFile } from 'node:fs/promises';`, 'no I/O'],
  ['sql/a.ts', `import fs from 'fs';`, 'no I/O'],
  ['sql/a.ts', `createRequire(import.meta.url)('node:fs');`, 'no I/O'],
  ['sql/a.ts', `const zone = process.env.TZ;`, 'no I/O'],
  ['dataflow/a.ts', `import net from 'node:net';`, 'no sockets'],
  ['dataflow/a.ts', `await fetch(url);`, 'no sockets'],
  ['sql/a.ts', `const now = Date.now();`, 'uses Date.now'],
  ['sql/a.ts', 'const now = `${new Date()}`;', 'uses new Date()'],
  ['sql/a.ts', `const random = globalThis.Math['random'];`, 'uses Math.random'],
  ['storage/a.ts', `import { randomUUID as id } from 'node:crypto';`, 'uses crypto.randomUUID'],
  ['dataflow/a.ts', `performance.now();`, 'uses performance.now'],
  ['server/database/a.ts', `setTimeout(task, 5);`, 'uses setTimeout'],
  ['utilities/a.ts', ``, 'is in no room'],
])('%s may not hold %s', (path, text, reason) => {
  expect(checkRooms({ [path]: text })).toEqual([expect.stringContaining(reason)]);
});

test.each([
  ['sql/a.ts', `import { createHash } from 'node:crypto'; new Date(0); Date.UTC(1970); // Date.now()\n'Math.random()';`],
  ['storage/a.ts', `import Sqlite from 'better-sqlite3'; import 'node:fs'; import '../sql/a.ts';`],
  ['server/database/a.ts', `import '../../sql/a.ts'; import '../../storage/a.ts'; import '../../dataflow/a.ts';`],
  ['server/database/environment.ts', `Date.now(); Math.random();`],
  ['server/cli/a.ts', `import '../database/index.ts'; import '../http/a.ts'; import 'node:net'; Date.now();`],
])('%s may hold %s', (path, text) => {
  expect(checkRooms({ [path]: text })).toEqual([]);
});

test('a violation names its line', () => {
  const violations = checkRooms({ 'sql/a.ts': `// ééééééééé\n\nDate.now();\n\n\n` });
  expect(violations).toEqual([expect.stringMatching(/^src\/sql\/a\.ts:3: /)]);
});

test('a cycle is found unless one of its imports is erased', () => {
  const ring = (last: string) =>
    checkRooms({ 'sql/a.ts': `import './b.ts';`, 'sql/b.ts': `export * from './c.ts';`, 'sql/c.ts': `${last} from './a.ts';` });
  const cycle = ['import cycle: sql/a.ts -> sql/b.ts -> sql/c.ts -> sql/a.ts'];
  expect(ring('import { a }')).toEqual(cycle);
  expect(ring('import { type A }')).toEqual(cycle);
  expect(ring('import type { A }')).toEqual([]);
});
