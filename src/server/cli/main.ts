import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { serveCommand } from './serve-command.ts';

/** Runs the command line. A failure is one line on standard error, and status 1. */
export async function main(): Promise<void> {
  const manifest = readFileSync(new URL('../../../package.json', import.meta.url), 'utf8');
  const { version, description } = JSON.parse(manifest) as { version: string; description: string };
  try {
    await new Command('freshet').description(description).version(version).addCommand(serveCommand(version)).parseAsync();
  } catch (error) {
    console.error(`freshet: ${error instanceof Error ? error.message : String(error)}`);
    process.exitCode = 1;
  }
}
