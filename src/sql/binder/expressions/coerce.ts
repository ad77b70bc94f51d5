/** Giving an expression the type that its place asks for. */
import { SqlError, SqlState } from '../../errors.ts';
import type { Cast } from '../../functions/function.ts';
import { commonType, findCast } from '../../functions/registry.ts';
import type { Position, TypeReference } from '../../parser/ast.ts';
import type { Expression } from '../../plan/expression.ts';
import { constant, sameType } from '../../plan/expressions.ts';
import { arrayTypeOf, isComparable, parseValue, typeNamed, typeToSql } from '../../types/catalog.ts';
import type { DataType, TypeName } from '../../types/type.ts';
import { at, type Binder } from '../binder.ts';
import { checkSchema } from '../relations.ts';
import type { Operand } from './site.ts';

export const TEXT: DataType = { name: 'text' };
export const INT4: DataType = { name: 'int4' };
export const INT8: DataType = { name: 'int8' };

const CONTEXTS: readonly Cast['context'][] = ['implicit', 'assignment', 'explicit'];

export function bindType(reference: TypeReference): DataType {
  checkSchema(reference, 'pg_catalog');
  const type = at(reference.position, () => typeNamed(reference.name, reference.modifiers));
  return reference.isArray ? arrayTypeOf(type) : type;
}

export function nameOfType({ name }: DataType): string {
  return typeToSql({ name });
}

/** Undefined if no cast is allowed in `context`. */
export function tryCoerce(
  binder: Binder,
  { value, position }: Operand,
  target: DataType,
  context: Cast['context'],
): Expression | undefined {
  const explicit = context === 'explicit';
  if (value.kind === 'constant' && value.type.name === 'unknown') {
    const parameter = at(position, () => binder.parameters.infer(value, target));
    if (parameter) return tryCoerce(binder, { value: parameter, position }, target, context);
    const text = value.value;
    return constant(
      typeof text === 'string' ? at(position, () => parseValue(text, target, binder.context.evaluation, explicit)) : null,
      target,
    );
  }
  if (value.type.name === target.name) {
    return target.modifier === undefined && !explicit ? value : relabel(value, target, explicit);
  }
  const cast = findCast(value.type.name, target.name);
  if (!cast || CONTEXTS.indexOf(cast.context) > CONTEXTS.indexOf(context)) return undefined;
  return relabel(
    cast.convert ? { kind: 'call', fn: cast.convert.id, args: [value], type: { name: target.name } } : value,
    target,
    explicit,
  );
}

function relabel(arg: Expression, type: DataType, explicit: boolean): Expression {
  if (sameType(arg.type, type)) return arg;
  if (type.modifier !== undefined) return { kind: 'relabel', arg, type, explicit };
  return arg.kind === 'constant' ? constant(arg.value, type) : { kind: 'relabel', arg, type, explicit: false };
}

export function coerce(
  binder: Binder,
  operand: Operand,
  target: DataType,
  context: Cast['context'],
  position?: Position,
): Expression {
  const coerced = tryCoerce(binder, operand, target, context);
  if (coerced) return coerced;
  const message = `cannot cast type ${nameOfType(operand.value.type)} to ${nameOfType(target)}`;
  throw new SqlError(SqlState.CannotCoerce, message, { position: position ?? operand.position });
}

/** For a clause or a construct that takes one type, as WHERE takes a boolean. */
export function coerceArgument(binder: Binder, operand: Operand, target: DataType, construct: string): Expression {
  const coerced = tryCoerce(binder, operand, target, 'assignment');
  if (coerced) return coerced;
  const message = `argument of ${construct} must be type ${nameOfType(target)}, not type ${nameOfType(operand.value.type)}`;
  throw new SqlError(SqlState.DatatypeMismatch, message, { position: operand.position });
}

export function coerceToColumn(
  binder: Binder,
  operand: Operand,
  column: { name: string; type: DataType },
  what = 'expression',
): Expression {
  const coerced = tryCoerce(binder, operand, column.type, 'assignment');
  if (coerced) return coerced;
  const message = `column "${column.name}" is of type ${nameOfType(column.type)} but ${what} is of type ${nameOfType(operand.value.type)}`;
  throw new SqlError(SqlState.DatatypeMismatch, message, {
    position: operand.position,
    hint: 'You will need to rewrite or cast the expression.',
  });
}

/** A literal or a parameter that nothing has given a type is text. */
export function settle(binder: Binder, operand: Operand): Expression {
  const { value } = operand;
  return value.type.name === 'unknown'
    ? (binder.parameters.infer(value, TEXT) ?? coerce(binder, operand, TEXT, 'implicit'))
    : value;
}

/** Gives all of `operands` one type, as for the results of a CASE. */
export function unify(binder: Binder, operands: readonly Operand[], construct: string): { type: DataType; values: Expression[] } {
  const type = commonTypeOf(operands, construct);
  return { type, values: operands.map((operand) => coerce(binder, operand, type, 'implicit')) };
}

export function commonTypeOf(operands: readonly Operand[], construct: string): DataType {
  let common: TypeName = 'unknown';
  for (const { value, position } of operands) {
    const { name } = value.type;
    if (name === 'unknown' || name === common) continue;
    const widened: TypeName | undefined = commonType([common, name]);
    if (!widened) {
      const message = `${construct} types ${nameOfType({ name: common })} and ${nameOfType(value.type)} cannot be matched`;
      throw new SqlError(SqlState.DatatypeMismatch, message, { position });
    }
    common = widened;
  }
  return common === 'unknown'
    ? TEXT
    : resultType(
        common,
        operands.map(({ value }) => value),
      );
}

/** A record, or an array of them, that is made from `sources` has their fields, if they agree on those. */
export function resultType(name: TypeName, sources: readonly Expression[]): DataType {
  if (name !== 'record' && name !== 'record[]') return { name };
  const [fields, ...others] = sources.flatMap(({ type }) => (type.fields ? [type.fields] : []));
  const outline = (list: NonNullable<DataType['fields']>): string => list.map(({ type }) => type.name).join();
  return fields && others.every((other) => outline(other) === outline(fields)) ? { name, fields } : { name };
}

export function checkComparable(type: DataType, need: 'equality' | 'ordering', position: Position): void {
  if (isComparable(type)) return;
  throw new SqlError(SqlState.UndefinedFunction, `could not identify an ${need} operator for type ${nameOfType(type)}`, {
    position,
  });
}
