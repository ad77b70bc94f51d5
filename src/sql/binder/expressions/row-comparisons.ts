/** Comparing two rows field by field. */
import { SqlError, SqlState } from '../../errors.ts';
import type { Position } from '../../parser/ast.ts';
import type { Expression } from '../../plan/expression.ts';
import { BOOL, conjunction, constant, disjunction } from '../../plan/expressions.ts';
import type { Binder } from '../binder.ts';
import { applyOperator } from './calls.ts';
import { nameOfType } from './coerce.ts';
import { compare, isComparison } from './compare.ts';
import { once } from './once.ts';
import type { Operand } from './site.ts';

/** Rows of one field may use any operator that gives a boolean. */
export function compareRows(
  binder: Binder,
  operator: string,
  left: readonly Operand[],
  right: readonly Operand[],
  position: Position,
): Expression {
  const testsDistinctness = operator === 'is distinct from' || operator === 'is not distinct from';
  if (left.length !== right.length)
    throw new SqlError(SqlState.SyntaxError, 'unequal number of entries in row expressions', { position });
  if (left.length === 0) {
    if (testsDistinctness) return constant(operator === 'is not distinct from', BOOL);
    throw new SqlError(SqlState.FeatureNotSupported, 'cannot compare rows of zero length', { position });
  }
  if (!testsDistinctness && !isComparison(operator)) return applyToRows(binder, operator, left, right, position);
  if (testsDistinctness || operator === '=' || operator === '<>' || left.length === 1) {
    const tests = left.map((field, index) => compare(binder, operator, field, right[index], position));
    return operator === '<>' || operator === 'is distinct from' ? disjunction(tests) : conjunction(tests);
  }
  // The first pair that is not equal decides, and makes the result NULL if it has a NULL.
  return once(binder, [left[0], right[0]], ([a, b]) => {
    const decides = compare(binder, operator.startsWith('<') ? '<' : '>', a, b, position);
    const rest = compareRows(binder, operator, left.slice(1), right.slice(1), position);
    return disjunction([decides, conjunction([compare(binder, '=', a, b, position), rest])]);
  });
}

function applyToRows(
  binder: Binder,
  operator: string,
  left: readonly Operand[],
  right: readonly Operand[],
  position: Position,
): Expression {
  const tests = left.map((field, index) => applyOperator(binder, operator, [field, right[index]], position));
  const wrong = tests.find(({ type }) => type.name !== 'bool');
  if (wrong) {
    const message = `row comparison operator must yield type boolean, not type ${nameOfType(wrong.type)}`;
    throw new SqlError(SqlState.DatatypeMismatch, message, { position });
  }
  if (tests.length === 1) return tests[0];
  throw new SqlError(SqlState.FeatureNotSupported, `could not determine interpretation of row comparison operator ${operator}`, {
    position,
  });
}
