import { isRisky, isVolatile } from '../plan/effects.ts';
import { hasSubquery } from '../plan/operands.ts';
import type { Plan } from '../plan/plan.ts';
import { checkPlanSize } from '../plan/size.ts';
import { connectedOrder } from './joins/connected-order.ts';
import { reorderJoins } from './joins/graph.ts';
import { placeConditions } from './joins/place-conditions.ts';
import type { RuleContext } from './rule.ts';
import { decorrelate } from './subqueries/decorrelate.ts';

/** The passes that always run: they leave no subquery and no lateral join, and make every join feasible. */
export function prepare(plan: Plan, context: RuleContext): Plan {
  // As in PostgreSQL, a join that the user wrote guards no condition. One that stands for a subquery does.
  const placed = placeConditions(checkPlanSize(plan), (conjunct) => !hasSubquery(conjunct) && !isVolatile(conjunct));
  const flat = placeConditions(
    checkPlanSize(decorrelate(placed, context)),
    (conjunct) => !isRisky(conjunct) && !isVolatile(conjunct),
  );
  return checkPlanSize(reorderJoins(flat, connectedOrder));
}
