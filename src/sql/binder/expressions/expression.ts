import { notSupported, SqlError, SqlState } from '../../errors.ts';
import { type Expr, type ExprOf, type Position, startOf } from '../../parser/ast.ts';
import { evaluateConstant } from '../../plan/evaluate.ts';
import type { Expression } from '../../plan/expression.ts';
import { BOOL, constant, reference } from '../../plan/expressions.ts';
import { parseValue } from '../../types/catalog.ts';
import type { DataType } from '../../types/type.ts';
import { toInteger, type Value } from '../../types/value.ts';
import { at, type Binder } from '../binder.ts';
import { Scope } from '../scope.ts';
import { applyOperator, bindCall, bindKeyword } from './calls.ts';
import { bindType, coerce, coerceArgument, settle, unify } from './coerce.ts';
import { bindBetween, bindIn, bindIs, compare, isComparison } from './comparisons.ts';
import { bindCase, bindNullIf } from './conditionals.ts';
import type { Operand, Site } from './site.ts';
import { bindWindowLabel } from './window-labels.ts';

const UNKNOWN: DataType = { name: 'unknown' };
const INT4: DataType = { name: 'int4' };

export function bindOperand(expr: Expr, site: Site): Operand {
  return { value: bindExpression(expr, site), position: startOf(expr) };
}

export function bindCondition(expr: Expr, site: Site, construct: string = site.clause): Expression {
  return coerceArgument(site.binder, bindOperand(expr, site), BOOL, construct);
}

/** The value of an expression that must be known while planning. While describing, a parameter is NULL. */
export function bindConstant(binder: Binder, expr: Expr, type: DataType, clause: string): Value {
  const refuseColumn = (position: number): Error =>
    new SqlError(SqlState.InvalidColumnReference, `argument of ${clause} must not contain variables`, { position });
  const operand = bindOperand(expr, { binder, scope: new Scope(), clause, refuseColumn });
  const expression = coerceArgument(binder, operand, type, clause);
  if (binder.parameters.hasPlaceholders) return null;
  return at(operand.position, () => evaluateConstant(expression, binder.context.evaluation));
}

function bindExpression(expr: Expr, site: Site): Expression {
  const { binder } = site;
  const { position } = expr;
  switch (expr.kind) {
    case 'string':
      return constant(expr.text, UNKNOWN);
    case 'null':
      return constant(null, UNKNOWN);
    case 'boolean':
      return constant(expr.value, BOOL);
    case 'number':
      return bindNumber(expr.text, position, binder);
    case 'parameter':
      return binder.parameters.bind(expr.number, position);
    case 'column': {
      if (site.refuseColumn) throw site.refuseColumn(position);
      const column = reference(site.scope.resolve(expr.qualifier, expr.name, position));
      binder.referencePositions.set(column, position);
      return column;
    }
    case 'keyword':
      return bindKeyword(expr, site);
    case 'call':
      return bindWindowLabel(expr, site) ?? bindCall(expr, site, bindOperand);
    case 'operator':
      return bindOperator(expr, site);
    case 'and':
    case 'or':
      return { kind: expr.kind, args: expr.args.map((arg) => bindCondition(arg, site, expr.kind.toUpperCase())), type: BOOL };
    case 'not':
      return { kind: 'not', arg: bindCondition(expr.arg, site, 'NOT'), type: BOOL };
    case 'is':
      return bindIs(expr, site, bindOperand);
    case 'isDistinct': {
      const operator = expr.negated ? 'is not distinct from' : 'is distinct from';
      return compare(binder, operator, bindOperand(expr.left, site), bindOperand(expr.right, site), position);
    }
    case 'in':
      return bindIn(expr, site, bindOperand);
    case 'between':
      return at(position, () => bindBetween(expr, site, bindOperand));
    case 'case':
      return at(position, () => bindCase(expr, site, bindOperand));
    case 'nullif':
      return at(position, () => bindNullIf(expr, site, bindOperand));
    case 'coalesce':
    case 'least':
    case 'greatest': {
      const operands = expr.args.map((arg) => bindOperand(arg, site));
      const { type, values } = unify(binder, operands, expr.kind.toUpperCase());
      return { kind: expr.kind, args: values, type };
    }
    case 'cast':
      return bindCast(expr, site);
    case 'default':
      throw new SqlError(SqlState.SyntaxError, 'DEFAULT is not allowed in this context', { position });
    case 'row':
    case 'star':
      throw notSupported('a row as a value', { position });
  }
}

/** The first of integer, bigint and numeric that holds it. */
function bindNumber(text: string, position: Position, binder: Binder): Expression {
  if (/^-?\d{1,9}$/.test(text)) return constant(Number(text) + 0, INT4);
  if (/^-?0*\d{1,19}$/.test(text)) {
    const value = BigInt(text);
    if (BigInt.asIntN(64, value) === value)
      return constant(toInteger(value), BigInt.asIntN(32, value) === value ? INT4 : { name: 'int8' });
  }
  const type: DataType = { name: 'numeric' };
  return constant(
    at(position, () => parseValue(text, type, binder.context.evaluation)),
    type,
  );
}

function bindOperator({ operator, left, right, position }: ExprOf<'operator'>, site: Site): Expression {
  const operands = (left ? [left, right] : [right]).map((operand) => bindOperand(operand, site));
  if (left && isComparison(operator)) return compare(site.binder, operator, operands[0], operands[1], position);
  return applyOperator(site.binder, operator, operands, position);
}

function bindCast(expr: ExprOf<'cast'>, site: Site): Expression {
  const { binder } = site;
  const type = bindType(expr.type);
  const operand = bindOperand(expr.arg, site);
  if (type.name === 'unknown') {
    if (operand.value.type.name === 'unknown') return operand.value;
    throw notSupported('a cast to type unknown', { position: expr.position });
  }
  if (!expr.orNull) return coerce(binder, operand, type, 'explicit', expr.position);
  const arg = settle(binder, operand);
  const input = binder.column('value', arg.type);
  return {
    kind: 'tryCast',
    arg,
    id: input.id,
    cast: coerce(binder, { ...operand, value: reference(input) }, type, 'explicit', expr.position),
    type,
  };
}
