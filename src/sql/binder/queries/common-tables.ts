/** WITH. Each table is bound once, whether or not it is read. */
import { notSupported, SqlError, SqlState } from '../../errors.ts';
import type { CommonTable, Name, QueryExpr } from '../../parser/ast.ts';
import { countRelationNames } from '../../parser/search.ts';
import type { Statement } from '../../parser/statement-ast.ts';
import { isVolatile } from '../../plan/effects.ts';
import { outerReferencesOf } from '../../plan/expressions.ts';
import type { Plan } from '../../plan/plan.ts';
import { withFreshIds } from '../../plan/renumber.ts';
import { nodeCount } from '../../plan/size.ts';
import { expressionsOf, nodesOf } from '../../plan/walk.ts';
import type { Binder } from '../binder.ts';
import type { Environment } from './environment.ts';
import { bindRecursive } from './recursive.ts';
import { renameOutputs } from './source.ts';

/** NOT MATERIALIZED is a hint, and copies of copies would double with each table. */
const MOST_COPIED_NODES = 200;

type ReadTable = (name: Name, depth: number) => Plan;

/**
 * Runs `bind` where the tables can be named. `whole` is the query or the statement that has this WITH: a table that
 * it names only once is inlined there.
 */
export function withCommonTables<Result>(
  tables: readonly CommonTable[],
  outer: Environment,
  bind: (inner: Environment) => Result,
  whole: object,
): Result {
  if (tables.length === 0) return bind({ ...outer, isTop: false });
  const byName = indexByName(tables);
  const mentions = countRelationNames(whole);
  const readers = new Map<string, ReadTable>();
  const begun = new Set<string>();
  const define = (table: CommonTable): ReadTable => {
    const known = readers.get(table.name);
    if (known) return known;
    if (begun.has(table.name)) throw notSupported('mutual recursion between WITH items', { position: table.position });
    begun.add(table.name);
    const { query, name } = table;
    const own = table.recursive ? (countRelationNames(query).get(name) ?? 0) : 0;
    const read =
      'kind' in query
        ? defineWrite(table, query, inner, outer.isTop, own > 0)
        : defineQuery(table, query, inner, own > 0, mentions.get(name) === own + 1);
    readers.set(name, read);
    return read;
  };
  // Without RECURSIVE a table sees only those before it, which are the ones defined so far.
  const commonTable = (name: Name, depth: number): Plan | undefined => {
    const table = byName.get(name.name);
    const read = table?.recursive ? define(table) : readers.get(name.name);
    if (!read) return outer.commonTable(name, depth);
    const plan = read(name, depth);
    outer.binder.origins.set(plan, 'WITH');
    return plan;
  };
  const inner: Environment = { ...outer, isTop: false, commonTable };
  for (const table of tables) define(table);
  return bind(inner);
}

function indexByName(tables: readonly CommonTable[]): Map<string, CommonTable> {
  const byName = new Map<string, CommonTable>();
  for (const table of tables) {
    const { name, position } = table;
    if (byName.has(name))
      throw new SqlError(SqlState.DuplicateAlias, `WITH query name "${name}" specified more than once`, { position });
    byName.set(name, table);
  }
  return byName;
}

function defineQuery(
  table: CommonTable,
  query: QueryExpr,
  environment: Environment,
  namesItself: boolean,
  readOnce: boolean,
): ReadTable {
  const { binder, depth: base } = environment;
  const { deepest } = binder;
  binder.deepest = base;
  const bound = namesItself
    ? bindRecursive(table, query, environment, withCommonTables)
    : environment.bindQuery(query, environment).plan;
  const height = binder.deepest - base;
  binder.deepest = deepest;
  const inlines = readOnce || (table.notMaterialized && nodeCount(bound) <= MOST_COPIED_NODES);
  const read = chooseReading(binder, renameOutputs(bound, table, 'WITH query', table.position), inlines);
  return (name, depth) => {
    binder.reachDepth(depth + height);
    return read(name);
  };
}

/** Rows that depend on chance are shared even if inlining is preferred, so that all their readers see the same. */
function chooseReading(binder: Binder, plan: Plan, preferInline: boolean): (name: Name) => Plan {
  const nodes = nodesOf(plan);
  const isRandom = nodes.some((node) => expressionsOf(node).some(isVolatile));
  const feedsBack = nodes.some(
    (node) => node.kind === 'feedback' && !nodes.some((own) => own.kind === 'recursive' && own.id === node.id),
  );
  if (!feedsBack && outerReferencesOf(plan).size === 0 && (isRandom || !preferInline)) {
    const id = binder.nextId();
    return () => ({ kind: 'shared', id, input: plan, columns: plan.columns.map(({ name, type }) => binder.column(name, type)) });
  }
  let reads = 0;
  return ({ position }) => {
    if (++reads === 1) return plan;
    if (isRandom) throw notSupported('a second use of a WITH query that is both volatile and correlated', { position });
    return withFreshIds(plan, () => binder.nextId());
  };
}

function defineWrite(
  table: CommonTable,
  statement: Statement,
  environment: Environment,
  isTop: boolean,
  namesItself: boolean,
): ReadTable {
  const { bindWrite } = environment.binder;
  const { name, position } = table;
  if (namesItself) {
    throw new SqlError(SqlState.InvalidRecursion, `recursive query "${name}" must not contain data-modifying statements`, {
      position,
    });
  }
  if (!isTop) {
    const message = 'WITH clause containing a data-modifying statement must be at the top level';
    throw new SqlError(SqlState.FeatureNotSupported, message, { position });
  }
  if (!bindWrite) throw notSupported('a data-modifying statement in this WITH', { position });
  const scan = bindWrite(statement, environment);
  return (use) => {
    if (scan) return renameOutputs(scan(), table, 'WITH query', position);
    throw new SqlError(SqlState.FeatureNotSupported, `WITH query "${name}" does not have a RETURNING clause`, {
      position: use.position,
    });
  };
}
