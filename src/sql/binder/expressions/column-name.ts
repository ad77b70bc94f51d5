import type { Expr, QueryExpr } from '../../parser/ast.ts';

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
    case 'field':
      return expr.name;
    case 'coalesce':
    case 'least':
    case 'greatest':
    case 'nullif':
    case 'array':
    case 'row':
    case 'grouping':
      return expr.kind;
    case 'star':
      return expr.qualifier.at(-1);
    case 'subquery':
      return expr.form === 'scalar' ? firstColumnName(expr.query) : expr.form;
    case 'cast':
    case 'collate':
    case 'subscript':
      return ownName(expr.arg);
    case 'case':
      return expr.otherwise && ownName(expr.otherwise);
    default:
      return undefined;
  }
}

function firstColumnName({ body }: QueryExpr): string {
  if (body.kind === 'values') return 'column1';
  if (body.kind === 'setOperation') return firstColumnName(body.first);
  const item = body.items.at(0);
  return item?.alias ?? (item && item.value.kind !== 'star' ? columnNameOf(item.value) : UNNAMED);
}

function fallbackName(expr: Expr): string {
  if (expr.kind === 'collate' || expr.kind === 'subscript') return fallbackName(expr.arg);
  if (expr.kind === 'cast') return expr.type.name;
  return expr.kind === 'case' ? 'case' : UNNAMED;
}
