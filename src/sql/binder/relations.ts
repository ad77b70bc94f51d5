/** Finding relations by name, and scanning them. */
import { notSupported, SqlError, SqlState } from '../errors.ts';
import type { Name, QualifiedName } from '../parser/ast.ts';
import type { RelationKind } from '../parser/statement-ast.ts';
import type { RelationPart, Scan } from '../plan/plan.ts';
import { type CatalogReader, type ColumnDefinition, ERROR_COLUMNS, type RelationDefinition } from '../plan/relation.ts';
import type { Binder } from './binder.ts';
import type { Range } from './scope.ts';

export const KIND_NAMES: Readonly<Record<RelationKind, string>> = {
  table: 'table',
  stream: 'stream',
  view: 'materialized view',
  sink: 'sink',
};

const SYSTEM_SCHEMAS = ['pg_catalog', 'information_schema', 'freshet'];

export function findRelation(catalog: CatalogReader, { schema, name, position }: QualifiedName): RelationDefinition | undefined {
  if (schema !== undefined && SYSTEM_SCHEMAS.includes(schema)) throw systemRelation(`${schema}.${name}`, position);
  return schema === undefined || schema === 'public' ? catalog.named(name) : undefined;
}

export function requireRelation(catalog: CatalogReader, qualified: QualifiedName): RelationDefinition {
  const relation = findRelation(catalog, qualified);
  if (relation) return relation;
  const { schema, name, position } = qualified;
  if (schema === undefined && name.startsWith('pg_')) throw systemRelation(name, position);
  throw new SqlError(SqlState.UndefinedTable, `relation "${schema === undefined ? '' : `${schema}.`}${name}" does not exist`, {
    position,
  });
}

function systemRelation(name: string, position: number): SqlError {
  const hint = 'Use SHOW STREAMS, SHOW TABLES, SHOW VIEWS, SHOW SINKS or SHOW CREATE name.';
  return notSupported(`system relation "${name}"`, { position, hint });
}

export function wrongKind(relation: RelationDefinition, wanted: string, extras: { position?: number; hint?: string }): SqlError {
  const detail = `It is a ${KIND_NAMES[relation.kind]}.`;
  return new SqlError(SqlState.WrongObjectType, `"${relation.name}" is not a ${wanted}`, { detail, ...extras });
}

/** Functions and types live in pg_catalog, and relations in public. */
export function checkSchema({ schema, position }: QualifiedName, home: 'public' | 'pg_catalog'): void {
  if (schema === undefined || schema === home) return;
  if (schema !== 'public' && !SYSTEM_SCHEMAS.includes(schema)) {
    throw new SqlError(SqlState.InvalidSchemaName, `schema "${schema}" does not exist`, { position });
  }
  throw notSupported(`${home === 'public' ? 'a relation' : 'a function or type'} in schema "${schema}"`, { position });
}

export function columnsOfPart(relation: RelationDefinition, part: RelationPart): readonly ColumnDefinition[] {
  if (part === 'errors') return ERROR_COLUMNS;
  return part === 'late' && 'lateColumns' in relation ? relation.lateColumns : relation.columns;
}

export function scanRelation(
  binder: Binder,
  relation: RelationDefinition,
  part: RelationPart = 'rows',
): { plan: Scan; range: Range } {
  const visible = columnsOfPart(relation, part).map(({ name, type }) => binder.column(name, type));
  const primaryKey = relation.kind === 'table' ? relation.primaryKey?.columns.map((index) => visible[index].id) : undefined;
  const columns = relation.kind === 'table' && !primaryKey ? [...visible, binder.column('row_id', { name: 'int8' })] : visible;
  return {
    plan: { kind: 'scan', relation: relation.id, name: relation.name, part, columns },
    range: { name: relation.name, columns: visible, primaryKey },
  };
}

export function requireColumn(relation: RelationDefinition, { name, position }: Name): number {
  const index = relation.columns.findIndex((column) => column.name === name);
  if (index >= 0) return index;
  throw new SqlError(SqlState.UndefinedColumn, `column "${name}" of relation "${relation.name}" does not exist`, { position });
}

/** The indexes of the columns in a list, or of all of them if there is none. */
export function requireColumns(relation: RelationDefinition, names: readonly Name[] | undefined): number[] {
  if (!names) return relation.columns.map((_, index) => index);
  checkDistinctColumns(names);
  return names.map((name) => requireColumn(relation, name));
}

export function checkDistinctColumns(columns: readonly { readonly name: string; readonly position?: number }[]): void {
  const seen = new Set<string>();
  for (const { name, position } of columns) {
    if (seen.has(name)) throw new SqlError(SqlState.DuplicateColumn, `column "${name}" specified more than once`, { position });
    seen.add(name);
  }
}
