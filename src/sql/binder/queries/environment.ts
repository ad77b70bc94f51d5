import type { QueryExpr } from '../../parser/ast.ts';
import type { Plan } from '../../plan/plan.ts';
import type { Binder } from '../binder.ts';

/** What a query inherits from those around it. */
export interface Environment {
  readonly binder: Binder;
  /** How many queries enclose this one, counting each common table that was inlined. */
  readonly depth: number;
  /** Finds a table of WITH. The result binds it anew on each call, so every use has its own column ids. */
  readonly commonTable: (name: string) => ((depth: number) => Plan) | undefined;
}

/** Binds a nested query. It is handed to the binders of a query's parts, which cannot import their caller. */
export type BindSubquery = (query: QueryExpr, environment: Environment) => Plan;

export function outermost(binder: Binder): Environment {
  return { binder, depth: 0, commonTable: () => undefined };
}
