import type { Expr } from '../../parser/ast.ts';

export const UNNAMED = '?column?';

/** The name that Postgres gives a result column without an alias. */
export function columnNameOf(expr: Expr): string {
  return ownName(expr) ?? fallbackName(expr);
}

function ownName(expr: Expr): string | undefined {
  switch (expr.kind) {
    case 'column':
    case 'call':
    case 'keyword':
      return expr.name;
    case 'coalesce':
    case 'least':
    case 'greatest':
    case 'nullif':
      return expr.kind;
    case 'cast':
      return ownName(expr.arg);
    case 'case':
      return expr.otherwise && ownName(expr.otherwise);
    default:
      return undefined;
  }
}

function fallbackName(expr: Expr): string {
  if (expr.kind === 'cast') return expr.type.name;
  return expr.kind === 'case' ? 'case' : UNNAMED;
}
