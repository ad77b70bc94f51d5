/** Pieces of our own clauses go through Postgres's grammar too, so there is no second grammar of expressions. */
import { SqlError, SqlState } from '../../errors.ts';
import type { Expr, QualifiedName } from '../ast.ts';
import type { Span } from '../lift/tokens.ts';
import { parseWithPostgres } from '../postgres.ts';
import { readExpr } from './expression.ts';
import type { Reader } from './reader.ts';

/** Unlike a select list, WHERE takes one expression and no alias. */
const PREFIX = 'SELECT WHERE ';

export function readExpressionAt(reader: Reader, span: Span): Expr {
  const { source } = reader;
  const base = span.start - PREFIX.length;
  const [{ stmt }] = parseWithPostgres(source, PREFIX + (span.masked ?? source.slice(span.start, span.end)), base);
  const { whereClause, limitOption: _limitOption, op: _op, ...rest } = stmt && 'SelectStmt' in stmt ? stmt.SelectStmt : {};
  if (Object.keys(rest).length > 0) {
    throw new SqlError(SqlState.SyntaxError, 'expected a single expression', { position: source.positionAt(span.start) });
  }
  return readExpr(reader.fragment(base, span), whereClause);
}

export function readNameAt(reader: Reader, span: Span): QualifiedName {
  return asRelationName(reader, readExpressionAt(reader, span));
}

/** Where the grammar expects an expression, a relation's name reads as a column's. */
export function asRelationName(reader: Reader, expr: Expr): QualifiedName {
  if (expr.kind !== 'column') throw new SqlError(SqlState.SyntaxError, 'expected a name', { position: expr.position });
  return reader.qualifiedName([...expr.qualifier, expr.name], expr.position);
}
