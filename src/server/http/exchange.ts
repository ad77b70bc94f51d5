// What every route does with its request and its reply.
import type { IncomingMessage } from 'node:http';
import { finished, type Readable } from 'node:stream';
import { createGunzip, type Gunzip } from 'node:zlib';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { type Database, GATHERED_BYTES, type Identity, type Notice, type Session, SqlError, SqlState } from '../database/index.ts';
import { type Answer, HttpError, JSON_TYPE } from './errors.ts';
import { HEAD_BYTES, InflationLimit } from './inflation.ts';
import { badRequest } from './json.ts';

const GUNZIP_CHUNK_BYTES = 256 * 1024;
/** How long a client that has been answered may go on sending. */
const DISCARD_MS = 60_000;
/** How long a client may send nothing of its body. An upload holds its table's lock, and other writers wait for it. */
const SILENCE_MS = 60_000;

/** Of the requests that have been let in. */
export const identities = new WeakMap<FastifyRequest, Identity>();

/** Looks the request's media type up in `choices`. A route that takes `any` character set asks `charsetOf`. */
export function byMediaType<T>(request: FastifyRequest, choices: ReadonlyMap<string, T>, charsets: 'utf-8' | 'any' = 'utf-8'): T {
  const [type] = contentTypeOf(request);
  const choice = choices.get(type);
  if (choice === undefined)
    throw unsupportedMedia(`content type "${type}"`, `Set Content-Type to ${[...choices.keys()].join(' or ')}.`);
  const charset = charsets === 'any' ? undefined : charsetOf(request);
  if (charset !== undefined) throw unsupportedMedia(`charset=${charset}`, 'Send UTF-8.');
  return choice;
}

/** The request's character set, unless that is UTF-8. */
export function charsetOf(request: FastifyRequest): string | undefined {
  const charset = contentTypeOf(request).find((parameter) => parameter.startsWith('charset='))?.replace(/^charset=|"/g, '');
  return charset === undefined || /^(utf-?8|us-ascii)$/.test(charset) ? undefined : charset;
}

function contentTypeOf({ headers }: FastifyRequest): string[] {
  return (headers['content-type'] ?? '').toLowerCase().split(';').map((part) => part.trim());
}

function unsupportedMedia(what: string, hint: string): HttpError {
  return new HttpError(415, SqlState.FeatureNotSupported, `${what} is not supported`, { hint });
}

/** The body, unzipped, in groups of pieces, read from the socket only as fast as it is taken. It throws if the upload is cut short or stalls. */
export function bodyOf({ raw, headers }: FastifyRequest): AsyncIterable<Buffer[]> {
  const encoding = headers['content-encoding']?.toLowerCase() ?? 'identity';
  if (encoding === 'identity') return piecesOf(raw, raw);
  if (encoding !== 'gzip' && encoding !== 'x-gzip')
    throw unsupportedMedia(`content encoding "${encoding}"`, 'Send gzip, or plain bytes.');
  const readingAhead = { writableHighWaterMark: HEAD_BYTES };
  // An error that comes before the reading starts is thrown by the first read.
  const gunzip = createGunzip({ chunkSize: GUNZIP_CHUNK_BYTES, ...readingAhead }).on('error', () => undefined);
  finished(raw, (error) => error && gunzip.destroy(error));
  const limit = new InflationLimit();
  return inflated(raw.on('data', limit.receive).pipe(gunzip), raw, limit);
}

async function* inflated(gunzip: Gunzip, request: IncomingMessage, limit: InflationLimit): AsyncGenerator<Buffer[]> {
  for await (const pieces of piecesOf(gunzip, request)) {
    await limit.admit(pieces.reduce((sum, { length }) => sum + length, 0), gunzip.bytesWritten);
    yield pieces;
  }
}

/** Gives what each turn of the event loop has read. A stream's own iterator would stop and restart the socket for every piece. */
async function* piecesOf(stream: Readable, request: IncomingMessage): AsyncGenerator<Buffer[]> {
  const waiting: Buffer[] = [];
  let waitingBytes = 0;
  let end: { readonly error: Error | null | undefined } | undefined;
  let wake: (() => void) | undefined;
  let fail: ((error: Error) => void) | undefined;
  // If it fires while the reader is busy, the promise that it rejects is settled already.
  const silence = setTimeout(() => fail?.(stalled()), SILENCE_MS).unref();
  const receive = (piece: Buffer): void => {
    if (waiting.push(piece) === 1) setImmediate(() => wake?.());
    if ((waitingBytes += piece.length) >= 2 * GATHERED_BYTES) stream.pause();
    if (waitingBytes >= GATHERED_BYTES) wake?.();
  };
  stream.on('data', receive);
  if (stream === request) emitDirectly(request);
  finished(stream, (error) => {
    end = { error };
    wake?.();
  });
  try {
    while (!end?.error) {
      if (waiting.length > 0) {
        waitingBytes = 0;
        yield waiting.splice(0);
      } else if (end) return;
      else {
        stream.resume();
        await new Promise<void>((resolve, reject) => {
          wake = resolve;
          fail = reject;
          silence.refresh();
        });
      }
    }
  } finally {
    clearTimeout(silence);
    stream.off('data', receive);
    // What is left of a body that was refused is not worth inflating.
    if (stream !== request) stream.pause();
  }
  if (request.readableAborted) throw new SqlError(SqlState.ConnectionFailure, 'the upload was cut short');
  throw badRequest(`invalid gzip data: ${end.error.message}`);
}

/** Node's parser pushes a body in pieces of 64 KB, and for each a stream would schedule a tick to ask for more. One that flows has no need to. */
function emitDirectly(request: IncomingMessage): void {
  const push = request.push.bind(request);
  request.push = (piece: Buffer | null): boolean =>
    (piece !== null && request.readableFlowing === true && request.readableLength === 0 && request.emit('data', piece)) || push(piece);
}

function stalled(): HttpError {
  return new HttpError(408, SqlState.ConnectionFailure, `nothing of the body came for ${SILENCE_MS / 1000} seconds`);
}

/** Gives `work` a session that ends with it, or as soon as the client leaves. */
export async function withSession<T>(
  database: Database,
  reply: FastifyReply,
  work: (session: Session, notices: Notice[]) => Promise<T>,
): Promise<T> {
  const notices: Notice[] = [];
  const identity = identities.get(reply.request);
  if (!identity) throw new Error('a route that asks nobody who they are has opened a session');
  const session = database.connect({ identity, onNotice: (notice) => notices.push(notice) });
  const leave = (): void => {
    session.cancel();
    session.close();
  };
  reply.raw.once('close', leave);
  try {
    return await work(session, notices);
  } finally {
    reply.raw.off('close', leave);
    session.close();
  }
}

/**
 * Answers at once, but ends the response only when the request has ended: many clients read nothing until they have
 * sent everything, and closing the socket under them would lose the answer.
 */
export function send(reply: FastifyReply, { status, headers, json }: Answer): void {
  const request = reply.request.raw;
  const response = reply.hijack().raw;
  response.writeHead(status, { ...headers, 'content-type': JSON_TYPE, 'content-length': Buffer.byteLength(json) });
  request.unpipe();
  // A reader that stopped halfway without saying so would pause the request again.
  request.removeAllListeners('data').resume();
  if (request.complete) {
    response.end(json);
    return;
  }
  response.write(json);
  const timer = setTimeout(() => response.destroy(), DISCARD_MS).unref();
  response.once('close', () => clearTimeout(timer));
  request.once('end', () => response.end());
}
