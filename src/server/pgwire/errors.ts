import { SqlError, SqlState } from '../database/index.ts';

/** An error after which the connection cannot go on. */
export class FatalError extends SqlError {}

export function connectionLost(): FatalError {
  return new FatalError(SqlState.ConnectionFailure, 'connection to client lost');
}

export function protocolViolation(message: string): SqlError {
  return new SqlError(SqlState.ProtocolViolation, message);
}
