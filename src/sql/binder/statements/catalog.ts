/** What CREATE, DROP and SHOW CREATE do with names. */
import { SqlError, SqlState } from '../../errors.ts';
import type { QualifiedName } from '../../parser/ast.ts';
import type { StatementOf } from '../../parser/statement-ast.ts';
import type { Command } from '../../plan/command.ts';
import type { RelationDefinition } from '../../plan/relation.ts';
import type { Binder } from '../binder.ts';
import { checkSchema, findRelation, KIND_NAMES, requireRelation, wrongKind } from '../relations.ts';

export function bindCreate(
  binder: Binder,
  statement: StatementOf<'createTable' | 'createView'>,
  define: () => RelationDefinition,
): Command {
  const { relationKind } = statement;
  const { name, position } = statement.name;
  checkSchema(statement.name, 'public');
  if (!binder.context.catalog.named(name)) return { kind: 'create', relationKind, definition: define() };
  if (!statement.ifNotExists) throw new SqlError(SqlState.DuplicateTable, `relation "${name}" already exists`, { position });
  binder.notice(`relation "${name}" already exists, skipping`, { code: SqlState.DuplicateTable });
  return { kind: 'create', relationKind };
}

export function bindDrop(binder: Binder, { relationKind, names, ifExists, cascade }: StatementOf<'drop'>): Command {
  const kindName = relationKind === 'plainView' ? 'view' : KIND_NAMES[relationKind];
  const find = (name: QualifiedName): RelationDefinition[] => {
    if (!ifExists) checkSchema(name, 'public');
    const relation = findRelation(binder.context.catalog, name);
    if (relation?.kind === relationKind) return [relation];
    if (relation) {
      const actual = KIND_NAMES[relation.kind];
      throw wrongKind(relation, kindName, { hint: `Use DROP ${actual.toUpperCase()} to remove a ${actual}.` });
    }
    const message = `${kindName} "${name.name}" does not exist`;
    if (!ifExists) throw new SqlError(SqlState.UndefinedTable, message);
    binder.notice(`${message}, skipping`);
    return [];
  };
  const relations = [...new Set(names.flatMap(find))];
  return { kind: 'drop', relationKind: relationKind === 'plainView' ? 'view' : relationKind, relations, cascade };
}

export function bindShowCreate(binder: Binder, { name, relationKind }: StatementOf<'showCreate'>): Command {
  const relation = requireRelation(binder.context.catalog, name);
  if (relationKind && relation.kind !== relationKind)
    throw wrongKind(relation, KIND_NAMES[relationKind], { position: name.position });
  return { kind: 'showCreate', relation };
}
