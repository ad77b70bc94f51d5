import { SqlError, SqlState } from '../../errors.ts';
import { type CommonTable, type QueryExpr, type SelectBody, startOf } from '../../parser/ast.ts';
import { select } from '../../plan/nodes.ts';
import type { Plan } from '../../plan/plan.ts';
import type { DataType } from '../../types/type.ts';
import { Scope } from '../scope.ts';
import type { Environment } from './environment.ts';
import { bindFrom, renameColumns } from './from.ts';
import { type BoundQuery, bindSelect } from './select.ts';
import { bindValues } from './values.ts';

/** Every pass over a plan recurses through its subqueries. */
const MAX_QUERY_DEPTH = 100;

/** `wanted` gives the types for outputs that have none of their own. */
export function bindQuery(query: QueryExpr, outer: Environment, wanted: readonly DataType[] = []): BoundQuery {
  if (outer.depth >= MAX_QUERY_DEPTH) {
    const detail = `Subqueries and the common tables that they read may nest ${MAX_QUERY_DEPTH} deep.`;
    throw new SqlError(SqlState.StatementTooComplex, 'statement is nested too deeply', { detail });
  }
  const { binder } = outer;
  const { body } = query;
  return withCommonTables(query.with, { ...outer, depth: outer.depth + 1 }, (environment) => {
    if (body.kind === 'select') return bindSelect(binder, bindFrom(body.from, environment, bindSubquery), body, query, wanted);
    const plan = bindValues(binder, body);
    const position = startOf(body.rows[0][0]);
    const everything: SelectBody = {
      kind: 'select',
      distinct: false,
      items: [{ value: { kind: 'star', qualifier: [], position } }],
    };
    return bindSelect(binder, { plan, scope: new Scope([{ columns: plan.columns }]) }, everything, query, wanted);
  });
}

function bindSubquery(query: QueryExpr, environment: Environment): Plan {
  return bindQuery(query, environment).plan;
}

/** Runs `bind` where the tables can be named. Each is inlined where it is used; one that is not is only checked. */
export function withCommonTables<Result>(
  tables: readonly CommonTable[],
  outer: Environment,
  bind: (inner: Environment) => Result,
): Result {
  const unused = new Map<string, (depth: number) => Plan>();
  let environment = outer;
  for (const table of tables) {
    const { name, position } = table;
    if (unused.has(name))
      throw new SqlError(SqlState.DuplicateAlias, `WITH query name "${name}" specified more than once`, { position });
    const earlier = environment;
    const inline = (depth: number): Plan => {
      unused.delete(name);
      const plan = bindSubquery(table.query, { ...earlier, depth });
      return table.columns.length === 0 ? plan : select(plan, renameColumns(plan.columns, table, 'WITH query', position));
    };
    unused.set(name, inline);
    environment = { ...earlier, commonTable: (wanted) => (wanted === name ? inline : earlier.commonTable(wanted)) };
  }
  const result = bind(environment);
  for (const { name } of tables.toReversed()) unused.get(name)?.(outer.depth);
  return result;
}
