/** One SELECT, from its FROM upwards: WHERE, GROUP BY, HAVING, the select list, DISTINCT, ORDER BY and LIMIT. */
import { SqlError, SqlState } from '../../errors.ts';
import { type Expr, type OrderItem, type QueryExpr, type SelectBody, startOf } from '../../parser/ast.ts';
import type { OrderKey } from '../../plan/command.ts';
import type { Expression } from '../../plan/expression.ts';
import { reference, sameExpression } from '../../plan/expressions.ts';
import { filter, select } from '../../plan/nodes.ts';
import type { Plan } from '../../plan/plan.ts';
import type { DataType } from '../../types/type.ts';
import type { Binder } from '../binder.ts';
import { coerce, settle } from '../expressions/coerce.ts';
import { columnNameOf } from '../expressions/column-name.ts';
import { bindCondition, bindConstant, bindOperand } from '../expressions/expression.ts';
import type { Site } from '../expressions/site.ts';
import type { Source } from './from.ts';
import { GroupWindow, isGroupWindow } from './group-window.ts';
import { Grouping } from './grouping.ts';
import { bindSelectList, findOutput, type Output, project } from './select-list.ts';

export interface BoundQuery {
  readonly plan: Plan;
  /** The ORDER BY, if there is one and the result has all its columns. */
  readonly order: readonly OrderKey[] | null;
  /** Where each column was written. */
  readonly positions: readonly number[];
}

/** `wanted` gives the types for outputs that have none of their own, as INSERT knows them. */
export function bindSelect(
  binder: Binder,
  source: Source,
  body: SelectBody,
  query: QueryExpr,
  wanted: readonly DataType[],
): BoundQuery {
  const { scope } = source;
  const grouping = new Grouping(binder, scope, bindGroupWindow(binder, source, body.groupBy));
  const site: Site = { binder, scope, clause: 'SELECT', grouping };
  const items = bindSelectList(body.items, site);
  const where = body.where ? [bindCondition(body.where, { binder, scope, clause: 'WHERE' })] : [];
  const having = body.having ? [bindCondition(body.having, { ...site, clause: 'HAVING' })] : [];
  const visible = items.map((item, index) => ({ ...item, value: typeOutput(binder, item, wanted.at(index)) }));
  const { order, hidden } = bindOrderBy(query.orderBy, visible, site, body.distinct);
  for (const key of body.groupBy ?? []) if (!isGroupWindow(key)) addGroupKey(key, visible, site, grouping);
  const offset = bindCount(binder, query.offset, 'OFFSET') ?? 0;
  const limit = bindCount(binder, query.limit, 'LIMIT');

  let plan = filter(source.plan, where);
  let outputs = [...visible, ...hidden];
  if (body.groupBy || body.having || grouping.hasAggregates) {
    outputs = outputs.map((output) => ({ ...output, value: grouping.regroup(output.value) }));
    const conditions = having.map((condition) => grouping.regroup(condition));
    plan = filter(grouping.aggregate(plan), conditions);
  }
  // A continuous result has no order to keep.
  const sorts = limit !== undefined || offset > 0 || (order.length > 0 && binder.mode === 'bounded');
  plan = project(binder, plan, sorts ? outputs : outputs.slice(0, visible.length));
  if (body.distinct) plan = { kind: 'aggregate', input: plan, keys: plan.columns.map(reference), calls: [], columns: plan.columns };
  if (sorts) {
    const { columns } = plan;
    const keys = order.map((key) => ({ ...key, column: columns[key.column].id }));
    plan = { kind: 'sort', input: plan, keys, offset, ...(limit !== undefined && { limit }), columns };
    if (hidden.length > 0) plan = select(plan, columns.slice(0, visible.length));
  }
  return {
    plan,
    order: order.length > 0 && hidden.length === 0 ? order : null,
    positions: visible.map(({ position }) => position),
  };
}

function typeOutput(binder: Binder, output: Output, wanted: DataType | undefined): Expression {
  return wanted && output.value.type.name === 'unknown' ? coerce(binder, output, wanted, 'assignment') : settle(binder, output);
}

function bindGroupWindow(binder: Binder, { scope }: Source, keys: readonly Expr[] = []): GroupWindow | undefined {
  const calls = keys.filter(isGroupWindow);
  if (calls.length > 1)
    throw new SqlError(SqlState.GroupingError, 'GROUP BY can have only one window', { position: calls[1].position });
  return calls.length === 0 ? undefined : new GroupWindow(binder, scope, calls[0]);
}

/** Unlike in ORDER BY, an input column outranks an output of the same name. */
function addGroupKey(key: Expr, outputs: readonly Output[], { binder, scope }: Site, grouping: Grouping): void {
  const index = key.kind === 'column' && scope.has(key.name) ? undefined : findOutput(key, outputs, 'GROUP BY');
  if (index === undefined) {
    const value = settle(binder, bindOperand(key, { binder, scope, clause: 'GROUP BY' }));
    const selected = value.kind === 'column' ? undefined : outputs.find((output) => sameExpression(output.value, value));
    grouping.addKey(value, selected?.name ?? columnNameOf(key), startOf(key));
  } else {
    grouping.addKey(outputs[index].value, outputs[index].name, outputs[index].position);
  }
}

/** Keys that are not selected become hidden outputs, after the others. */
function bindOrderBy(
  items: readonly OrderItem[],
  visible: readonly Output[],
  site: Site,
  distinct: boolean,
): { order: OrderKey[]; hidden: Output[] } {
  const outputs = [...visible];
  const indexOf = (key: Expr): number => {
    const operand = bindOperand(key, { ...site, clause: 'ORDER BY' });
    const value = settle(site.binder, operand);
    const index = outputs.findIndex((output) => sameExpression(output.value, value));
    if (index >= 0) return index;
    if (distinct) {
      const message = 'for SELECT DISTINCT, ORDER BY expressions must appear in select list';
      throw new SqlError(SqlState.InvalidColumnReference, message, { position: operand.position });
    }
    return outputs.push({ ...operand, value, name: columnNameOf(key) }) - 1;
  };
  const order = items.map(({ value, descending, nullsFirst }) => ({
    column: findOutput(value, visible, 'ORDER BY') ?? indexOf(value),
    descending,
    nullsFirst,
  }));
  return { order, hidden: outputs.slice(visible.length) };
}

function bindCount(binder: Binder, expr: Expr | undefined, clause: 'LIMIT' | 'OFFSET'): number | undefined {
  if (!expr) return undefined;
  const value = bindConstant(binder, expr, { name: 'int8' }, clause);
  if (value === null) return undefined;
  if (Number(value) >= 0) return Math.min(Number(value), Number.MAX_SAFE_INTEGER);
  const code = clause === 'LIMIT' ? SqlState.InvalidRowCountInLimitClause : SqlState.InvalidRowCountInResultOffsetClause;
  throw new SqlError(code, `${clause} must not be negative`, { position: startOf(expr) });
}
