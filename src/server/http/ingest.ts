import type { FastifyReply, FastifyRequest } from 'fastify';
import { type Database, type IngestOptions, SqlError, SqlState } from '../database/index.ts';
import { HttpError } from './errors.ts';
import { bodyOf, byMediaType, send, withSession } from './exchange.ts';
import { badRequest, checkFields, type JsonObject, publicReport } from './json.ts';
import { releasing } from './release.ts';

const MAX_KEY_LENGTH = 255;

const FORMATS = new Map<string, IngestOptions['format']>([
  ['application/x-ndjson', 'ndjson'],
  ['application/json', 'json'],
  ['text/csv', 'csv'],
]);

export interface IngestRoute {
  readonly Params: { readonly name: string };
  readonly Querystring: JsonObject;
}

/** POST /v1/ingest/NAME */
export async function postIngest(database: Database, request: FastifyRequest<IngestRoute>, reply: FastifyReply): Promise<void> {
  const options = {
    format: byMediaType(request, FORMATS),
    skipBadRows: skipsBadRows(request.query),
    idempotencyKey: keyOf(request),
  };
  try {
    const { rows, position, warnings } = await withSession(database, reply, (session) =>
      session.ingest(request.params.name, releasing(bodyOf(request)), options),
    );
    send(reply, { status: 200, json: JSON.stringify({ rows, position, warnings: warnings.map(publicReport) }) });
  } catch (error) {
    // Here the relation is the resource that the URL names.
    if (error instanceof SqlError && error.code === SqlState.UndefinedTable)
      throw new HttpError(404, error.code, error.message, error.report);
    throw error;
  }
}

function skipsBadRows(query: JsonObject): boolean {
  checkFields(query, ['on_error']);
  const { on_error: onError = 'stop' } = query;
  if (onError !== 'skip' && onError !== 'stop')
    throw new SqlError(SqlState.InvalidParameterValue, 'on_error must be "stop" or "skip"');
  return onError === 'skip';
}

function keyOf(request: FastifyRequest): string | undefined {
  const key = request.headers['idempotency-key']?.toString();
  if (key !== undefined && (key === '' || key.length > MAX_KEY_LENGTH)) {
    throw badRequest(`Idempotency-Key must have 1 to ${MAX_KEY_LENGTH} characters`);
  }
  return key;
}
