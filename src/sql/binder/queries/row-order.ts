/**
 * In Postgres, `array_agg` and its kin see rows in the order that a subquery sorted them or a function made them, and
 * people rely on it. A view keeps no order, so such an aggregate is given it as keys.
 */
import { reference } from '../../plan/expressions.ts';
import type { Plan, PlanColumn } from '../../plan/plan.ts';
import type { Binder } from '../binder.ts';
import { INT8 } from '../expressions/coerce.ts';
import type { OrderedValue } from '../expressions/sort-keys.ts';
import { ONE_ROW } from './source.ts';

/** The same rows, with whatever further columns `orderBy` needs. Undefined if they have no order of their own. */
export function exposeOrder(binder: Binder, plan: Plan): { plan: Plan; orderBy: OrderedValue[] } | undefined {
  const found = withOrderColumns(binder, plan);
  return (
    found && {
      plan: found.plan,
      orderBy: found.keys.map(({ column, ...direction }) => ({ value: reference(column), ...direction })),
    }
  );
}

interface Key {
  readonly column: PlanColumn;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

function withOrderColumns(binder: Binder, plan: Plan): { plan: Plan; keys: readonly Key[] } | undefined {
  switch (plan.kind) {
    case 'sort': {
      if (plan.partitionBy || plan.keys.length === 0) return undefined;
      const keys = plan.keys.flatMap((key) =>
        plan.columns.filter(({ id }) => id === key.column).map((column) => ({ ...key, column })),
      );
      return { plan: plan.limit === undefined && plan.offset === 0 ? plan.input : plan, keys };
    }
    case 'unnest': {
      if (plan.input !== ONE_ROW) return undefined;
      const columns = plan.ordinality ? plan.columns : [...plan.columns, binder.column('ordinality', INT8)];
      const key = { column: columns[columns.length - 1], descending: false, nullsFirst: false };
      return { plan: { ...plan, ordinality: true, columns }, keys: [key] };
    }
    case 'filter': {
      const below = withOrderColumns(binder, plan.input);
      return below && { ...below, plan: { ...plan, input: below.plan, columns: below.plan.columns } };
    }
    case 'project': {
      const below = withOrderColumns(binder, plan.input);
      if (!below) return undefined;
      const lacking = below.plan.columns.filter(
        ({ id }) => below.keys.some(({ column }) => column.id === id) && !plan.columns.some((column) => column.id === id),
      );
      const expressions = [...plan.expressions, ...lacking.map(reference)];
      return { ...below, plan: { ...plan, input: below.plan, expressions, columns: [...plan.columns, ...lacking] } };
    }
    default:
      return undefined;
  }
}
