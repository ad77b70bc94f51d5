import type { Expression } from '../../plan/expression.ts';
import { BOOL, constant, mapOperands, not, operandsOf, readsOnly, reference, substitute } from '../../plan/expressions.ts';
import { byPosition, conditionsOf, extend, filter, narrow, withNewIds } from '../../plan/nodes.ts';
import { hasSubquery } from '../../plan/operands.ts';
import type { Join, Plan, Shared } from '../../plan/plan.ts';
import { joinOn, rejoin } from '../joins/build.ts';
import { attach } from './attach.ts';
import { type Decorrelation, OuterInput } from './outer-input.ts';

/** The same rows without a subquery in the top join's condition. Other subqueries and lateral joins may remain. */
export function removeFromCondition(join: Join, context: Decorrelation): Plan {
  const conditions = conditionsOf(join);
  if (join.type === 'inner')
    return filter(
      joinOn(
        'inner',
        join.left,
        join.right,
        conditions.filter((test) => !hasSubquery(test)),
      ),
      conditions.filter(hasSubquery),
    );
  if (!conditions.every((condition) => hasOneSidedSubqueries(condition, join))) return asLateral(join, context);
  const sides = [join.left, join.right].map((input) => new OuterInput(context.finish(input), context));
  const rewrite = (expression: Expression): Expression => {
    if (!hasSubquery(expression)) return expression;
    const side = sides.find(({ plan }) => readsOnly(expression, plan.columns));
    return side ? attach(side, expression, []) : mapOperands(expression, rewrite);
  };
  const rewritten = conditions.map(rewrite);
  return narrow(rejoin(join, sides[0].plan, sides[1].plan, rewritten), join.columns);
}

/** Whether each subquery can be joined to one input. */
function hasOneSidedSubqueries(expression: Expression, join: Join): boolean {
  if (!hasSubquery(expression) || readsOnly(expression, join.left.columns) || readsOnly(expression, join.right.columns))
    return true;
  return expression.kind !== 'subquery' && operandsOf(expression).every((operand) => hasOneSidedSubqueries(operand, join));
}

/** The condition becomes a filter on one input, which reads the other's row. */
function asLateral(join: Join, context: Decorrelation): Plan {
  const { type, left, right, columns } = join;
  const conditions = conditionsOf(join);
  const lateral = (kept: Plan, padded: Plan): Plan =>
    narrow({ ...joinOn('left', kept, filter(padded, conditions), []), lateral: true }, columns);
  const exists = (rows: Plan, tests: readonly Expression[]): Expression => ({
    kind: 'subquery',
    form: 'exists',
    plan: filter(rows, tests),
    type: BOOL,
  });
  switch (type) {
    case 'left':
      return lateral(left, right);
    case 'right':
      return lateral(right, left);
    case 'full': {
      const share = (input: Plan): Shared => ({ kind: 'shared', id: context.nextId(), input, columns: input.columns });
      const shared = [share(left), share(right)];
      const [lefts, rights] = shared.map((side) => ({ ...side, columns: withNewIds(side.columns, context.nextId) }));
      const renamed = byPosition(columns, [...lefts.columns, ...rights.columns]);
      const input = filter(rights, [
        not(
          exists(
            lefts,
            conditions.map((condition) => substitute(condition, renamed)),
          ),
        ),
      ]);
      const expressions = [...left.columns.map((column) => constant(null, column.type)), ...rights.columns.map(reference)];
      const unmatched: Plan = { kind: 'project', input, expressions, columns: withNewIds(columns, context.nextId) };
      return { kind: 'union', inputs: [lateral(shared[0], shared[1]), unmatched], columns };
    }
    case 'mark':
      return extend(left, columns.slice(-1), [exists(right, conditions)]);
    default:
      return filter(left, [type === 'anti' ? not(exists(right, conditions)) : exists(right, conditions)]);
  }
}
