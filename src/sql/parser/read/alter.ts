import type { AlterObjectSchemaStmt, AlterTableStmt, Node, ObjectType, RangeVar, RenameStmt } from 'libpg-query';
import type { AlterAction, StatementBody } from '../statement-ast.ts';
import { readColumn, readConstraint } from './columns.ts';
import { RELATION_KINDS } from './definition.ts';
import { readOptionalExpr, readType } from './expression.ts';
import { featureName } from './feature-names.ts';
import type { Reader } from './reader.ts';

interface Target {
  readonly relation?: RangeVar;
  readonly missing_ok?: boolean;
}

function alter(reader: Reader, node: Target, type: ObjectType = 'OBJECT_TABLE', readActions: () => AlterAction[]): StatementBody {
  const relationKind = RELATION_KINDS[type];
  if (!relationKind) throw reader.refuse(`ALTER ${featureName(type)}`);
  return { kind: 'alter', relationKind, name: reader.relationName(node.relation), ifExists: node.missing_ok ?? false, actions: readActions() };
}

export function readAlterTable(reader: Reader, node: AlterTableStmt): StatementBody {
  return alter(reader, node, node.objtype, () => (node.cmds ?? []).map((command) => readAction(reader, command)));
}

export function readRename(reader: Reader, node: RenameStmt): StatementBody {
  const { renameType, relationType, subname: name = '', newname: to = '' } = node;
  if (renameType === 'OBJECT_COLUMN') return alter(reader, node, relationType, () => [{ kind: 'renameColumn', name, to }]);
  if (renameType === 'OBJECT_TABCONSTRAINT') return alter(reader, node, 'OBJECT_TABLE', () => [{ kind: 'renameConstraint', name, to }]);
  return alter(reader, node, renameType, () => [{ kind: 'rename', to }]);
}

export function readSetSchema(reader: Reader, node: AlterObjectSchemaStmt): StatementBody {
  return alter(reader, node, node.objectType, () => [{ kind: 'setSchema', to: node.newschema ?? '' }]);
}

function readAction(reader: Reader, node: Node): AlterAction {
  if (!('AlterTableCmd' in node)) throw reader.unknown(node);
  const { subtype = 'AT_AddColumn', name = '', def, missing_ok: isOptional = false, behavior } = node.AlterTableCmd;
  const column = def && 'ColumnDef' in def ? def.ColumnDef : {};
  switch (subtype) {
    case 'AT_AddColumn':
      return { kind: 'addColumn', column: readColumn(reader, column), ifNotExists: isOptional };
    case 'AT_AddConstraint':
      return { kind: 'addConstraint', constraint: readConstraint(reader, def) };
    case 'AT_DropColumn':
    case 'AT_DropConstraint':
      return { kind: subtype === 'AT_DropColumn' ? 'dropColumn' : 'dropConstraint', name, ifExists: isOptional, cascade: behavior === 'DROP_CASCADE' };
    case 'AT_ColumnDefault':
      return { kind: 'setDefault', name, value: readOptionalExpr(reader, def) };
    case 'AT_SetNotNull':
    case 'AT_DropNotNull':
      return { kind: 'setNotNull', name, notNull: subtype === 'AT_SetNotNull' };
    case 'AT_AlterColumnType':
      reader.allow(column, ['typeName', 'raw_default']);
      return { kind: 'setType', name, type: readType(reader, column.typeName), using: readOptionalExpr(reader, column.raw_default) };
    default:
      throw reader.refuse(`ALTER TABLE … ${featureName(subtype.replace('AT_', ''))}`);
  }
}
