// Paths are relative to src/. Each rule gives the reason why something is forbidden, or nothing.
import { isBuiltin } from 'node:module';

const DATABASE_DOOR = 'server/database/index.ts';
const PROGRAM_DOOR = 'server/database/programs.ts';
const SDK = 'clients/sdk/';
const ENVIRONMENT = 'server/database/environment.ts';

/** The first room whose folder holds a file is its room. What is left of `server/` are the protocols. */
const ROOMS = [
  { folder: 'sql/', mayImport: [] },
  { folder: 'parquet/', mayImport: [] },
  { folder: 'wasm/', mayImport: [] },
  { folder: 'storage/', mayImport: ['sql/', 'wasm/'] },
  { folder: 'dataflow/', mayImport: ['sql/', 'wasm/', 'storage/'] },
  { folder: 'server/database/', mayImport: ['sql/', 'storage/', 'dataflow/'] },
  { folder: 'server/', mayImport: [DATABASE_DOOR, 'parquet/'], seesWorld: true },
  { folder: SDK, mayImport: [], seesWorld: true },
  { folder: 'clients/', mayImport: [SDK, 'parquet/'], seesWorld: true },
  { folder: 'pipeline/', mayImport: ['sql/', SDK] },
  { folder: 'embedded/', mayImport: ['sql/', 'pipeline/', 'server/', DATABASE_DOOR, PROGRAM_DOOR, SDK], seesWorld: true },
];

/** `module` is for loading a library on first use; what it loads is checked like an import. */
const PURE_MODULES = new Set(['assert', 'buffer', 'crypto', 'module', 'string_decoder', 'util']);
const SOCKET_MODULES = new Set(['dgram', 'dns', 'http', 'http2', 'https', 'net', 'tls', 'fastify', 'ws']);
const IO_GLOBALS = /^(process\.\w+|console\.\w+|fetch)$/;
const CLOCK = /^(Date|Date\.now|new Date\(\)|performance\.now|process\.(hrtime|uptime)|(timers(\/promises)?\.)?set(Timeout|Interval))$/;
const RANDOMNESS = /^(Math\.random|crypto\.(random\w+|getRandomValues))$/;

/** A data directory's identity must never repeat, not even under a seed, and no result depends on it. */
const IDENTITY = { path: 'storage/storage.ts', name: 'crypto.randomUUID' };

/** The JavaScript engine's code is a file, as the parser's is. */
const ENGINE_LOADER = { path: 'sql/sandbox/quickjs.ts', specifier: 'node:fs' };

const roomOf = (path) => ROOMS.find(({ folder }) => path.startsWith(folder));

export function checkPlace(path) {
  return roomOf(path) === undefined ? 'is in no room' : undefined;
}

export function checkFileImport(path, target) {
  const room = roomOf(path);
  const targetRoom = roomOf(target);
  if (room === targetRoom || room.mayImport.includes(targetRoom?.folder) || room.mayImport.includes(target)) return undefined;
  return `imports ${target}, but ${room.folder} may import ${room.mayImport.join(', ') || 'no other room'}`;
}

export function checkPackageImport(path, specifier) {
  if (path === ENGINE_LOADER.path && specifier === ENGINE_LOADER.specifier) return undefined;
  const { folder } = roomOf(path);
  const [name] = specifier.replace(/^node:/, '').split('/');
  if (name === 'better-sqlite3' && folder !== 'storage/') return 'imports better-sqlite3, which only storage/ may';
  if (folder === 'sql/' && isBuiltin(specifier) && !PURE_MODULES.has(name)) return `imports ${specifier}, but sql/ does no I/O`;
  if (!roomOf(path).seesWorld && SOCKET_MODULES.has(name)) return `imports ${specifier}, but ${folder} opens no sockets`;
  return undefined;
}

export function checkUse(path, name) {
  const { folder, seesWorld } = roomOf(path);
  if (seesWorld || path === ENVIRONMENT || (path === IDENTITY.path && name === IDENTITY.name)) return undefined;
  if (CLOCK.test(name) || RANDOMNESS.test(name)) return `uses ${name}, but the clock and randomness come from ${ENVIRONMENT}`;
  if (folder === 'sql/' && IO_GLOBALS.test(name)) return `uses ${name}, but sql/ does no I/O`;
  return name === 'fetch' ? `uses fetch, but ${folder} opens no sockets` : undefined;
}
