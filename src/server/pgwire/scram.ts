import { createHash, createHmac, pbkdf2Sync, randomBytes, timingSafeEqual } from 'node:crypto';
import { protocolViolation } from './errors.ts';

export const SCRAM_MECHANISM = 'SCRAM-SHA-256';
const ITERATIONS = 4096;

/** Without channel binding (`n` or `y`). The user's name is the startup packet's, so the one here is not read. */
const CLIENT_FIRST = /^([ny],,)(n=[^,]*,r=([\x21-\x2b\x2d-\x7e]+)(?:,.*)?)$/;
const CLIENT_FINAL = /^(c=([^,]*),r=([^,]*)(?:,.*)?),p=([A-Za-z0-9+/]{43}=)$/;

interface Keys {
  readonly stored: Buffer;
  readonly server: Buffer;
}

export interface Challenge {
  readonly serverFirst: string;
  /** Returns the server's final message, or nothing if the client does not know the password. */
  verify(clientFinal: string): string | undefined;
}

/** The server's side of SCRAM-SHA-256 (RFC 5802 and RFC 7677). */
export class Scram {
  readonly #salt = randomBytes(16);
  readonly #keys: readonly Keys[];

  constructor(password: string) {
    // Drivers differ on whether they apply SASLprep, and libpq skips it for some passwords, so either form gets in.
    this.#keys = [...new Set([password, saslPrep(password)])].map((form) => {
      const salted = pbkdf2Sync(form, this.#salt, ITERATIONS, 32, 'sha256');
      return { stored: sha256(hmac(salted, 'Client Key')), server: hmac(salted, 'Server Key') };
    });
  }

  challenge(clientFirst: string): Challenge {
    const [, header, bare, clientNonce] = match(CLIENT_FIRST, clientFirst);
    const nonce = clientNonce + randomBytes(18).toString('base64');
    const serverFirst = `r=${nonce},s=${this.#salt.toString('base64')},i=${ITERATIONS}`;
    const verify = (clientFinal: string): string | undefined => {
      const [, withoutProof, binding, echoedNonce, proof] = match(CLIENT_FINAL, clientFinal);
      if (binding !== btoa(header) || echoedNonce !== nonce) throw protocolViolation('SCRAM response does not match the challenge');
      const transcript = `${bare},${serverFirst},${withoutProof}`;
      const keys = this.#keys.find(({ stored }) => {
        const signature = hmac(stored, transcript);
        const clientKey = Buffer.from(proof, 'base64').map((byte, index) => byte ^ signature[index]);
        return timingSafeEqual(sha256(clientKey), stored);
      });
      return keys && `v=${hmac(keys.server, transcript).toString('base64')}`;
    };
    return { serverFirst, verify };
  }
}

function match(pattern: RegExp, message: string): RegExpExecArray {
  const found = pattern.exec(message);
  if (found === null) throw protocolViolation('malformed SCRAM message');
  return found;
}

/** The mapping and normalising steps of RFC 4013. */
function saslPrep(password: string): string {
  return password
    .replace(/[\p{Zs}\u200b]/gu, ' ')
    .replace(/\u034f|[\u180b-\u180d]|[\ufe00-\ufe0f]|\u200d|[\u00ad\u1806\u200c\u2060\ufeff]/g, '')
    .normalize('NFKC');
}

function hmac(key: Buffer, text: string): Buffer {
  return createHmac('sha256', key).update(text).digest();
}

function sha256(bytes: Uint8Array): Buffer {
  return createHash('sha256').update(bytes).digest();
}
