import { SqlError, SqlState } from '../../errors.ts';
import { functionById } from '../../functions/registry.ts';
import { type Expr, startOf } from '../../parser/ast.ts';
import type { Expression } from '../../plan/expression.ts';
import { columnsRead, someNode } from '../../plan/expressions.ts';
import { mapData } from '../../plan/plain-data.ts';
import type { RelationDefinition, RowExpression } from '../../plan/relation.ts';
import type { Site } from '../expressions/site.ts';
import { newRow, rangeOf } from '../relations.ts';
import { type Range, Scope } from '../scope.ts';
import type { Draft } from './draft.ts';

/** Where an expression of one row is bound. The binder is new, so the ids of the columns are their indexes. */
export function rowSite(draft: Draft, relation: RelationDefinition, clause: string, aliased = (range: Range): Range => range): Site {
  const binder = draft.binder();
  return { binder, scope: new Scope([aliased(rangeOf(relation, newRow(binder, relation.columns)))]), clause };
}

/** The source loses its qualifiers, so that it binds whatever the table is called later. */
export function rowExpression(value: Expression, source: Expr): RowExpression {
  return { value, source: mapData(source, (node) => (node.kind === 'column' ? { ...node, qualifier: [] } : undefined)) };
}

export function checkImmutable({ value, source }: RowExpression, message: string): void {
  if (someNode(value, (node) => node.kind === 'call' && functionById(node.fn).reads !== undefined)) {
    throw new SqlError(SqlState.InvalidObjectDefinition, message, { position: startOf(source) });
  }
}

export function readsColumn(expression: RowExpression | undefined, column: number): boolean {
  return expression !== undefined && columnsRead([expression.value]).includes(column);
}

/** Renames a column in the source of every `RowExpression` within `definition`. */
export function withColumnRenamed<Definition>(definition: Definition, from: string, to: string): Definition {
  return mapData(definition, (node) => (node.kind === 'column' && node.name === from && 'qualifier' in node ? { ...node, name: to } : undefined));
}
