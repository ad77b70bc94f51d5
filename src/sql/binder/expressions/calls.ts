/** Functions, operators and aggregates. */
import { notSupported, SqlError, SqlState } from '../../errors.ts';
import type { ScalarFunction, Signature } from '../../functions/function.ts';
import {
  isAggregateName,
  isFunctionName,
  outputFunction,
  resolveAggregate,
  resolveFunction,
  resolveOperator,
} from '../../functions/registry.ts';
import type { Call, ExprOf, Position } from '../../parser/ast.ts';
import type { Expression } from '../../plan/expression.ts';
import { BOOL, constant } from '../../plan/expressions.ts';
import { TYPE_NAMES } from '../../types/catalog.ts';
import type { TypeName } from '../../types/type.ts';
import { at, type Binder } from '../binder.ts';
import { checkSchema } from '../relations.ts';
import { coerce, coerceArgument, nameOfType, settle, TEXT } from './coerce.ts';
import type { BindOperand, Operand, Site } from './site.ts';

function typesOf(operands: readonly Operand[]): TypeName[] {
  return operands.map(({ value }) => value.type.name);
}

function coerceArguments(binder: Binder, { parameters }: Signature, operands: readonly Operand[]): Expression[] {
  return operands.map((operand, index) => {
    const name = parameters[Math.min(index, parameters.length - 1)];
    return name === 'any' ? settle(binder, operand) : coerce(binder, operand, { name }, 'assignment');
  });
}

function apply(binder: Binder, fn: ScalarFunction, operands: readonly Operand[], position: Position): Expression {
  if (binder.mode === 'continuous' && (fn.reads === 'now' || fn.reads === 'volatile')) {
    throw notSupported(`${fn.name}() in a materialized view, a sink or a subscription`, {
      position,
      detail: 'Its value would change without any row changing.',
      hint: `Store the value with each row, in a column with DEFAULT ${fn.name}(), or use it in a query that reads the view.`,
    });
  }
  const args = coerceArguments(binder, fn, operands);
  return { kind: 'call', fn: fn.id, args: fn.printsArguments ? args.map(printed) : args, type: { name: fn.returns } };
}

function printed(arg: Expression): Expression {
  return arg.type.name === 'text' ? arg : { kind: 'call', fn: outputFunction(arg.type.name).id, args: [arg], type: TEXT };
}

export function applyOperator(binder: Binder, operator: string, operands: readonly Operand[], position: Position): Expression {
  return apply(
    binder,
    at(position, () => resolveOperator(operator, typesOf(operands))),
    operands,
    position,
  );
}

function applyFunction(binder: Binder, name: string, operands: readonly Operand[], position: Position): Expression {
  return apply(
    binder,
    at(position, () => resolveFunction(name, typesOf(operands))),
    operands,
    position,
  );
}

export function bindCall(call: Call, site: Site, bind: BindOperand): Expression {
  const { binder } = site;
  const { name, position } = call;
  checkSchema(call, 'pg_catalog');
  if (isAggregateName(name)) return bindAggregate(call, site, bind);
  const operands = call.args.map((arg) => bind(arg, site));
  const result = bindSpecialFunction(call, operands, site) ?? applyFunction(binder, name, operands, position);
  const decoration = call.star ? `${name}(*)` : call.distinct ? 'DISTINCT' : call.filter && 'FILTER';
  if (decoration)
    throw new SqlError(SqlState.WrongObjectType, `${decoration} specified, but ${name} is not an aggregate function`, { position });
  return result;
}

/** Those that only the binder can answer. */
function bindSpecialFunction({ name, position }: Call, operands: readonly Operand[], site: Site): Expression | undefined {
  if (name === 'proctime') {
    throw notSupported('PROCTIME()', { position, hint: 'For the time of arrival, declare a column as TIMESTAMPTZ DEFAULT now().' });
  }
  if (operands.length === 0) return sessionValue(name, site, position);
  if (operands.length > 1) return undefined;
  if (name === 'pg_typeof') return constant(nameOfType(operands[0].value.type), TEXT);
  // A type's name serves as a cast, as in date(ts).
  const type = TYPE_NAMES.find((candidate) => candidate === name);
  return type && type !== 'unknown' && !isFunctionName(name)
    ? coerce(site.binder, operands[0], { name: type }, 'explicit')
    : undefined;
}

function sessionValue(name: string, { binder, clause }: Site, position: Position): Expression | undefined {
  if (name === 'current_database' || name === 'current_catalog') return constant(binder.context.database, TEXT);
  if (name === 'current_schema') return constant('public', TEXT);
  if (!['current_user', 'current_role', 'session_user', 'user'].includes(name)) return undefined;
  // It would stay the name of whoever made the table.
  if (clause === 'DEFAULT expressions' || clause === 'check constraints') throw notSupported(`${name} in ${clause}`, { position });
  return constant(binder.context.user, TEXT);
}

const CLOCK_KEYWORDS: Readonly<Record<string, TypeName | undefined>> = {
  current_date: 'date',
  current_timestamp: 'timestamptz',
  localtimestamp: 'timestamp',
};

export function bindKeyword({ name, precision, position }: ExprOf<'keyword'>, site: Site): Expression {
  const type = CLOCK_KEYWORDS[name];
  if (type) {
    const now = { value: applyFunction(site.binder, 'now', [], position), position };
    return coerce(
      site.binder,
      now,
      precision === undefined ? { name: type } : { name: type, modifier: Math.min(precision, 6) },
      'explicit',
    );
  }
  const value = sessionValue(name, site, position);
  if (!value) throw notSupported(name.toUpperCase(), { position });
  return value;
}

const AGGREGATE_ARGUMENTS = 'the arguments of an aggregate';

function bindAggregate(call: Call, site: Site, bind: BindOperand): Expression {
  const { binder, grouping, clause } = site;
  const { name, position } = call;
  const operands = call.args.map((arg) => bind(arg, { ...site, clause: AGGREGATE_ARGUMENTS, grouping: undefined }));
  const fn = at(position, () => resolveAggregate(name, typesOf(operands)));
  if (operands.length === 0 && !call.star) {
    throw new SqlError(SqlState.WrongObjectType, `${name}(*) must be used to call a parameterless aggregate function`, {
      position,
    });
  }
  if (!grouping) {
    const nested = clause === AGGREGATE_ARGUMENTS;
    const message = nested ? 'aggregate function calls cannot be nested' : `aggregate functions are not allowed in ${clause}`;
    throw new SqlError(SqlState.GroupingError, message, { position });
  }
  const arg = coerceArguments(binder, fn, operands).at(0);
  const condition = call.filter && bind(call.filter, { ...site, clause: 'FILTER', grouping: undefined });
  const filter = condition && coerceArgument(binder, condition, BOOL, 'FILTER');
  return grouping.add({ fn: fn.id, distinct: call.distinct, args: arg ? [arg] : [], ...(filter && { filter }) }, name, {
    name: fn.returns,
  });
}
