/** The standard's lists of schemas, tables and columns, as views of constants. */
import type { Catalog } from '../plan/catalog.ts';
import { constant } from '../plan/expressions.ts';
import { type PlainViewDefinition, type RelationDefinition, visibleColumns } from '../plan/relation.ts';
import { elementTypeOf, typeToSql } from '../types/catalog.ts';
import type { TypeName } from '../types/type.ts';
import type { Row } from '../types/value.ts';

interface Listing {
  readonly columns: Readonly<Record<string, TypeName>>;
  rows(catalog: Catalog): Row[];
}

const TABLE_TYPES: Partial<Record<RelationDefinition['kind'], string>> = {
  table: 'BASE TABLE', plainView: 'VIEW', view: 'MATERIALIZED VIEW', stream: 'STREAM',
};

const readable = ({ relations }: Catalog): RelationDefinition[] => relations.filter(({ kind }) => kind in TABLE_TYPES);
const yesOrNo = (answer: boolean | undefined): string => (answer ? 'YES' : 'NO');

const LISTINGS = new Map<string, Listing>([
  ['schemata', { columns: { schema_name: 'text' }, rows: ({ schemas }) => schemas.map((schema) => [schema]) }],
  ['tables', {
    columns: { table_schema: 'text', table_name: 'text', table_type: 'text' },
    rows: (catalog) => readable(catalog).map(({ schema, name, kind }) => [schema, name, TABLE_TYPES[kind] ?? null]),
  }],
  ['columns', {
    columns: {
      table_schema: 'text', table_name: 'text', column_name: 'text', ordinal_position: 'int4', is_nullable: 'text', data_type: 'text',
      is_identity: 'text', is_generated: 'text',
    },
    rows: (catalog) => readable(catalog).flatMap((relation) => visibleColumns(relation).map((index, place) => {
      const { name, type, notNull, identity, generated } = relation.columns[index];
      const dataType = elementTypeOf(type) ? 'ARRAY' : typeToSql({ name: type.name });
      const isIdentity = yesOrNo(identity && identity !== 'serial');
      return [relation.schema, relation.name, name, place + 1, yesOrNo(!notNull), dataType, isIdentity, generated ? 'ALWAYS' : 'NEVER'];
    })),
  }],
]);

/** It is in no catalog, and has an id that no relation has. */
export function informationSchemaView(name: string, catalog: Catalog): PlainViewDefinition | undefined {
  const listing = LISTINGS.get(name);
  if (!listing) return undefined;
  const columns = Object.entries(listing.columns).map(([column, type], id) => ({ id, name: column, type: { name: type } }));
  const rows = listing.rows(catalog).map((row) => row.map((value, i) => constant(value, columns[i].type)));
  const plan = { kind: 'values', rows, columns } as const;
  return { kind: 'plainView', id: 0, schema: 'information_schema', name, columns, plan, dependencies: [], sql: '' };
}
