import type { Plan } from '../../sql/plan/plan.ts';
import { inputsOf } from '../../sql/plan/walk.ts';

const known = new WeakMap<Plan, readonly number[]>();

/** The recursions around a plan whose rows it reads. */
function feedbackIn(plan: Plan): readonly number[] {
  let ids = known.get(plan);
  if (!ids) {
    const below = plan.kind === 'feedback' ? [plan.id] : [...new Set(inputsOf(plan).flatMap(feedbackIn))];
    known.set(plan, (ids = plan.kind === 'recursive' ? below.filter((id) => id !== plan.id) : below));
  }
  return ids;
}

/** Whether a plan lies on the loop of a recursion, so that its rows keep coming for as long as that goes on. */
export function isInLoop(plan: Plan): boolean {
  return feedbackIn(plan).length > 0;
}
