/** Giving values to a target's columns, in INSERT, UPDATE and ON CONFLICT. */
import { SqlError, SqlState } from '../../errors.ts';
import { type Expr, type Position, startOf } from '../../parser/ast.ts';
import type { Assignment } from '../../parser/statement-ast.ts';
import type { WritableDefinition } from '../../plan/command.ts';
import type { Expression } from '../../plan/expression.ts';
import { reference } from '../../plan/expressions.ts';
import type { PlanColumn } from '../../plan/plan.ts';
import type { ColumnDefinition } from '../../plan/relation.ts';
import { coerceToColumn } from '../expressions/coerce.ts';
import { bindOperand } from '../expressions/expression.ts';
import type { Site } from '../expressions/site.ts';
import { requireColumn } from '../relations.ts';
import { defaultOf } from './defaults.ts';

export function bindAssigned(expr: Expr, column: ColumnDefinition, site: Site): Expression {
  return expr.kind === 'default' ? defaultOf(site.binder, column) : coerceToColumn(site.binder, bindOperand(expr, site), column);
}

/** The error for giving a value to a column that makes its own. */
export function generatedAlways({ name, generated }: ColumnDefinition, verb: 'insert' | 'update', position: Position): SqlError {
  const message = verb === 'insert' ? `cannot insert a non-DEFAULT value into column "${name}"` : `column "${name}" can only be updated to DEFAULT`;
  return new SqlError(SqlState.GeneratedAlways, message, {
    position,
    detail: `Column "${name}" is ${generated ? 'a generated column' : 'an identity column defined as GENERATED ALWAYS'}.`,
    hint: generated || verb === 'update' ? undefined : 'Use OVERRIDING SYSTEM VALUE to override.',
  });
}

/** The whole new row, given the columns that hold the old one. */
export function bindAssignments(assignments: readonly Assignment[], target: WritableDefinition, old: readonly PlanColumn[], site: Site): Expression[] {
  const assigned = new Map<number, Expression>();
  for (const { column: name, value } of assignments) {
    const index = requireColumn(target, name);
    const column = target.columns[index];
    if (assigned.has(index)) throw new SqlError(SqlState.SyntaxError, `multiple assignments to same column "${name.name}"`, { position: name.position });
    if ((column.generated || column.identity === 'always') && value.kind !== 'default') throw generatedAlways(column, 'update', startOf(value));
    assigned.set(index, bindAssigned(value, column, site));
  }
  return old.map((column, index) => assigned.get(index) ?? reference(column));
}
