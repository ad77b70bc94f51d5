import type { Plan } from '../plan/plan.ts';
import { checkPlanSize } from '../plan/size.ts';
import type { RuleContext } from './rule.ts';

/** The passes that always run. */
export function prepare(plan: Plan, _context: RuleContext): Plan {
  return checkPlanSize(plan);
}
