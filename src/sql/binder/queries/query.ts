import { SqlError, SqlState } from '../../errors.ts';
import type { QueryExpr, SelectBody } from '../../parser/ast.ts';
import { possibleRowNames } from '../../parser/search.ts';
import type { Plan } from '../../plan/plan.ts';
import { Scope } from '../scope.ts';
import { withCommonTables } from './common-tables.ts';
import type { Environment } from './environment.ts';
import { bindFrom } from './from.ts';
import { lockRows } from './locking.ts';
import { type BoundQuery, bindSelect, type OutputTypes } from './select.ts';
import { bindSetOperation } from './set-operations.ts';
import { bindValues } from './values.ts';

export { withCommonTables };

export function bindQuery(query: QueryExpr, outer: Environment, wanted: OutputTypes = []): BoundQuery {
  const depth = outer.depth + 1;
  outer.binder.reachDepth(depth);
  let names: ReadonlySet<string> | undefined;
  const rowNames = outer.rowNames ?? ((): ReadonlySet<string> => (names ??= possibleRowNames(query)));
  return withCommonTables(query.with, { ...outer, depth, rowNames }, (inner) => bindBody(query, inner, wanted), query);
}

function bindBody(query: QueryExpr, environment: Environment, wanted: OutputTypes): BoundQuery {
  const { body, locking = [] } = query;
  if (body.kind === 'select') {
    const source = bindFrom(body.from, environment);
    const bound = bindSelect(source, body, query, environment, wanted);
    for (const clause of locking) lockRows(environment.binder, clause, bound.plan, source.scope);
    return bound;
  }
  if (locking.length > 0) {
    const problem = body.kind === 'values' ? 'cannot be applied to VALUES' : 'is not allowed with UNION/INTERSECT/EXCEPT';
    throw new SqlError(SqlState.FeatureNotSupported, `${locking[0].strength} ${problem}`);
  }
  if (body.kind === 'values') return selectAll(bindValues(body, environment), body.rows[0][0].position, query, environment);
  const { plan, positions } = bindSetOperation(body, environment);
  if (query.orderBy.length === 0 && !query.limit && !query.offset) return { plan, positions, order: null };
  return { ...selectAll(plan, positions.at(0) ?? 1, query, environment), positions };
}

/** Applies the query's ORDER BY and LIMIT. */
function selectAll(plan: Plan, position: number, query: QueryExpr, environment: Environment): BoundQuery {
  const body: SelectBody = {
    kind: 'select',
    distinct: false,
    from: [],
    items: [{ value: { kind: 'star', qualifier: [], position } }],
  };
  return bindSelect({ plan, scope: new Scope([{ columns: plan.columns }]) }, body, query, environment, []);
}
