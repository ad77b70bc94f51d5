import type {
  CopyStmt, DeleteStmt, InsertStmt, Node, OnConflictClause as PostgresOnConflict, ResTarget, TruncateStmt, UpdateStmt,
} from 'libpg-query';
import { SqlError, SqlState } from '../../errors.ts';
import type { Name, QualifiedName } from '../ast.ts';
import type { Assignment, OnConflictClause, StatementBody, WriteClauses } from '../statement-ast.ts';
import { readIndexElement } from './columns.ts';
import { readExpr, readOptionalExpr, readSubscript } from './expression.ts';
import { readOptions } from './options.ts';
import { readFromList, readQuery, readQueryStatement, readSelectItems, readWith } from './query.ts';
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

function readTarget(reader: Reader, node: Node, ...fields: string[]): [Name, ResTarget] {
  if (!('ResTarget' in node)) throw reader.unknown(node);
  const position = reader.position(node.ResTarget);
  reader.allow(node.ResTarget, ['name', ...fields]);
  return [{ name: node.ResTarget.name ?? '', position }, node.ResTarget];
}

const OVERRIDING = { OVERRIDING_NOT_SET: undefined, OVERRIDING_SYSTEM_VALUE: 'system', OVERRIDING_USER_VALUE: 'user' } as const;

export function readInsert(reader: Reader, node: InsertStmt): StatementBody {
  return {
    kind: 'insert',
    ...readWriteClauses(reader, node, ['cols', 'selectStmt', 'override', 'onConflictClause']),
    columns: node.cols?.map((column) => readTarget(reader, column)[0]),
    source: node.selectStmt && readQuery(reader, node.selectStmt),
    overriding: OVERRIDING[node.override ?? 'OVERRIDING_NOT_SET'],
    onConflict: node.onConflictClause && readOnConflict(reader, node.onConflictClause),
  };
}

function readOnConflict(reader: Reader, node: PostgresOnConflict): OnConflictClause {
  const { infer, targetList, whereClause } = node;
  return {
    position: reader.position(node),
    constraint: infer?.conname,
    keys: infer?.indexElems?.map((element) => readIndexElement(reader, element)),
    keysWhere: readOptionalExpr(reader, infer?.whereClause),
    assignments: targetList?.map((item) => readAssignment(reader, item)),
    where: readOptionalExpr(reader, whereClause),
  };
}

export function readUpdate(reader: Reader, node: UpdateStmt): StatementBody {
  const clauses = readWriteClauses(reader, node, ['targetList', 'whereClause', 'fromClause']);
  const assignments = (node.targetList ?? []).map((item) => readAssignment(reader, item));
  const from = readFromList(reader, node.fromClause ?? []);
  return { kind: 'update', ...clauses, assignments, from, where: readOptionalExpr(reader, node.whereClause) };
}

function readAssignment(reader: Reader, node: Node): Assignment {
  const [column, { val, indirection = [] }] = readTarget(reader, node, 'val', 'indirection');
  const subscripts = indirection.flatMap((step) => ('A_Indices' in step ? [readSubscript(reader, step.A_Indices)] : []));
  const target = { column, subscripts, field: reader.strings(indirection.filter((step) => !('A_Indices' in step))).at(0) };
  if (!val || !('MultiAssignRef' in val)) return { ...target, value: readExpr(reader, val) };
  const { source, colno = 1, ncolumns = 1 } = val.MultiAssignRef;
  const query = source && 'SubLink' in source ? source.SubLink.subselect : undefined;
  const listed = source && 'RowExpr' in source ? source.RowExpr.args : query && 'SelectStmt' in query && query.SelectStmt.targetList;
  if (!listed || JSON.stringify(listed).includes('"A_Star"')) {
    throw reader.refuse('assigning several columns from anything but a list of values or a SELECT that lists them', source);
  }
  if (listed.length !== ncolumns) {
    throw new SqlError(SqlState.SyntaxError, 'number of columns does not match number of values', { position: reader.positionWithin(source) });
  }
  const value = readExpr(reader, query ? columnOfQuery(query, colno) : listed[colno - 1]);
  return { ...target, value, sharesQuery: query !== undefined && ncolumns > 1 };
}

/** `(SELECT c2 FROM (query) AS assigned (c1, c2))`, for the second column. */
function columnOfQuery(subquery: Node, number: number): Node {
  const colnames = Array.from({ length: number }, (_, i): Node => ({ String: { sval: `?${i + 1}` } }));
  const subselect: Node = {
    SelectStmt: {
      targetList: [{ ResTarget: { val: { ColumnRef: { fields: colnames.slice(-1) } } } }],
      fromClause: [{ RangeSubselect: { subquery, alias: { aliasname: 'assigned', colnames } } }],
      limitOption: 'LIMIT_OPTION_DEFAULT',
      op: 'SETOP_NONE',
    },
  };
  return { SubLink: { subLinkType: 'EXPR_SUBLINK', subselect } };
}

export function readDelete(reader: Reader, node: DeleteStmt): StatementBody {
  const clauses = readWriteClauses(reader, node, ['whereClause', 'usingClause']);
  return { kind: 'delete', ...clauses, from: readFromList(reader, node.usingClause ?? []), where: readOptionalExpr(reader, node.whereClause) };
}

export function readTruncate(reader: Reader, node: TruncateStmt): StatementBody {
  const names = readRelationNames(reader, node.relations);
  return { kind: 'truncate', names, restartsIdentity: node.restart_seqs ?? false, cascade: node.behavior === 'DROP_CASCADE' };
}

export function readRelationNames(reader: Reader, nodes: readonly Node[] = []): QualifiedName[] {
  return nodes.map((node) => {
    if ('RangeVar' in node) return reader.relationName(node.RangeVar);
    if (!('VacuumRelation' in node)) throw reader.unknown(node);
    reader.allow(node.VacuumRelation, ['relation']);
    return reader.relationName(node.VacuumRelation.relation);
  });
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
