/** Finding what a name means, in its own query or in those around it. */
import type { ExprOf, Position } from '../../parser/ast.ts';
import type { Expression } from '../../plan/expression.ts';
import { reference } from '../../plan/expressions.ts';
import type { PlanColumn } from '../../plan/plan.ts';
import { missingRange, type Range, type Scope } from '../scope.ts';
import type { Site } from './site.ts';

/** `site`, and then the place of each enclosing subquery. */
export function levelsOf(site: Site): Site[] {
  const levels = [];
  for (let level: Site | undefined = site; level; level = level.environment?.outer) levels.push(level);
  return levels;
}

export function requireRange(qualifier: readonly string[], position: Position, site: Site): { range: Range; scope: Scope } {
  const levels = levelsOf(site);
  for (const { scope } of levels) {
    const range = scope.findRange(qualifier, position);
    if (range) return { range, scope };
  }
  throw missingRange(
    qualifier,
    position,
    levels.flatMap(({ scope, environment }) => [...scope.ranges, ...(environment?.unreachable ?? [])]),
  );
}

/** A column at any level outranks a range of the same name. */
export function resolveName({ qualifier, name, position }: ExprOf<'column'>, site: Site): PlanColumn | Range {
  if (qualifier.length > 0) return requireRange(qualifier, position, site).scope.resolve(qualifier, name, position);
  const scopes = levelsOf(site).map(({ scope }) => scope);
  const holder = scopes.find((scope) => scope.has(name));
  const range = holder ? undefined : scopes.map((scope) => scope.findRange([name], position)).find((found) => found !== undefined);
  return range ?? (holder ?? site.scope).resolve([], name, position);
}

export function referenceAt(column: PlanColumn, position: Position, { binder }: Site): Expression {
  const value = reference(column);
  binder.referencePositions.set(value, position);
  return value;
}
