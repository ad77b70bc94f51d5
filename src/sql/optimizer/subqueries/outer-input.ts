import { SqlError, SqlState } from '../../errors.ts';
import { isRisky, isVolatile, someExpression } from '../../plan/effects.ts';
import type { Expression } from '../../plan/expression.ts';
import {
  BOOL,
  columnsRead,
  conjunction,
  isLeaf,
  onlyIf,
  outerReferencesOf,
  reference,
  substitute,
} from '../../plan/expressions.ts';
import { byPosition, extend, filter, select, withNewIds } from '../../plan/nodes.ts';
import type { Join, Plan, PlanColumn, Shared } from '../../plan/plan.ts';
import { checkPlanSize, nodeCount } from '../../plan/size.ts';
import { expressionsOf, inputsOf, mapInputs, readsFeedback, withInputs } from '../../plan/walk.ts';
import { joinOn } from '../joins/build.ts';
import type { RuleContext } from '../rule.ts';
import type { Detached } from './per-binding.ts';
import { pullUp } from './pull-up.ts';
import { type OuterRows, pushDomain } from './push-domain.ts';

/** Conditions that are never NULL. Only for a row that satisfies them, from the left, is an expression evaluated. */
export type Guard = readonly Expression[];

export interface Decorrelation extends RuleContext {
  /** Removes the subqueries and lateral joins of a plan that reads no outer column. */
  readonly finish: (plan: Plan) => Plan;
  /** The ids of the columns that subqueries have brought into the plan. */
  readonly taken: Set<number>;
}

/** Sharing all that is joined so far doubles a plan, so past this size a domain may have more values than it needs. */
const MAX_EXACT_NODES = 200;

/** The rows that subqueries are evaluated for. It gains columns as they are joined to it. */
export class OuterInput {
  plan: Plan;
  readonly context: Decorrelation;

  constructor(plan: Plan, context: Decorrelation) {
    this.plan = plan;
    this.context = context;
  }

  join(type: Exclude<Join['type'], 'mark'>, { plan, conditions }: Detached): void {
    this.plan = checkPlanSize(joinOn(type, this.plan, plan, conditions));
  }

  /** Whether a row has a match. */
  mark({ plan, conditions }: Detached): Expression {
    const column = { id: this.context.nextId(), name: 'found', type: BOOL };
    this.plan = checkPlanSize(joinOn('mark', this.plan, plan, conditions, column));
    return reference(column);
  }

  /** Evaluates `value` once for each row. */
  compute(value: Expression, guard: Guard): Expression {
    const column = { id: this.context.nextId(), name: 'operand', type: value.type };
    this.plan = extend(this.plan, [column], [guard.length === 0 || isLeaf(value) ? value : onlyIf(conjunction(guard), value)]);
    return reference(column);
  }

  /** With `sparse`, an aggregate without keys at the top has no row for no input, unless there are no `conditions`. */
  detach(subquery: Plan, guard: Guard, sparse = false): Detached {
    const { context } = this;
    const outer = this.plan.columns.filter(({ id }) => outerReferencesOf(subquery).has(id));
    const isDelicate = someExpression(subquery, isRisky);
    const isExact = isDelicate && this.#canBeExact(outer, guard);
    const canGuard = isExact || (!guard.some(isRisky) && !!this.#sharedWith(outer, guard, false));
    const needsGuard = isDelicate && canGuard && guard.length > 0 && !guard.some(isVolatile) && !readsFeedback(this.plan);
    let detached = needsGuard ? undefined : pullUp(subquery, context, sparse);
    if (!detached) {
      const rows = this.#share(outer, needsGuard ? guard : [], isExact);
      const plan = needsGuard ? gated(subquery, rows) : subquery;
      detached = outer.length === 0 ? { plan, conditions: [] } : pushDomain(plan, outer, rows, context, sparse);
    }
    return { plan: context.finish(detached.plan), conditions: detached.conditions };
  }

  #canBeExact(columns: readonly PlanColumn[], guard: Guard): boolean {
    return (
      nodeCount(this.plan) <= MAX_EXACT_NODES || !this.#sharedWith(columns, [], false) || !!this.#sharedWith(columns, guard, true)
    );
  }

  #sharedWith(columns: readonly PlanColumn[], guard: Guard, isExact: boolean): Shared | undefined {
    return sharedBelow(this.plan, [...columns.map(({ id }) => id), ...columnsRead(guard)], isExact);
  }

  #share(columns: readonly PlanColumn[], guard: Guard, isExact: boolean): OuterRows {
    if (readsFeedback(this.plan)) {
      throw new SqlError(
        SqlState.FeatureNotSupported,
        'this correlated subquery is not supported in the recursive part of a query',
        {
          detail:
            'There, a subquery may read the recursive rows only in WHERE, and only by equalities if it aggregates or has a LIMIT.',
          hint: 'Compute it in a WITH query of its own, and join that.',
        },
      );
    }
    const { nextId } = this.context;
    const found = this.#sharedWith(columns, guard, isExact);
    const shared: Shared = found ?? { kind: 'shared', id: nextId(), input: this.plan, columns: this.plan.columns };
    if (!found) this.plan = shared;
    return (values) => {
      const copy = { ...shared, columns: withNewIds(shared.columns, nextId) };
      const renamed = byPosition(shared.columns, copy.columns);
      const rename = (expression: Expression): Expression => substitute(expression, renamed);
      return { input: filter(copy, guard.map(rename)), values: values.map(rename) };
    };
  }
}

/** Shared rows that `plan` takes these columns from. If `isExact`, it has dropped none of those rows. */
function sharedBelow(plan: Plan, ids: readonly number[], isExact: boolean): Shared | undefined {
  if (!ids.every((id) => plan.columns.some((column) => column.id === id))) return undefined;
  if (plan.kind === 'shared') return plan;
  const keepsAll = plan.kind === 'project' || (plan.kind === 'join' && (plan.type === 'left' || plan.type === 'mark'));
  const keepsSome = plan.kind === 'filter' || (plan.kind === 'join' && plan.type !== 'right' && plan.type !== 'full');
  return keepsAll || (keepsSome && !isExact) ? sharedBelow(inputsOf(plan)[0], ids, isExact) : undefined;
}

/** A domain keeps rows from the nodes that read it. This starves the others that can fail, while no outer row wants them. */
function gated(node: Plan, rows: OuterRows): Plan {
  if (node.kind === 'shared' || node.kind === 'recursive') return node;
  const mapped = mapInputs(node, (input) => gated(input, rows));
  if (outerReferencesOf(node).size > 0 || !expressionsOf(node).some(isRisky)) return mapped;
  const gate = (input: Plan): Plan => joinOn('semi', input, firstRow(rows([]).input), []);
  return withInputs(mapped, inputsOf(mapped).map(gate));
}

/** One row of no columns, if there is any. It stops a bounded input early. */
export function firstRow(plan: Plan): Plan {
  return { kind: 'sort', input: select(plan, []), keys: [], offset: 0, limit: 1, columns: [] };
}
