/** CHECK, PRIMARY KEY, UNIQUE and FOREIGN KEY, in CREATE and in ALTER. */
import { SqlError, SqlState } from '../../errors.ts';
import type { Expr, Position } from '../../parser/ast.ts';
import type { Constraint } from '../../parser/statement-ast.ts';
import type { Catalog } from '../../plan/catalog.ts';
import type { WritableDefinition } from '../../plan/command.ts';
import { columnsRead } from '../../plan/expressions.ts';
import { plainKeyOf, type RowExpression, type TableDefinition } from '../../plan/relation.ts';
import { isComparable } from '../../types/catalog.ts';
import { compareText } from '../../types/compare.ts';
import type { DataType } from '../../types/type.ts';
import { nameOfType } from '../expressions/coerce.ts';
import { bindCondition } from '../expressions/expression.ts';
import { findColumn, requireRelation, wrongKind } from '../relations.ts';
import { defineIndex } from './create-index.ts';
import type { Draft } from './draft.ts';
import { checkUnused, chooseName } from './names.ts';
import { rowExpression, rowSite } from './row-expressions.ts';

type Of<Kind extends Constraint['kind']> = Constraint & { readonly kind: Kind };

/** Types whose values are held alike, so that a key of one finds a key of another. */
const ALIKE = [['int2', 'int4', 'int8'], ['text', 'varchar']];

export function constraintNames(catalog: Catalog, relation: WritableDefinition): string[] {
  const indexes = catalog.indexesOf(relation.id).filter(({ unique }) => unique?.isConstraint);
  const keys = relation.kind === 'table' ? [...(relation.primaryKey ? [relation.primaryKey] : []), ...relation.foreignKeys] : [];
  return [...relation.checks, ...keys, ...indexes].map(({ name }) => name);
}

export function checkConstraintName(catalog: Catalog, relation: WritableDefinition, name: string, position?: Position): void {
  if (constraintNames(catalog, relation).includes(name)) {
    throw new SqlError(SqlState.DuplicateObject, `constraint "${name}" for relation "${relation.name}" already exists`, { position });
  }
}

function nameOf({ catalog }: Draft, relation: WritableDefinition, { name, position }: Constraint, columns: readonly string[], label: string): string {
  if (name !== undefined) checkConstraintName(catalog, relation, name, position);
  const isTaken = (each: string): boolean => constraintNames(catalog, relation).includes(each) || catalog.named(each, relation.schema) !== undefined;
  return name ?? chooseName(columns.length > 0 ? [relation.name, columns.join('_')] : [relation.name], label, isTaken);
}

/** A UNIQUE that repeats an earlier key of the statement is that key, and names it if nothing else has. */
function withoutRepeatedKeys(constraints: readonly Constraint[]): Constraint[] {
  const keyOf = (each: Constraint): string | undefined => ('nullsDistinct' in each ? JSON.stringify([each.columns, each.nullsDistinct]) : undefined);
  const kept: Constraint[] = [];
  for (const constraint of constraints) {
    const place = constraint.kind === 'unique' ? kept.findIndex((each) => keyOf(each) === keyOf(constraint)) : -1;
    if (place < 0) kept.push(constraint);
    else kept[place] = { ...kept[place], name: kept[place].name ?? constraint.name };
  }
  return kept;
}

/** Keys come before the foreign keys that may refer to them. A primary key's table must then be stored by it. */
export function addConstraints(draft: Draft, id: number, constraints: readonly Constraint[]): void {
  const rank = ({ kind }: Constraint): number => (kind === 'primaryKey' ? 0 : kind === 'foreignKey' ? 2 : 1);
  for (const constraint of withoutRepeatedKeys(constraints.toSorted((a, b) => rank(a) - rank(b) || a.position - b.position))) {
    const relation = draft.catalog.get(id) as WritableDefinition;
    if (constraint.kind === 'check') addCheck(draft, relation, constraint as Of<'check'>);
    if (!('columns' in constraint)) continue;
    if (relation.kind === 'stream') {
      throw new SqlError(SqlState.InvalidTableDefinition, `a stream cannot have a ${{ primaryKey: 'primary', unique: 'unique', foreignKey: 'foreign' }[constraint.kind]} key`, {
        position: constraint.position,
        hint: 'A stream keeps every row that it is sent. Use a table for rows with a key.',
      });
    }
    if (constraint.kind === 'foreignKey') addForeignKey(draft, relation, constraint);
    else addKey(draft, relation, constraint);
  }
}

export function bindCheck(draft: Draft, relation: WritableDefinition, source: Expr): RowExpression {
  return rowExpression(bindCondition(source, rowSite(draft, relation, 'check constraints'), 'CHECK'), source);
}

function addCheck(draft: Draft, relation: WritableDefinition, constraint: Of<'check'>): void {
  const condition = bindCheck(draft, relation, constraint.value);
  const read = [...new Set(columnsRead([condition.value]))];
  const name = nameOf(draft, relation, constraint, read.length === 1 ? [relation.columns[read[0]].name] : [], 'check');
  // Postgres tests them in the order of their names.
  draft.define({ ...relation, checks: [...relation.checks, { name, condition, notValid: constraint.notValid }].toSorted((a, b) => compareText(a.name, b.name)) });
}

function keyColumns(table: TableDefinition, names: readonly string[], what: string, position: Position): number[] {
  return names.map((name, place) => {
    const index = findColumn(table, name);
    if (index < 0) throw new SqlError(SqlState.UndefinedColumn, `column "${name}" named in key does not exist`, { position });
    if (names.indexOf(name) < place) throw new SqlError(SqlState.DuplicateColumn, `column "${name}" appears twice in ${what} constraint`, { position });
    const { type } = table.columns[index];
    if (isComparable(type)) return index;
    throw new SqlError(SqlState.UndefinedObject, `data type ${nameOfType(type)} has no default operator class for access method "btree"`, { position });
  });
}

function addKey(draft: Draft, table: TableDefinition, constraint: Of<'primaryKey' | 'unique'>): void {
  const { position, nullsDistinct } = constraint;
  const columns = keyColumns(table, constraint.columns, constraint.kind === 'unique' ? 'unique' : 'primary key', position);
  if (constraint.kind === 'unique') {
    const name = nameOf(draft, table, constraint, constraint.columns, 'key');
    checkUnused(draft.catalog, table.schema, name, position);
    const keys = constraint.columns.map((column) => ({ value: { kind: 'column', qualifier: [], name: column, position } as const, descending: false, nullsFirst: false }));
    defineIndex(draft, table, { id: draft.context.newId(), name, keys, unique: { nullsDistinct, isConstraint: true }, sql: table.sql });
    return;
  }
  if (table.primaryKey) throw new SqlError(SqlState.InvalidTableDefinition, `multiple primary keys for table "${table.name}" are not allowed`, { position });
  draft.define({
    ...table,
    primaryKey: { name: nameOf(draft, table, constraint, [], 'pkey'), columns },
    key: columns,
    columns: table.columns.map((column, index) => (columns.includes(index) ? { ...column, notNull: true } : column)),
  });
}

export function checkKeyTypes(name: string, child: DataType, parent: DataType): void {
  if (child.name === parent.name || ALIKE.some((types) => types.includes(child.name) && types.includes(parent.name))) return;
  throw new SqlError(SqlState.DatatypeMismatch, `foreign key constraint "${name}" cannot be implemented`, {
    detail: `Its key columns are of different types: ${nameOfType(child)} and ${nameOfType(parent)}.`,
  });
}

/** The lists of columns that a foreign key can refer to. */
export function uniqueKeysOf(catalog: Catalog, table: TableDefinition): (readonly number[])[] {
  const indexed = catalog.indexesOf(table.id).flatMap((index) => (index.unique ? [plainKeyOf(index) ?? []] : []));
  return [...(table.primaryKey ? [table.primaryKey.columns] : []), ...indexed];
}

function addForeignKey(draft: Draft, table: TableDefinition, constraint: Of<'foreignKey'>): void {
  const { position, matchFull, onDelete, onUpdate, notValid } = constraint;
  const invalid = (message: string): SqlError => new SqlError(SqlState.InvalidForeignKey, message, { position });
  const parent = requireRelation(draft.catalog, constraint.parent);
  if (parent.kind !== 'table') throw wrongKind(parent, 'table', { position: constraint.parent.position });
  const own = keyColumns(table, constraint.columns, 'foreign key', position);
  const referred = constraint.parentColumns.length > 0 ? keyColumns(parent, constraint.parentColumns, 'foreign key', position) : parent.primaryKey?.columns;
  if (!referred) throw new SqlError(SqlState.UndefinedObject, `there is no primary key for referenced table "${parent.name}"`, { position });
  const parentColumns = uniqueKeysOf(draft.catalog, parent).find((key) => key.length === referred.length && referred.every((column) => key.includes(column)));
  if (!parentColumns) throw invalid(`there is no unique constraint matching given keys for referenced table "${parent.name}"`);
  if (own.length !== referred.length) throw invalid('number of referencing and referenced columns for foreign key disagree');
  const name = nameOf(draft, table, constraint, constraint.columns, 'fkey');
  const columns = parentColumns.map((column) => own[referred.indexOf(column)]);
  for (const [i, column] of columns.entries()) checkKeyTypes(name, table.columns[column].type, parent.columns[parentColumns[i]].type);
  const sets = onDelete.startsWith('set') || onUpdate.startsWith('set') || onUpdate === 'cascade';
  if (sets && columns.some((column) => table.columns[column].generated)) {
    throw new SqlError(SqlState.SyntaxError, 'invalid action for foreign key constraint containing generated column', { position });
  }
  draft.lock(parent.id);
  const key = { name, columns, parent: parent.id, parentColumns, matchFull, onDelete, onUpdate, notValid };
  draft.define({ ...table, foreignKeys: [...table.foreignKeys, key] });
}
