/** Comparing two values. */
import { SqlError, SqlState } from '../../errors.ts';
import { comparisonType } from '../../functions/registry.ts';
import type { Position } from '../../parser/ast.ts';
import type { Comparison, Expression } from '../../plan/expression.ts';
import { BOOL } from '../../plan/expressions.ts';
import type { DataType } from '../../types/type.ts';
import type { Binder } from '../binder.ts';
import { checkComparable, coerce, nameOfType } from './coerce.ts';
import type { Operand } from './site.ts';

type Compare = Expression & { readonly kind: 'compare' };

export function isComparison(operator: string): operator is Comparison {
  return ['=', '<>', '<', '<=', '>', '>='].includes(operator);
}

function isInteger({ name }: DataType): boolean {
  return name === 'int2' || name === 'int4' || name === 'int8';
}

export function compare(binder: Binder, operator: Comparison, left: Operand, right: Operand, position: Position): Compare {
  if (isInteger(left.value.type) && isInteger(right.value.type)) {
    return { kind: 'compare', operator, left: left.value, right: right.value, type: BOOL };
  }
  const name = comparisonType(left.value.type.name, right.value.type.name);
  if (!name) {
    const use = `${nameOfType(left.value.type)} ${isComparison(operator) ? operator : '='} ${nameOfType(right.value.type)}`;
    const hint = 'No operator matches the given name and argument types. You might need to add explicit type casts.';
    throw new SqlError(SqlState.UndefinedFunction, `operator does not exist: ${use}`, { position, hint });
  }
  checkAlike(left.value.type, right.value.type, position);
  const type = { name };
  return {
    kind: 'compare',
    operator,
    left: coerce(binder, left, type, 'implicit'),
    right: coerce(binder, right, type, 'implicit'),
    type: BOOL,
  };
}

export function negateIf(negated: boolean, arg: Expression): Expression {
  return negated ? { kind: 'not', arg, type: BOOL } : arg;
}

/** The fields of records are compared as they are, with no cast. */
function checkAlike(left: DataType, right: DataType, position: Position): void {
  if (!left.fields || !right.fields) return;
  checkComparable(left, 'equality', position);
  if (left.fields.length !== right.fields.length) {
    throw new SqlError(SqlState.DatatypeMismatch, 'cannot compare record types with different numbers of columns', { position });
  }
  for (const [index, { type }] of left.fields.entries()) {
    const other = right.fields[index].type;
    checkAlike(type, other, position);
    if (type.name === other.name) continue;
    const message = `cannot compare dissimilar column types ${nameOfType(type)} and ${nameOfType(other)} at record column ${index + 1}`;
    throw new SqlError(SqlState.DatatypeMismatch, message, { position });
  }
}
