import { isIPv6 } from 'node:net';
import { resolve } from 'node:path';
import { type Database, SUPERUSER } from '../database/index.ts';
import { errorFields } from '../monitor/error-fields.ts';
import { Log } from '../monitor/log.ts';
import { type RecoveringServer, startRecoveringServer } from '../recovering-server.ts';
import { createDemo, feedDemo } from './demo.ts';
import { readInitFile, runInitFile } from './init.ts';
import { defaultMemory, defaultWorkers } from './machine-defaults.ts';
import type { ServeFlags } from './serve-command.ts';
import { collectAfterLoads, compileLess, keepFreedMemory, keepHeapHeadroom, mostMemory } from './v8-settings.ts';

const SIGNALS = ['SIGINT', 'SIGTERM'] as const;
/** RFC 7518 asks for a key as long as the hash. */
const LEAST_SECRET_BYTES = 32;

/** Serves until a signal says to stop. */
export async function serve(flags: ServeFlags, version: string): Promise<void> {
  const log = openLog(flags);
  const init = flags.init === undefined ? undefined : await readInitFile(flags.init);
  const prepare = async (database: Database): Promise<void> => {
    if (init)
      console.log((await runInitFile(database, init)) ? `Ran ${init.path}` : `Skipped ${init.path}: the database is not new`);
    if (flags.demo) await createDemo(database);
  };

  // Recovery and the init file are safe to cut off at any point, and may be long.
  let onSignal = (_signal: string): void => process.exit(0);
  // The handlers stay, because a terminal and a parent such as npm may each deliver the same Ctrl-C.
  for (const signal of SIGNALS) process.on(signal, () => onSignal(signal));
  const memory = Math.min(flags.memory ?? defaultMemory(), mostMemory());
  keepHeapHeadroom(memory);
  keepFreedMemory(memory);
  compileLess();
  const environment = { noteGarbage: collectAfterLoads() };
  const workers = flags.workers ?? defaultWorkers(memory);
  const whileServing = (database: Database): (() => void) | undefined =>
    flags.demo ? feedDemo(database, (error) => log.write('error', 'fault', { message: 'the demo has stopped', ...errorFields(error) })) : undefined;
  const server = await startRecoveringServer({ ...flags, memory, workers, log, allowOrigins: flags.allowOrigin, prepare, whileServing, environment });
  for (const warning of warningsAbout(flags)) log.write('warn', 'configuration', { message: warning });
  log.write('info', 'ready', { version, pid: process.pid, host: flags.host, port: server.port, http_port: server.httpPort, memory_bytes: memory, workers });
  console.log(banner(server, flags, version));

  log.write('info', 'stopping', { signal: await Promise.race([new Promise<string>((stop) => (onSignal = stop)), server.failure]) });
  // All that was acknowledged is in the log, so to leave early only makes the next start longer.
  setTimeout(() => {
    server.disconnect();
    log.write('warn', 'stopped', { message: 'the time ran out; the next start will replay the log' });
    process.exit(0);
  }, flags.shutdownTimeout * 1000);
  await server.close();
  log.write('info', 'stopped');
  process.exit(0);
}

function openLog({ logLevel: level, logFormat: format }: ServeFlags): Log {
  const log = new Log({ level, format, write: (line) => void process.stderr.write(line) });
  // The server outlives whatever reads its log.
  process.stderr.on('error', () => undefined);
  // Node's own report would print the error's message and fields, which may hold rows.
  process.on('uncaughtException', (error) => {
    log.write('error', 'crash', errorFields(error));
    process.exit(1);
  });
  return log;
}

function* warningsAbout({ password, jwtSecret, allowOrigin, memory = 0 }: ServeFlags): Iterable<string> {
  if (memory > mostMemory()) {
    yield `--memory is held to ${Math.floor(mostMemory() / 2 ** 20)}MB, half of Node's heap; for more, set NODE_OPTIONS=--max-old-space-size=${Math.ceil(memory / 2 ** 19)}`;
  }
  if (jwtSecret === undefined) {
    if (password === undefined && allowOrigin?.includes('*')) yield 'with --allow-origin "*" and no --password, any web page that you open is the superuser';
    return;
  }
  if (password === undefined) yield 'without --password, a program on this machine needs no token, and is then the superuser';
  if (Buffer.byteLength(jwtSecret) < LEAST_SECRET_BYTES) yield `a JWT secret of under ${LEAST_SECRET_BYTES} bytes may be guessed from any token`;
}

function banner({ port, httpPort }: RecoveringServer, flags: ServeFlags, version: string): string {
  // An address that means "all of them" is not one to connect to.
  const host = flags.host === '0.0.0.0' || flags.host === '::' ? '127.0.0.1' : flags.host;
  const authority = isIPv6(host) ? `[${host}]` : host;
  return [
    `Freshet ${version} is ready, with its data in ${resolve(flags.dataDir)}`,
    `  psql postgres://${SUPERUSER.name}@${authority}:${port}/${SUPERUSER.name}`,
    `  ${flags.tlsCert === undefined ? 'http' : 'https'}://${authority}:${httpPort}`,
  ].join('\n');
}
