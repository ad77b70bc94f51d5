/** CREATE TABLE and CREATE STREAM. */
import { notSupported, SqlError, SqlState } from '../../errors.ts';
import type { ColumnDeclaration, StatementOf } from '../../parser/statement-ast.ts';
import type { WritableDefinition } from '../../plan/command.ts';
import type { ColumnDefinition } from '../../plan/relation.ts';
import type { Binder } from '../binder.ts';
import { bindType, coerceToColumn } from '../expressions/coerce.ts';
import { bindOperand } from '../expressions/expression.ts';
import type { Site } from '../expressions/site.ts';
import { checkDistinctColumns } from '../relations.ts';
import { Scope } from '../scope.ts';
import { bindConstraints } from './constraints.ts';
import { checkOptions } from './options.ts';
import { bindWatermark } from './watermark.ts';

/** As in Postgres. */
const MAX_COLUMNS = 1600;

const CONNECTOR_OPTIONS = ['connector', 'format', 'host', 'port', 'path', 'brokers', 'topic', 'url', 'url_secret', 'source'];
const UNSUPPORTED_OPTIONS = {
  table: [...CONNECTOR_OPTIONS, 'fillfactor'],
  stream: [...CONNECTOR_OPTIONS, 'retention', 'idle_timeout', 'max_future'],
};

/** `binder` must be new, so that the ids of the columns are their indexes. */
export function defineTable(binder: Binder, statement: StatementOf<'createTable'>): WritableDefinition {
  const { relationKind: kind, sql, columns: declarations } = statement;
  const { name } = statement.name;
  checkOptions(statement.options, { owner: `a ${kind}`, known: [], unsupported: UNSUPPORTED_OPTIONS[kind] });
  if (declarations.length > MAX_COLUMNS) {
    throw new SqlError(SqlState.TooManyColumns, `${kind}s can have at most ${MAX_COLUMNS} columns`, {
      position: declarations[MAX_COLUMNS].position,
    });
  }
  checkDistinctColumns(declarations);
  const row = declarations.map((declaration) => binder.column(declaration.name, bindType(declaration.type)));
  const constraints = [...declarations.flatMap((column) => column.constraints), ...statement.constraints].sort(
    (a, b) => a.position - b.position,
  );
  const key = constraints.find((constraint) => constraint.kind === 'primaryKey');
  if (key && kind === 'stream') {
    throw new SqlError(SqlState.InvalidTableDefinition, 'a stream cannot have a primary key', {
      position: key.position,
      hint: 'A stream keeps every row that it is sent. Use a table for rows with a key.',
    });
  }
  const { primaryKey, checks } = bindConstraints(binder, name, row, constraints);
  const watermark = statement.watermark && bindWatermark(binder, statement.watermark, new Scope([{ name, columns: row }]));
  const columns = declarations.map((declaration, index) => {
    const neverNull = watermark?.column === index || (primaryKey?.columns.includes(index) ?? false);
    return defineColumn(binder, declaration, {
      name: declaration.name,
      type: row[index].type,
      ...(neverNull && { notNull: true }),
    });
  });
  const common = { id: 0, name, columns, checks, sql };
  return kind === 'table'
    ? { kind, ...common, ...(primaryKey && { primaryKey }) }
    : { kind, ...common, ...(watermark && { watermark }) };
}

function defineColumn(binder: Binder, { constraints, type }: ColumnDeclaration, bare: ColumnDefinition): ColumnDefinition {
  const { name } = bare;
  if (bare.type.name === 'unknown') {
    throw new SqlError(SqlState.InvalidTableDefinition, `column "${name}" has pseudo-type unknown`, { position: type.position });
  }
  const refuseColumn = (position: number): Error => notSupported('a column reference in a DEFAULT expression', { position });
  const site: Site = { binder, scope: new Scope(), clause: 'DEFAULT expressions', refuseColumn };
  let column = bare;
  for (const constraint of constraints) {
    const { position } = constraint;
    if (constraint.kind === 'notNull') {
      if (constraints.some(({ kind }) => kind === 'null')) {
        throw new SqlError(SqlState.SyntaxError, `conflicting NULL/NOT NULL declarations for column "${name}"`, { position });
      }
      column = { ...column, notNull: true };
    } else if (constraint.kind === 'default') {
      if (column.default)
        throw new SqlError(SqlState.SyntaxError, `multiple default values specified for column "${name}"`, { position });
      column = { ...column, default: coerceToColumn(binder, bindOperand(constraint.value, site), column, 'default expression') };
    }
  }
  return column;
}
