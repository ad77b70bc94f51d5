import type { ColumnDef, CreateStmt, CreateTableAsStmt, DropStmt, Node, ObjectType, ViewStmt } from 'libpg-query';
import type { ColumnDeclaration, Constraint, StatementBody, StatementOf, WatermarkClause } from '../statement-ast.ts';
import { readExpr, readType } from './expression.ts';
import { featureName } from './feature-names.ts';
import { readExpressionAt, readNameAt } from './fragment.ts';
import { readOptions } from './options.ts';
import { readQueryStatement } from './query.ts';
import type { Reader } from './reader.ts';

export function readCreateTable(reader: Reader, node: CreateStmt): StatementBody {
  const name = reader.relationName(node.relation);
  reader.allow(node, ['relation', 'tableElts', 'options', 'oncommit', 'if_not_exists']);
  if (node.oncommit !== 'ONCOMMIT_NOOP') throw reader.refuse('ON COMMIT');
  const columns: ColumnDeclaration[] = [];
  const constraints: Constraint[] = [];
  for (const element of node.tableElts ?? []) {
    if ('ColumnDef' in element) columns.push(readColumn(reader, element.ColumnDef));
    else constraints.push(readConstraint(reader, element));
  }
  return {
    kind: 'createTable',
    relationKind: reader.lifted.relationKind === 'stream' ? 'stream' : 'table',
    name,
    ifNotExists: node.if_not_exists ?? false,
    columns,
    constraints,
    watermark: readWatermark(reader),
    options: readOptions(reader, node.options),
  };
}

function readColumn(reader: Reader, node: ColumnDef): ColumnDeclaration {
  const position = reader.position(node);
  reader.allow(node, ['colname', 'typeName', 'is_local', 'constraints']);
  const name = node.colname ?? '';
  const type = readType(reader, node.typeName);
  return {
    name,
    type,
    constraints: (node.constraints ?? []).map((constraint) => readConstraint(reader, constraint, name)),
    position,
  };
}

function readConstraint(reader: Reader, node: Node, column?: string): Constraint {
  if (!('Constraint' in node)) throw reader.unknown(node);
  const { contype = 'CONSTR_NULL', conname: name, raw_expr: value, keys } = node.Constraint;
  const position = reader.position(node.Constraint);
  if (!['CONSTR_NULL', 'CONSTR_NOTNULL', 'CONSTR_DEFAULT', 'CONSTR_CHECK', 'CONSTR_PRIMARY'].includes(contype)) {
    throw reader.refuse(featureName(contype));
  }
  reader.allow(node.Constraint, ['contype', 'conname', 'raw_expr', 'keys', 'is_enforced', 'initially_valid']);
  if (contype === 'CONSTR_PRIMARY')
    return { kind: 'primaryKey', name, columns: column ? [column] : reader.strings(keys), position };
  if (value) return { kind: contype === 'CONSTR_CHECK' ? 'check' : 'default', name, value: readExpr(reader, value), position };
  if (!column) throw reader.refuse('NOT NULL apart from its column');
  return { kind: contype === 'CONSTR_NULL' ? 'null' : 'notNull', name, position };
}

function readWatermark(reader: Reader): WatermarkClause | undefined {
  const { watermark } = reader.lifted;
  if (!watermark) return undefined;
  return {
    column: readNameAt(reader, watermark.column),
    value: readExpressionAt(reader, watermark.value),
    position: watermark.position,
  };
}

export function readCreateMaterializedView(reader: Reader, node: CreateTableAsStmt): StatementBody {
  if (node.objtype !== 'OBJECT_MATVIEW') {
    const what = `CREATE ${reader.lifted.relationKind === 'stream' ? 'STREAM' : 'TABLE'} … AS`;
    throw reader.refuse(what, undefined, 'Use CREATE MATERIALIZED VIEW, or create the relation and then INSERT … SELECT.');
  }
  const { into = {} } = node;
  const name = reader.relationName(into.rel);
  reader.allow(node, ['query', 'into', 'objtype', 'if_not_exists']);
  reader.allow(into, ['rel', 'colNames', 'options', 'onCommit']);
  return {
    kind: 'createView',
    relationKind: 'view',
    name,
    ifNotExists: node.if_not_exists ?? false,
    columns: reader.strings(into.colNames),
    options: readOptions(reader, into.options),
    query: readQueryStatement(reader, node.query).query,
  };
}

/** CREATE SINK reaches the grammar as CREATE VIEW. */
export function readCreateSink(reader: Reader, node: ViewStmt): StatementBody {
  if (reader.lifted.relationKind !== 'sink') throw reader.refuse('CREATE VIEW', undefined, 'Use CREATE MATERIALIZED VIEW.');
  const name = reader.relationName(node.view);
  reader.allow(node, ['view', 'aliases', 'query', 'options', 'withCheckOption']);
  if (node.withCheckOption !== 'NO_CHECK_OPTION') throw reader.refuse('WITH CHECK OPTION');
  return {
    kind: 'createView',
    relationKind: 'sink',
    name,
    ifNotExists: reader.lifted.ifNotExists ?? false,
    columns: reader.strings(node.aliases),
    options: readOptions(reader, node.options),
    query: readQueryStatement(reader, node.query).query,
  };
}

const DROPPED_KINDS: Partial<Record<ObjectType, StatementOf<'drop'>['relationKind']>> = {
  OBJECT_TABLE: 'table',
  OBJECT_MATVIEW: 'view',
  OBJECT_VIEW: 'plainView',
};

export function readDrop(reader: Reader, node: DropStmt): StatementBody {
  const { removeType = 'OBJECT_TABLE' } = node;
  const relationKind = reader.lifted.relationKind ?? DROPPED_KINDS[removeType];
  if (!relationKind) throw reader.refuse(`DROP ${featureName(removeType)}`);
  reader.allow(node, ['objects', 'removeType', 'behavior', 'missing_ok']);
  const names = (node.objects ?? []).map((object) =>
    reader.qualifiedName(reader.strings(reader.list(object)), reader.position({})),
  );
  return { kind: 'drop', relationKind, names, ifExists: node.missing_ok ?? false, cascade: node.behavior === 'DROP_CASCADE' };
}
