import type { Name, QueryExpr } from '../../parser/ast.ts';
import type { Plan } from '../../plan/plan.ts';
import type { Binder } from '../binder.ts';
import type { Site } from '../expressions/site.ts';
import type { Range } from '../scope.ts';
import { bindQuery } from './query.ts';
import type { BoundQuery, OutputTypes } from './select.ts';

/** What a query inherits from those around it. */
export interface Environment {
  readonly binder: Binder;
  /** How many queries enclose this one. */
  readonly depth: number;
  /** Whether a WITH here is the statement's own. */
  readonly isTop: boolean;
  /** Where this query stands in the one around it, whose columns it may read. */
  readonly outer?: Site;
  /** Items of FROM that stand nearby but cannot be named, for messages. */
  readonly unreachable: readonly Range[];
  /** The names that the statement may use for whole rows. */
  readonly rowNames?: () => ReadonlySet<string>;
  /** Reads a table of WITH, from a query at `depth`. Every use has its own column ids. */
  readonly commonTable: (name: Name, depth: number) => Plan | undefined;
  /** For the binders of a query's parts, which cannot import their caller. */
  readonly bindQuery: (query: QueryExpr, outer: Environment, wanted?: OutputTypes) => BoundQuery;
}

export function outermost(binder: Binder): Environment {
  return { binder, depth: 0, isTop: true, unreachable: [], rowNames: undefined, commonTable: () => undefined, bindQuery };
}
