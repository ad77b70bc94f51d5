/** From a bound plan to one that can run. */
import { optimize } from '../../optimizer/optimize.ts';
import { assignTiming } from '../../optimizer/windows/assign-timing.ts';
import { filterBeforeWindows } from '../../optimizer/windows/filter-before-windows.ts';
import type { QueryExpr } from '../../parser/ast.ts';
import type { LiveQuery, Query } from '../../plan/command.ts';
import { factsOf } from '../../plan/facts.ts';
import type { Plan } from '../../plan/plan.ts';
import type { Binder } from '../binder.ts';
import { outermost } from './environment.ts';
import { bindQuery } from './query.ts';
import { checkTiming, type TimingClauses } from './timing.ts';

/** A bounded plan ignores `clauses`: all its windows are closed, and no row is late. */
export function planQuery(binder: Binder, bound: Plan, clauses: TimingClauses = {}): Query {
  const { mode, context } = binder;
  const { catalog, evaluation } = context;
  let logical = filterBeforeWindows(bound);
  if (mode === 'continuous') {
    const timing = { allowedLateness: clauses.lateness?.micros ?? 0, onlyClosed: clauses.emitOnClose !== undefined };
    logical = assignTiming(logical, timing, catalog);
    checkTiming(binder, logical, clauses);
  }
  return { logical, plan: optimize(logical, { catalog, mode, evaluation }, context.optimize), mode };
}

export function planLiveQuery(binder: Binder, query: QueryExpr): LiveQuery {
  const { plan, order } = bindQuery(query, outermost(binder));
  const planned = planQuery(binder, plan, { emitOnClose: query.emitOnClose });
  const { uniqueKeys } = factsOf(planned.logical, binder.context.catalog, 'continuous');
  return { ...planned, key: uniqueKeys.at(0) ?? null, order };
}
