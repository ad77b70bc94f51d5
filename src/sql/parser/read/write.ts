import type { CopyStmt, DeleteStmt, InsertStmt, Node, ResTarget, UpdateStmt } from 'libpg-query';
import { SqlError, SqlState } from '../../errors.ts';
import type { Name } from '../ast.ts';
import type { Assignment, StatementBody, WriteClauses } from '../statement-ast.ts';
import { readExpr, readOptionalExpr } from './expression.ts';
import { readOptions } from './options.ts';
import { readQuery, readQueryStatement, readSelectItems, readWith } from './query.ts';
import type { Reader } from './reader.ts';

function readWriteClauses(reader: Reader, node: InsertStmt | UpdateStmt | DeleteStmt, ownFields: readonly string[]): WriteClauses {
  const target = reader.relationName(node.relation);
  reader.allow(node, ['relation', 'withClause', 'returningClause', ...ownFields]);
  const { returningClause } = node;
  if (returningClause?.options) throw reader.refuse('RETURNING WITH', returningClause.options);
  return {
    with: readWith(reader, node.withClause),
    target,
    alias: node.relation?.alias?.aliasname,
    returning: returningClause && readSelectItems(reader, returningClause.exprs),
  };
}

function readTarget(reader: Reader, node: Node): [Name, ResTarget] {
  if (!('ResTarget' in node)) throw reader.unknown(node);
  const position = reader.position(node.ResTarget);
  reader.allow(node.ResTarget, ['name', 'val']);
  return [{ name: node.ResTarget.name ?? '', position }, node.ResTarget];
}

export function readInsert(reader: Reader, node: InsertStmt): StatementBody {
  const clauses = readWriteClauses(reader, node, ['cols', 'selectStmt', 'override']);
  if (node.override !== 'OVERRIDING_NOT_SET') throw reader.refuse('OVERRIDING');
  const columns = node.cols?.map((column) => readTarget(reader, column)[0]);
  return { kind: 'insert', ...clauses, columns, source: node.selectStmt && readQuery(reader, node.selectStmt) };
}

export function readUpdate(reader: Reader, node: UpdateStmt): StatementBody {
  const clauses = readWriteClauses(reader, node, ['targetList', 'whereClause']);
  const assignments = (node.targetList ?? []).map((item) => readAssignment(reader, item));
  return { kind: 'update', ...clauses, assignments, where: readOptionalExpr(reader, node.whereClause) };
}

function readAssignment(reader: Reader, node: Node): Assignment {
  const [column, { val }] = readTarget(reader, node);
  if (!val || !('MultiAssignRef' in val)) return { column, value: readExpr(reader, val) };
  const { source, colno = 1, ncolumns } = val.MultiAssignRef;
  if (!source || !('RowExpr' in source))
    throw reader.refuse('assigning several columns from anything but a list of values', source);
  const values = source.RowExpr.args ?? [];
  if (values.length !== ncolumns) {
    const position = reader.position(source.RowExpr);
    throw new SqlError(SqlState.SyntaxError, 'number of columns does not match number of values', { position });
  }
  return { column, value: readExpr(reader, values[colno - 1]) };
}

export function readDelete(reader: Reader, node: DeleteStmt): StatementBody {
  return { kind: 'delete', ...readWriteClauses(reader, node, ['whereClause']), where: readOptionalExpr(reader, node.whereClause) };
}

export function readCopy(reader: Reader, node: CopyStmt): StatementBody {
  if (node.filename !== undefined || node.is_program) {
    const what = `COPY ${node.is_from ? 'from' : 'to'} a ${node.is_program ? 'program' : 'file'} on the server`;
    throw reader.refuse(what, undefined, "Use STDIN or STDOUT, or psql's \\copy, which works with the client's files.");
  }
  reader.allow(node, ['relation', 'query', 'attlist', 'is_from', 'options']);
  const options = readOptions(reader, node.options);
  if (node.query) return { kind: 'copyQuery', source: readQueryStatement(reader, node.query), options };
  const relation = reader.relationName(node.relation);
  const columns = node.attlist && reader.strings(node.attlist).map((name) => ({ name, position: relation.position }));
  return { kind: 'copyRelation', direction: node.is_from ? 'in' : 'out', relation, columns, options };
}
