import type { Expression } from '../../plan/expression.ts';
import { outerReferencesOf, readsOnly, reference } from '../../plan/expressions.ts';
import { conditionsOf, filter, narrow, overInputs } from '../../plan/nodes.ts';
import type { Join, Plan } from '../../plan/plan.ts';
import { joinOn } from '../joins/build.ts';
import { type Decorrelation, OuterInput } from './outer-input.ts';
import { perBinding } from './per-binding.ts';
import { hasOneRow, joinOneRow, peel } from './single-row.ts';
import { asProjection, isUnit } from './values.ts';

/** The same rows without LATERAL at the top. Subqueries may remain in the nodes that this adds. */
export function removeLateral(join: Join, context: Decorrelation): Plan {
  const { right } = join;
  const conditions = conditionsOf(join).filter((condition) => condition.kind !== 'constant' || condition.value !== true);
  if (outerReferencesOf(right).size === 0) return joinOn(join.type, join.left, right, conditions);
  const outer = new OuterInput(context.finish(join.left), context);
  const projected = (input: Plan, values: readonly Expression[]): Plan =>
    filter(
      { kind: 'project', input, expressions: [...join.left.columns.map(reference), ...values], columns: join.columns },
      conditions,
    );
  const peeled = peel(right);
  const { core, values } = peeled;

  if (join.type === 'inner' || (conditions.length === 0 && hasOneRow(core))) {
    const grafted = graft(right, outer.plan, context);
    if (grafted) return filter(narrow(grafted, join.columns), conditions);
    if (!hasOneRow(core)) outer.join('inner', outer.detach(core, []));
    const results = hasOneRow(core) ? joinOneRow(outer, peeled, []) : values;
    return projected(outer.plan, results);
  }
  const isPadded = values.every((value) => value.kind === 'column' && readsOnly(value, core.columns));
  if (conditions.length === 0 && isPadded && core.kind === 'unnest' && isUnit(core.input))
    return projected(overInputs({ ...core, outer: true }, [outer.plan]), values);
  const detached = outer.detach(right, []);
  return narrow(joinOn('left', outer.plan, detached.plan, [...detached.conditions, ...conditions]), join.columns);
}

/** A plan that works row by row, and starts from no relation, can start from `left` instead. */
function graft(node: Plan, left: Plan, context: Decorrelation): Plan | undefined {
  if (isUnit(node)) return left;
  if (node.kind === 'values')
    return outerReferencesOf(node).size > 0 ? graft(asProjection(node, context), left, context) : joinOn('inner', left, node, []);
  if (node.kind !== 'project' && node.kind !== 'filter' && node.kind !== 'unnest') return undefined;
  const input = graft(node.input, left, context);
  return input && perBinding(node, input, left.columns, context);
}
