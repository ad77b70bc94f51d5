import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { isIP } from 'node:net';
import { SqlError, SqlState } from '../database/index.ts';
import { SUPERUSER } from '../pgwire/startup.ts';

export interface AccessOptions {
  /** The name or address that the server was told to listen on. */
  readonly host: string;
  readonly loopback: boolean;
  readonly password?: string;
  /** As browsers send them, or `*`. */
  readonly allowOrigins?: readonly string[];
}

/** Who may make an HTTP request or open a WebSocket. */
export class Access {
  readonly #loopback: boolean;
  readonly #origins: ReadonlySet<string>;
  readonly #hostnames: ReadonlySet<string | undefined>;
  readonly #credentials: Buffer | undefined;

  constructor({ host, loopback, password, allowOrigins = [] }: AccessOptions) {
    this.#loopback = loopback;
    this.#origins = new Set(allowOrigins);
    this.#hostnames = new Set(['localhost', host.toLowerCase(), ...allowOrigins.map((origin) => parseUrl(origin)?.hostname)]);
    this.#credentials = password === undefined ? undefined : digest(Buffer.from(`${SUPERUSER}:${password}`));
  }

  /** Keeps out web pages of other origins. Programs send no Origin, and a page cannot leave it out of a POST or an upgrade. */
  checkOrigin({ origin, host }: IncomingHttpHeaders): void {
    const target = parseUrl(`http://${host}`);
    if (this.#loopback && host !== undefined && !(target && this.#isOwnName(target.hostname))) {
      const hint = 'Use localhost or an IP address. Behind a proxy, give its origin to --allow-origin.';
      throw new SqlError(SqlState.InsufficientPrivilege, `host "${host}" is not allowed`, { hint });
    }
    if (origin === undefined || this.#origins.has(origin) || this.#origins.has('*')) return;
    if (host === undefined || (origin !== `http://${host}` && origin !== `https://${host}`)) {
      const hint = 'Start the server with --allow-origin to let its pages in.';
      throw new SqlError(SqlState.InsufficientPrivilege, `origin "${origin}" is not allowed`, { hint });
    }
  }

  checkPassword({ authorization = '' }: IncomingHttpHeaders): void {
    if (this.#credentials === undefined) return;
    const basic = /^Basic +(\S+)$/i.exec(authorization);
    if (basic === null) {
      const hint = `Use Basic authentication as user "${SUPERUSER}".`;
      throw new SqlError(SqlState.InvalidAuthorizationSpecification, 'a password is required', { hint });
    }
    // Digests have one length, so the time taken tells nothing of the password's.
    if (!timingSafeEqual(digest(Buffer.from(basic[1], 'base64')), this.#credentials)) {
      throw new SqlError(SqlState.InvalidPassword, 'password authentication failed');
    }
  }

  /** A page can point a name of its own at loopback and so seem to share our origin (DNS rebinding). An address cannot be rebound. */
  #isOwnName(hostname: string): boolean {
    return this.#hostnames.has(hostname) || hostname.endsWith('.localhost') || isIP(hostname.replace(/^\[|\]$/g, '')) !== 0;
  }
}

function parseUrl(text: string): URL | undefined {
  return URL.canParse(text) ? new URL(text) : undefined;
}

function digest(bytes: Buffer): Buffer {
  return createHash('sha256').update(bytes).digest();
}
