/** Rows as values: ROW(…), whole rows of FROM, and their fields. */
import { notSupported, SqlError, SqlState } from '../../errors.ts';
import { fieldFunction, rowConstructor } from '../../functions/registry.ts';
import type { Expr, ExprOf, Position } from '../../parser/ast.ts';
import type { Expression } from '../../plan/expression.ts';
import { BOOL, constant, reference } from '../../plan/expressions.ts';
import type { Range } from '../scope.ts';
import { nameOfType, settle } from './coerce.ts';
import { referenceAt, requireRange, resolveName } from './names.ts';
import type { BindOperand, Operand, Site } from './site.ts';

interface Field {
  readonly name: string;
  readonly value: Expression;
}

export function recordOf(fields: readonly Field[]): Expression {
  const { id } = rowConstructor(fields.map(({ name, value }) => ({ name, type: value.type.name })));
  const type = { name: 'record' as const, fields: fields.map(({ name, value }) => ({ name, type: value.type })) };
  return { kind: 'call', fn: id, args: fields.map(({ value }) => value), type };
}

/** Each field reads `record` anew. Undefined unless it is a record of known fields. */
export function fieldsOf(record: Expression): Field[] | undefined {
  if (record.type.name !== 'record') return undefined;
  return record.type.fields?.map(({ name, type }, index) => ({
    name,
    value: { kind: 'call', fn: fieldFunction(index, type.name).id, args: [record], type },
  }));
}

function columnsAsFields(columns: Range['columns'], position: Position, site: Site): Field[] {
  return columns.map((column) => ({ name: column.name, value: referenceAt(column, position, site) }));
}

export function wholeRow({ columns, isScalar, presence }: Range, position: Position, site: Site): Expression {
  if (isScalar) return referenceAt(columns[0], position, site);
  const record = recordOf(columnsAsFields(columns, position, site));
  if (!presence) return record;
  const { type } = record;
  const when: Expression = { kind: 'not', arg: { kind: 'isNull', arg: reference(presence), type: BOOL }, type: BOOL };
  return { kind: 'case', branches: [{ when, result: record }], otherwise: constant(null, type), type };
}

/** The range that `expr` names as a whole, if it does. */
function namedRange(expr: Expr, site: Site): Range | undefined {
  if (expr.kind !== 'column' && expr.kind !== 'star') return undefined;
  if (site.refuseColumn) throw site.refuseColumn(expr.position);
  if (expr.kind === 'star') return requireRange(expr.qualifier, expr.position, site).range;
  const found = resolveName(expr, site);
  return 'columns' in found ? found : undefined;
}

/** Those of a range are its columns, so that selecting one reads no other. */
function bindFields(expr: Expr, site: Site, bind: BindOperand, notComposite: (type: string) => string): Field[] {
  const range = namedRange(expr, site);
  if (range && !range.isScalar) return columnsAsFields(range.columns, expr.position, site);
  const { value, position } = bind(expr, site);
  const fields = fieldsOf(value);
  if (fields) return fields;
  if (value.type.name === 'record') throw notSupported('a field of a record whose fields are not known', { position });
  throw new SqlError(SqlState.WrongObjectType, notComposite(nameOfType(value.type)), { position });
}

export function bindField({ arg, name, position }: ExprOf<'field'>, site: Site, bind: BindOperand): Expression {
  const misuse = (type: string): string => `column notation .${name} applied to type ${type}, which is not a composite type`;
  const matches = bindFields(arg, site, bind, misuse).filter((field) => field.name === name);
  if (matches.length === 1) return matches[0].value;
  if (matches.length > 1) throw new SqlError(SqlState.AmbiguousColumn, `column reference "${name}" is ambiguous`, { position });
  throw new SqlError(SqlState.UndefinedColumn, `could not identify column "${name}" in record data type`, { position });
}

/** What `*`, `range.*` or `(record).*` stands for in a list. */
export function expandRow(expr: ExprOf<'star' | 'fields'>, site: Site, bind: BindOperand): (Field & Operand)[] {
  const { position } = expr;
  const placed = (fields: readonly Field[]): (Field & Operand)[] => fields.map(({ name, value }) => ({ name, value, position }));
  if (expr.kind === 'fields') return placed(bindFields(expr.arg, site, bind, (type) => `type ${type} is not composite`));
  if (expr.qualifier.length > 0)
    return placed(columnsAsFields(requireRange(expr.qualifier, position, site).range.columns, position, site));
  if (site.scope.ranges.length === 0)
    throw new SqlError(SqlState.SyntaxError, 'SELECT * with no tables specified is not valid', { position });
  return placed(columnsAsFields(site.scope.columns([], position), position, site));
}

/** Literals and parameters may still be without a type. */
export function bindRowItems({ args }: ExprOf<'row'>, site: Site, bind: BindOperand): Operand[] {
  return args.flatMap((arg): Operand[] =>
    arg.kind === 'star' || arg.kind === 'fields' ? expandRow(arg, site, bind) : [bind(arg, site)],
  );
}

export function bindRow(row: ExprOf<'row'>, site: Site, bind: BindOperand): Expression {
  return recordOf(
    bindRowItems(row, site, bind).map((item, index) => ({ name: `f${index + 1}`, value: settle(site.binder, item) })),
  );
}
