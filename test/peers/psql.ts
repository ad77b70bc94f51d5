import { expect } from 'vitest';
import { type Clients, Program } from '../support/server.ts';

/** Real psql, printing bare rows with `|` between the values. */
export function startPsql({ port }: Clients, args: readonly string[] = [], env: Record<string, string> = {}): Program {
  const url = `postgres://freshet@127.0.0.1:${port}/freshet`;
  return new Program('psql', ['--no-psqlrc', '--no-align', '--tuples-only', '--no-password', ...args, url], {
    PGCLIENTENCODING: 'UTF8',
    ...env,
  });
}

/** The lines that a script prints. It must succeed. */
export async function psql(clients: Clients, script: string): Promise<string[]> {
  const program = startPsql(clients, ['--quiet', '--set', 'ON_ERROR_STOP=1']);
  program.child.stdin!.end(script);
  expect(await program.exit, program.stderr).toBe(0);
  return program.stdout.split('\n').slice(0, -1);
}
