/** PostgreSQL's own scanner and grammar, with their errors turned into ours. */
import { hasSqlDetails, parseSync, type RawStmt, type ScanToken, scanSync } from 'libpg-query';
import { SqlError, SqlState, toSqlError } from '../errors.ts';
import type { Source } from './source.ts';

/** Parses `text`, whose bytes stand for those of `source` from `base` on. */
export function parseWithPostgres(source: Source, text: string, base: number): RawStmt[] {
  try {
    return parseSync(text).stmts ?? [];
  } catch (error) {
    throw translate(error, source, text, base);
  }
}

export function scanWithPostgres(source: Source): ScanToken[] {
  try {
    return scanSync(source.text).tokens.filter(({ tokenName }) => !tokenName.endsWith('_COMMENT'));
  } catch (error) {
    throw translate(error, source, source.text, 0);
  }
}

function translate(error: unknown, source: Source, text: string, base: number): SqlError {
  if (!hasSqlDetails(error) || !error.sqlDetails) return toSqlError(error);
  const { message, cursorPosition } = error.sqlDetails;
  if (/^(memory exhausted|stack depth limit exceeded)/.test(message)) {
    return new SqlError(SqlState.StatementTooComplex, 'statement is nested too deeply');
  }
  // Zero stands both for the first character and for no position.
  const placed = cursorPosition > 0 || message.includes(' at or near ');
  const position = placed ? source.positionAt(base + byteLengthOfFirst(cursorPosition, text)) : undefined;
  return new SqlError(codeOf(message), message, { position });
}

/** The library drops the SQLSTATE. */
function codeOf(message: string): string {
  if (message.startsWith('invalid byte sequence')) return SqlState.CharacterNotInRepertoire;
  if (message.startsWith('precision for type float')) return SqlState.InvalidParameterValue;
  if (message.startsWith('frame ')) return SqlState.WindowingError;
  if (message === 'invalid Unicode escape') return SqlState.InvalidEscapeSequence;
  if (/^[^"]*(not (yet )?implemented|no longer supported|is not supported)/.test(message)) return SqlState.FeatureNotSupported;
  return SqlState.SyntaxError;
}

function byteLengthOfFirst(characters: number, text: string): number {
  let units = 0;
  for (let seen = 0; seen < characters; seen++) units += (text.codePointAt(units) ?? 0) > 0xffff ? 2 : 1;
  return Buffer.byteLength(text.slice(0, units));
}
