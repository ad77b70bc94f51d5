import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, chownSync, existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import pg from 'pg';
import { freePorts, scratchDirectory, start, waitUntilReady } from '../machine.js';

const VERSIONS = '/usr/lib/postgresql';
const HOST = '127.0.0.1';
const NOBODY = 65_534;
const isRoot = process.getuid() === 0;

function newestBinaries() {
  const versions = existsSync(VERSIONS) ? readdirSync(VERSIONS).toSorted((a, b) => b - a) : [];
  return versions.map((version) => join(VERSIONS, version, 'bin')).find((bin) => existsSync(join(bin, 'initdb')));
}

function install() {
  if (!isRoot || !existsSync('/usr/bin/apt-get')) throw new Error("this needs Debian's or Ubuntu's PostgreSQL: sudo apt-get install postgresql");
  const options = { stdio: ['ignore', 2, 2], env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } };
  execFileSync('apt-get', ['update'], options);
  execFileSync('apt-get', ['install', '--yes', '--no-install-recommends', 'postgresql'], options);
  return newestBinaries();
}

/** Runs `body` against a new PostgreSQL cluster, with default settings but for `shared_buffers`. */
export async function withPostgres(memoryMb, body) {
  const bin = newestBinaries() ?? install();
  const [port] = await freePorts(1);
  const dataDir = scratchDirectory('postgres');
  // PostgreSQL refuses to run as root.
  const options = { cwd: dataDir, env: {}, stdio: ['ignore', 'ignore', 'inherit'], ...(isRoot && { uid: NOBODY, gid: NOBODY }) };
  if (isRoot) {
    chmodSync(dirname(dataDir), 0o711);
    chownSync(dataDir, NOBODY, NOBODY);
  }
  execFileSync(join(bin, 'initdb'), ['--pgdata', dataDir, '--username=postgres', '--auth=trust', '--encoding=UTF8', '--locale=C'], options);
  const settings = { port, listen_addresses: HOST, unix_socket_directories: '', shared_buffers: `${memoryMb}MB`, log_min_messages: 'panic' };
  const args = Object.entries(settings).flatMap(([name, value]) => ['-c', `${name}=${value}`]);
  const child = start(join(bin, 'postgres'), ['-D', dataDir, ...args], options);
  const exited = once(child, 'exit');
  let client;
  try {
    await waitUntilReady('PostgreSQL', [child], async () => {
      client = new pg.Client({ host: HOST, port, user: 'postgres', database: 'postgres', ssl: false });
      // A lost connection also fails the query that meets it.
      client.on('error', () => {});
      await client.connect();
      return true;
    });
    return await body({ child, client });
  } finally {
    await client?.end();
    // An immediate shutdown, which unlike SIGKILL frees the shared memory.
    child.kill('SIGQUIT');
    await exited;
  }
}
