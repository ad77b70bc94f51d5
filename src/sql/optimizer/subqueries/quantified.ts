/** EXISTS and ANY, as rows for an outer row to match. */
import { canFail } from '../../plan/effects.ts';
import type { Expression } from '../../plan/expression.ts';
import {
  BOOL,
  comparison,
  conjunctsOf,
  constant,
  disjunction,
  isNull,
  outerReferencesOf,
  readsAny,
  readsOnly,
  reference,
  substitute,
  TRUE,
} from '../../plan/expressions.ts';
import { byPosition, extend, filter, withNewIds } from '../../plan/nodes.ts';
import type { Plan, PlanColumn } from '../../plan/plan.ts';
import type { RuleContext } from '../rule.ts';
import { firstRow, type Guard, type OuterInput } from './outer-input.ts';
import type { Detached } from './per-binding.ts';
import { withPlainKeys } from './pull-up.ts';

export function existsMatches(outer: OuterInput, subquery: Plan, guard: Guard): Detached {
  const core = withoutOutput(subquery);
  return outer.detach(outerReferencesOf(core).size === 0 ? firstRow(core) : core, guard);
}

/** Takes off the top the nodes that have a row just if their input has. */
function withoutOutput(node: Plan): Plan {
  const isIdle =
    node.kind === 'project' ||
    node.kind === 'over' ||
    (node.kind === 'aggregate' && node.keys.length > 0) ||
    (node.kind === 'sort' && node.offset === 0 && node.limit !== 0);
  return isIdle ? withoutOutput(node.input) : node;
}

export function passing({ plan, conditions }: Detached, test: Expression): Detached {
  return { plan, conditions: [...conditions, ...conjunctsOf(test)] };
}

/**
 * ANY in three-valued logic. It is true for a row that matches `certain`; failing that, NULL if it matches any of
 * `unknown`. One join on "the test is not false" would do, but would have no key.
 */
export function anyMatches(rows: Detached, test: Expression, context: RuleContext): { certain: Detached; unknown: Detached[] } {
  const id = context.nextId();
  const copy = (): Detached & { test: Expression } => {
    const columns = withNewIds(rows.plan.columns, context.nextId);
    const renamed = byPosition(rows.plan.columns, columns);
    const conditions = rows.conditions.map((condition) => substitute(condition, renamed));
    return { plan: { kind: 'shared', id, input: rows.plan, columns }, conditions, test: substitute(test, renamed) };
  };
  const [first, second] = [copy(), copy()];
  const certain = passing(first, first.test);
  const operands = operandsOfTest(second.test, second.plan);
  if (!operands) return { certain, unknown: [passing(second, isNull(second.test))] };
  const summary = operands.inner.length === 1 ? nullSummary(second, operands.outer[0], operands.inner[0], context) : undefined;
  if (summary) return { certain, unknown: [summary] };

  // Only a pair with a NULL on one side can be unknown, and such rows are usually few.
  const innerNulls = { plan: filter(second.plan, [disjunction(operands.inner.map(isNull))]), conditions: second.conditions };
  const third = copy();
  const always = flag(context);
  const outerHasNull = comparison('=', disjunction(operands.outer.map(isNull)), reference(always));
  const outerNulls = { plan: extend(third.plan, [always], [TRUE]), conditions: [...third.conditions, outerHasNull] };
  return { certain, unknown: [passing(innerNulls, isNull(second.test)), passing(outerNulls, isNull(third.test))] };
}

function flag({ nextId }: RuleContext): PlanColumn {
  return { id: nextId(), name: 'flag', type: BOOL };
}

/** The two sides of a test that is only NULL if one of them is: comparisons of outer values with the subquery's. */
function operandsOfTest(test: Expression, { columns }: Plan): { outer: Expression[]; inner: Expression[] } | undefined {
  const operands: { outer: Expression[]; inner: Expression[] } = { outer: [], inner: [] };
  for (const conjunct of conjunctsOf(test.kind === 'not' ? test.arg : test)) {
    if (conjunct.kind !== 'compare' || conjunct.operator.startsWith('is')) return undefined;
    const { left, right } = conjunct;
    if (readsAny(left, columns) || !readsOnly(right, columns) || canFail(right)) return undefined;
    operands.outer.push(left);
    operands.inner.push(right);
  }
  return operands;
}

/** For one comparison it is enough to know whether the subquery has NULLs, and whether it has other values. */
function nullSummary(rows: Detached, outer: Expression, inner: Expression, context: RuleContext): Detached | undefined {
  const keyed = withPlainKeys(rows, context);
  if (!keyed) return undefined;
  const binding = keyed.plan.columns.filter((column) => keyed.conditions.some((condition) => readsAny(condition, [column])));
  const hasNull = { ...flag(context), name: 'is_null' };
  const keys = [...binding.map(reference), isNull(inner)];
  const plan: Plan = { kind: 'aggregate', input: keyed.plan, keys, calls: [], columns: [...binding, hasNull] };
  return { plan, conditions: [...keyed.conditions, disjunction([isNull(outer), reference(hasNull)])] };
}

export function anyValue(isCertain: Expression, isUnknown: readonly Expression[]): Expression {
  const branches = [
    { when: isCertain, result: TRUE },
    { when: disjunction(isUnknown), result: constant(null, BOOL) },
  ];
  return { kind: 'case', branches, otherwise: constant(false, BOOL), type: BOOL };
}
