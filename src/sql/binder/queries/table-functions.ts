/** Ordinary functions in FROM. Their arguments may read the items to their left. */
import { notSupported } from '../../errors.ts';
import { isTableFunctionName } from '../../functions/registry.ts';
import type { Call, Expr, FromItemOf } from '../../parser/ast.ts';
import { constant } from '../../plan/expressions.ts';
import type { Plan, PlanColumn } from '../../plan/plan.ts';
import { elementTypeOf } from '../../types/catalog.ts';
import { arrayOf } from '../expressions/arrays.ts';
import { bindSetCall, resolveSetCall, type SetCall } from '../expressions/calls.ts';
import { INT8, settle } from '../expressions/coerce.ts';
import { columnNameOf } from '../expressions/column-name.ts';
import { bindOperand } from '../expressions/expression.ts';
import type { Site } from '../expressions/site.ts';
import type { Range } from '../scope.ts';
import { extend, ONE_ROW } from './source.ts';

export function bindTableFunction(item: FromItemOf<'function'>, site: Site): { plan: Plan; range: Range } {
  const { binder } = site;
  const { ordinality } = item;
  const calls = item.calls.flatMap(splitUnnest);
  const name = columnNameOf(calls[0]);
  // The one column of a lone function takes its alias.
  const columnName = (call: Expr): string => (calls.length === 1 ? item.alias?.name : undefined) ?? columnNameOf(call);
  const rangeOver = (plan: Plan): { plan: Plan; range: Range } =>
    ({ plan, range: { name, columns: plan.columns, isScalar: plan.columns.length === 1, isFunction: true } });
  if (calls.length === 1 && !returnsSet(calls[0])) {
    const value = { name: columnName(calls[0]), value: settle(binder, bindOperand(calls[0], site)) };
    return rangeOver(extend(binder, ONE_ROW, ordinality ? [value, { name: 'ordinality', value: constant(1, INT8) }] : [value]).plan);
  }
  const bound = calls.map((call) => (returnsSet(call) ? bindSetCall(call, site, bindOperand) : bindAsOneRow(call, site)));
  const columns: PlanColumn[] = bound.flatMap((call, index) =>
    call.columns.map((column) => binder.column(column.name ?? columnName(calls[index]), column.type)),
  );
  if (ordinality) columns.push(binder.column('ordinality', INT8));
  return rangeOver({ kind: 'unnest', input: ONE_ROW, calls: bound.map(({ fn, args }) => ({ fn, args })), ordinality, outer: false, columns });
}

function returnsSet(expr: Expr): expr is Call {
  return expr.kind === 'call' && isTableFunctionName(expr.name);
}

/** `unnest(a, b)` is `ROWS FROM (unnest(a), unnest(b))`. */
function splitUnnest(expr: Expr): Expr[] {
  if (expr.kind !== 'call' || expr.name !== 'unnest' || expr.args.length < 2) return [expr];
  return expr.args.map((arg) => ({ ...expr, args: [arg] }));
}

function bindAsOneRow(expr: Expr, site: Site): SetCall {
  const operand = bindOperand(expr, site);
  const { position } = operand;
  if (elementTypeOf(operand.value.type)) throw notSupported('a function that returns an array, beside others in ROWS FROM', { position });
  return resolveSetCall(site.binder, 'unnest', [{ value: arrayOf(site.binder, [operand], position), position }], position);
}
