/** One SELECT, from its FROM upwards: WHERE, GROUP BY, HAVING, windows, the select list, DISTINCT, ORDER BY and LIMIT. */
import { SqlError, SqlState } from '../../errors.ts';
import { type Expr, type GroupItem, type QueryExpr, type SelectBody, startOf } from '../../parser/ast.ts';
import type { OrderKey } from '../../plan/command.ts';
import type { Expression } from '../../plan/expression.ts';
import { readsAny, sameExpression } from '../../plan/expressions.ts';
import { filter, select } from '../../plan/nodes.ts';
import type { Plan } from '../../plan/plan.ts';
import type { DataType } from '../../types/type.ts';
import type { Binder } from '../binder.ts';
import { checkComparable, coerce, settle, TEXT } from '../expressions/coerce.ts';
import { columnNameOf } from '../expressions/column-name.ts';
import { bindCondition, bindOperand } from '../expressions/expression.ts';
import { bindOverClause } from '../expressions/frames.ts';
import type { Site } from '../expressions/site.ts';
import type { Scope } from '../scope.ts';
import type { Environment } from './environment.ts';
import { GroupWindow, isGroupWindow } from './group-window.ts';
import { expandSets } from './grouping-sets.ts';
import { Grouping } from './grouping.ts';
import { bindOrdering, bindSort, firstOfEach } from './ordering.ts';
import { bindSelectList, findOutput, type Output, project } from './select-list.ts';
import { SetCalls } from './set-calls.ts';
import { distinctRows } from './set-operations.ts';
import type { Source } from './source.ts';
import { Windowing } from './windowing.ts';

export interface BoundQuery {
  readonly plan: Plan;
  /** The ORDER BY, if there is one and the result has all its columns. */
  readonly order: readonly OrderKey[] | null;
  /** Where each column was written. */
  readonly positions: readonly number[];
  /** Under `open` types, the literal or parameter behind each column that has no type yet. The plan has it as text. */
  readonly untyped?: readonly (Expression | undefined)[];
}

/** The types for outputs that have none of their own, as INSERT knows them; or `open`, if a set operation will decide. */
export type OutputTypes = readonly DataType[] | 'open';

export function bindSelect(
  source: Source,
  body: SelectBody,
  query: QueryExpr,
  environment: Environment,
  wanted: OutputTypes,
): BoundQuery {
  const { binder } = environment;
  const { scope } = source;
  const setCalls = new SetCalls(binder);
  const grouping = new Grouping(binder, scope, setCalls, bindGroupWindow(binder, scope, body.groupBy));
  const windowing = new Windowing(binder, body.windows);
  const rowSite: Site = { binder, scope, environment, clause: 'WHERE' };
  const site: Site = { binder, scope, environment, clause: 'SELECT', grouping, windowing, setCalls };
  const items = bindSelectList(body.items, site);
  const where = body.where ? [bindCondition(body.where, rowSite)] : [];
  let having = body.having ? [bindCondition(body.having, { ...rowSite, clause: 'HAVING', grouping })] : [];
  const types = wanted === 'open' && body.distinct ? [] : wanted;
  const visible = items.map((item, index) => ({ ...item, value: typeOutput(binder, item, types, index) }));
  const { order, distinctOn, hidden } = bindOrdering(query, body, visible, site);
  grouping.sets = expandSets(body.groupBy ?? [], body.distinctSets ?? false, (key) => {
    if (grouping.window?.isKey(key)) return undefined;
    const { value, name, position } = bindGroupKey(key, visible, { ...rowSite, clause: 'GROUP BY', setCalls });
    if (readsAny(value, windowing.columns))
      throw new SqlError(SqlState.WindowingError, 'window functions are not allowed in GROUP BY', { position });
    checkComparable(value.type, 'equality', startOf(key));
    return grouping.addKey(value, name, position);
  });
  if (body.distinct) for (const { value, position } of visible) checkComparable(value.type, 'equality', position);
  // A continuous result has no order to keep, but an aggregate may yet ask for that of a subquery.
  const sort = bindSort(site, query, order, binder.mode === 'bounded' || environment.depth > 1);
  for (const clause of windowing.named.values()) bindOverClause(clause, site, bindOperand);

  let plan = filter(source.plan, where);
  let outputs = [...visible, ...hidden];
  if (body.groupBy || body.having || grouping.results.length > 0) {
    const regroup = (expression: Expression): Expression => grouping.regroup(expression);
    outputs = outputs.map((output) => ({ ...output, value: grouping.regroupOutput(output.value) }));
    having = having.map(regroup);
    windowing.regroup(regroup);
    setCalls.regroup(regroup);
    plan = filter(grouping.aggregate(plan), having);
  }
  plan = project(
    binder,
    setCalls.apply(windowing.apply(plan), 'late'),
    sort || distinctOn ? outputs : outputs.slice(0, visible.length),
  );
  if (body.distinct) plan = distinctRows(binder, plan);
  if (distinctOn) plan = firstOfEach(plan, distinctOn, order);
  if (sort) plan = sort(plan);
  if (plan.columns.length > visible.length) plan = select(plan, plan.columns.slice(0, visible.length));
  return {
    plan,
    order: order.length > 0 && order.every(({ column }) => column < visible.length) ? order : null,
    positions: visible.map(({ position }) => position),
    untyped: items.map(({ value }) => (types === 'open' && value.type.name === 'unknown' ? value : undefined)),
  };
}

function typeOutput(binder: Binder, output: Output, wanted: OutputTypes, index: number): Expression {
  if (output.value.type.name !== 'unknown') return output.value;
  if (wanted === 'open') return { ...output.value, type: TEXT };
  return index < wanted.length
    ? coerce(binder, output, wanted[index], 'assignment')
    : settle(binder, output);
}

function bindGroupWindow(binder: Binder, scope: Scope, items: readonly GroupItem[] = []): GroupWindow | undefined {
  const calls = items.flatMap((item) => (item.kind === 'list' ? item.keys : [])).filter(isGroupWindow);
  if (calls.length > 1)
    throw new SqlError(SqlState.GroupingError, 'GROUP BY can have only one window', { position: calls[1].position });
  return calls.length === 0 ? undefined : new GroupWindow(binder, scope, calls[0]);
}

/** Unlike in ORDER BY, an input column outranks an output of the same name. */
function bindGroupKey(key: Expr, outputs: readonly Output[], site: Site): Output {
  const index = key.kind === 'column' && site.scope.has(key.name) ? undefined : findOutput(key, outputs, 'GROUP BY');
  if (index !== undefined) return outputs[index];
  const value = settle(site.binder, bindOperand(key, site));
  const selected = value.kind === 'column' ? undefined : outputs.find((output) => sameExpression(output.value, value));
  return { value, name: selected?.name ?? columnNameOf(key), position: startOf(key) };
}
