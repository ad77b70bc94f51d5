// Holds src/ to the import rules in rooms/rules.js.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkRooms } from './rooms/check.js';

const root = join(import.meta.dirname, '../src');
const paths = readdirSync(root, { recursive: true, encoding: 'utf8' }).filter((path) => /\.[jt]s$/.test(path));
const violations = checkRooms(Object.fromEntries(paths.map((path) => [path, readFileSync(join(root, path), 'utf8')])));

for (const violation of violations) console.error(violation);
console.log(`rooms: ${paths.length} files, ${violations.length} violations`);
process.exitCode = violations.length === 0 ? 0 : 1;
