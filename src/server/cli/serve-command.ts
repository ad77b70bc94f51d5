import { Command, InvalidArgumentError, Option } from 'commander';
import { LOG_FORMATS, LOG_LEVELS, type LogFormat, type LogLevel } from '../monitor/log.ts';
import { loadParserFirst } from './v8-settings.ts';

export interface ServeFlags {
  readonly dataDir: string;
  readonly host: string;
  readonly port: number;
  readonly httpPort: number;
  readonly memory?: number;
  readonly workers?: number;
  readonly init?: string;
  readonly demo?: boolean;
  readonly filesDir?: string;
  readonly password?: string;
  readonly jwtSecret?: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly allowOrigin?: readonly string[];
  readonly flinkUrl?: string;
  readonly flinkCallbackUrl?: string;
  readonly maxConnections?: number;
  readonly maxSubscriptions?: number;
  readonly logFormat: LogFormat;
  readonly logLevel: LogLevel;
  /** In seconds. */
  readonly shutdownTimeout: number;
}

/** As seconds, this still fits a timer. */
const MOST_COUNT = 2_000_000;
const MOST_WORKERS = 64;
const SIZE_UNITS = ['k', 'm', 'g', 't'];

export function serveCommand(version: string): Command {
  const command = new Command('serve').description('run the server');
  for (const option of [
    new Option('--data-dir <dir>', 'where the database is kept').default('./freshet-data'),
    new Option('--host <host>', 'address to listen on; any but loopback needs a password').default('127.0.0.1'),
    new Option('--port <port>', 'port for the Postgres protocol; 0 picks a free one').argParser(parsePort).default(5455),
    new Option('--http-port <port>', 'port for HTTP and WebSocket; 0 picks a free one').argParser(parsePort).default(8455),
    new Option('--memory <size>', 'budget for state kept in memory, such as 256MB').argParser(parseSize),
    new Option('--workers <n>', 'threads that run queries (default: the cores, as far as --memory has room)').argParser(parseWorkers),
    new Option('--init <file.sql>', 'SQL to run, in one transaction, if the database is new'),
    new Option('--demo', 'create a stream and a few views, and feed them generated rows'),
    new Option('--files-dir <dir>', 'the only folder whose files connectors may read and write'),
    new Option('--password <password>', 'password of the superuser "freshet"'),
    new Option('--jwt-secret <secret>', 'take tokens that are signed with this, by HS256'),
    new Option('--tls-cert <file>', 'certificate for both ports, as PEM; needs --tls-key'),
    new Option('--tls-key <file>', "the certificate's private key, as PEM"),
    new Option('--allow-origin <origins>', 'web origins that may connect; repeat it, or use commas').argParser(parseOrigins),
    new Option('--flink-url <url>', "REST API of the Flink cluster that runs views WITH (engine = 'flink')"),
    new Option('--flink-callback-url <url>', 'where that cluster reaches this server (default: its host and HTTP port)'),
    new Option('--max-connections <n>', 'the most connections of each protocol (default: 10000)').argParser(parseCount),
    new Option('--max-subscriptions <n>', 'the most subscriptions in all (default: 100000)').argParser(parseCount),
    new Option('--log-format <format>', 'of the log on standard error').choices(LOG_FORMATS).default('text'),
    new Option('--log-level <level>', 'the least that is logged').choices(LOG_LEVELS).default('info'),
    new Option('--shutdown-timeout <seconds>', 'how long a shutdown may take').argParser(parseCount).default(8),
  ]) {
    command.addOption(option.env(`FRESHET_${option.name().toUpperCase().replaceAll('-', '_')}`));
  }
  return command.action(async (flags: ServeFlags) => {
    // Commander takes any value of a switch's variable for "on".
    const demo = command.getOptionValueSource('demo') === 'env' ? parseSwitch('FRESHET_DEMO') : flags.demo;
    // Loaded late, so that help and mistakes in flags need not wait for the engine.
    await loadParserFirst();
    const { serve } = await import('./serve.ts');
    await serve({ ...flags, demo }, version);
  });
}

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError('A port is a number from 0 to 65535.');
  return Number(text);
}

function parseUpTo(text: string, most: number): number {
  if (!/^[1-9]\d*$/.test(text) || Number(text) > most) throw new InvalidArgumentError(`Give a whole number from 1 to ${most}.`);
  return Number(text);
}

const parseCount = (text: string): number => parseUpTo(text, MOST_COUNT);
const parseWorkers = (text: string): number => parseUpTo(text, MOST_WORKERS);

function parseSize(text: string): number {
  const size = /^(\d+(?:\.\d+)?) ?([kmgt])(?:i?b)?$/.exec(text.toLowerCase());
  const bytes = size ? Math.floor(Number(size[1]) * 1024 ** (SIZE_UNITS.indexOf(size[2]) + 1)) : 0;
  if (bytes === 0) throw new InvalidArgumentError('Give a size with its unit, such as 256MB or 2GB.');
  return bytes;
}

function parseOrigins(text: string, earlier: readonly string[] = []): readonly string[] {
  const origins = text.split(/[\s,]+/).filter((origin) => origin !== '');
  return [...earlier, ...origins.map(parseOrigin)];
}

function parseOrigin(text: string): string {
  if (text === '*') return text;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url === undefined || url.href !== `${url.origin}/` || text.includes('*')) {
    throw new InvalidArgumentError('An origin is a scheme, a host and perhaps a port, such as http://localhost:3000.');
  }
  return url.origin;
}

function parseSwitch(variable: string): boolean {
  const text = process.env[variable] ?? '';
  if (/^(1|true|yes|on)$/i.test(text)) return true;
  if (/^(0|false|no|off|)$/i.test(text)) return false;
  throw new Error(`${variable} must be true or false`);
}
