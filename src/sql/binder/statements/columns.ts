/** One column of CREATE TABLE, CREATE STREAM or ADD COLUMN. */
import { notSupported, SqlError, SqlState } from '../../errors.ts';
import { nextIdentity } from '../../functions/identity.ts';
import { type Expr, type Position, startOf } from '../../parser/ast.ts';
import type { ColumnDeclaration, Option } from '../../parser/statement-ast.ts';
import type { WritableDefinition } from '../../plan/command.ts';
import type { Expression } from '../../plan/expression.ts';
import { columnsRead, constant } from '../../plan/expressions.ts';
import { mapData } from '../../plan/plain-data.ts';
import type { ColumnDefinition, RowExpression } from '../../plan/relation.ts';
import { parseValue } from '../../types/catalog.ts';
import type { DataType, TypeName } from '../../types/type.ts';
import { at } from '../binder.ts';
import { bindType, coerceToColumn } from '../expressions/coerce.ts';
import { bindOperand } from '../expressions/expression.ts';
import type { Site } from '../expressions/site.ts';
import { Scope } from '../scope.ts';
import type { Draft } from './draft.ts';
import { checkOptions, textOf } from './options.ts';
import { checkImmutable, rowExpression, rowSite } from './row-expressions.ts';

/** As in Postgres. */
export const MAX_COLUMNS = 1600;

const INT8: DataType = { name: 'int8' };
const SERIAL_TYPES = new Map<string, TypeName>([
  ['smallserial', 'int2'], ['serial2', 'int2'], ['serial', 'int4'], ['serial4', 'int4'], ['bigserial', 'int8'], ['serial8', 'int8'],
]);

export function checkStorable({ name, type }: Pick<ColumnDefinition, 'name' | 'type'>, position?: Position): void {
  if (type.name === 'unknown' || type.name.startsWith('record')) {
    throw new SqlError(SqlState.InvalidTableDefinition, `column "${name}" has pseudo-type ${type.name}`, { position });
  }
}

/** All but its generation expression and its constraints, which can name other columns. */
export function defineColumn(draft: Draft, { name, type: written, constraints }: ColumnDeclaration): ColumnDefinition {
  const serial = written.schema === undefined && written.modifiers.length === 0 ? SERIAL_TYPES.get(written.name) : undefined;
  let column: ColumnDefinition = { name, type: serial ? { name: serial } : bindType(written) };
  checkStorable(column, written.position);
  if (serial) column = withIdentity(draft, column, 'serial', [], written.position);
  const sources = constraints.filter(({ kind }) => kind === 'default' || kind === 'identity' || kind === 'generated');
  const surplus = sources.at(serial ? 0 : 1);
  if (surplus) throw new SqlError(SqlState.SyntaxError, `multiple default values specified for column "${name}"`, { position: surplus.position });
  for (const constraint of constraints) {
    const { position } = constraint;
    if (constraint.kind === 'notNull') column = { ...column, notNull: true };
    if (constraint.kind === 'default') column = { ...column, default: bindDefault(draft, column, constraint.value) };
    if (constraint.kind === 'identity') column = withIdentity(draft, column, constraint.always ? 'always' : 'byDefault', constraint.options, position);
    if (column.notNull && constraints.some(({ kind }) => kind === 'null')) {
      throw new SqlError(SqlState.SyntaxError, `conflicting NULL/NOT NULL declarations for column "${name}"`, { position });
    }
  }
  return column;
}

export function bindDefault(draft: Draft, column: ColumnDefinition, value: Expr): Expression {
  const refuseColumn = (position: number): Error => notSupported('a column reference in a DEFAULT expression', { position });
  const site: Site = { binder: draft.binder(), scope: new Scope(), clause: 'DEFAULT expressions', refuseColumn };
  return coerceToColumn(site.binder, bindOperand(value, site), column, 'default expression');
}

/** `generated` lists the relation's generated columns, which it may not read. */
export function bindGenerated(draft: Draft, relation: WritableDefinition, index: number, source: Expr, generated: readonly number[]): RowExpression {
  const site = rowSite(draft, relation, 'column generation expressions');
  const expression = rowExpression(coerceToColumn(site.binder, bindOperand(source, site), relation.columns[index], 'default expression'), source);
  checkImmutable(expression, 'generation expression is not immutable');
  const other = columnsRead([expression.value]).find((id) => generated.includes(id));
  if (other !== undefined) {
    const message = `cannot use generated column "${relation.columns[other].name}" in column generation expression`;
    throw new SqlError(SqlState.InvalidObjectDefinition, message, { position: startOf(source) });
  }
  return expression;
}

function withIdentity(
  draft: Draft, column: ColumnDefinition, identity: ColumnDefinition['identity'], written: readonly Option[], position: Position,
): ColumnDefinition {
  if (!['int2', 'int4', 'int8'].includes(column.type.name)) {
    throw new SqlError(SqlState.InvalidParameterValue, 'identity column type must be smallint, integer, or bigint', { position });
  }
  const unsupported = ['minvalue', 'maxvalue', 'cycle', 'cache', 'as', 'sequence_name', 'owned_by', 'restart'];
  const options = checkOptions(written, { owner: 'an identity column', known: ['start', 'increment'], unsupported });
  const read = (name: string, otherwise: number): number | bigint => {
    const option = options.get(name);
    return option ? (at(option.position, () => parseValue(textOf(option), INT8, draft.context.evaluation)) as number | bigint) : otherwise;
  };
  const increment = read('increment', 1);
  if (increment === 0) throw new SqlError(SqlState.InvalidParameterValue, 'INCREMENT must not be zero', { position });
  const args = [draft.context.newId(), read('start', increment > 0 ? 1 : -1), increment].map((value) => constant(value, INT8));
  const value: Expression = { kind: 'call', fn: nextIdentity.id, args, type: INT8 };
  return { ...column, identity, notNull: true, default: coerceToColumn(draft.binder(), { value, position }, column) };
}

/** With a counter of its own, a restart rolls back with its transaction. */
export function withIdentityRestarted(draft: Draft, column: ColumnDefinition): ColumnDefinition {
  return mapData(column, (node) =>
    node.fn === nextIdentity.id ? { ...node, args: (node.args as Expression[]).with(0, constant(draft.context.newId(), INT8)) } : undefined);
}
