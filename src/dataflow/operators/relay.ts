import type { Plan } from '../../sql/plan/plan.ts';
import type { OperatorKind } from './operator.ts';

/** An operator that only passes its input on. What matters is how the job wires it. */
function relay(name: string, kind: Plan['kind']): OperatorKind {
  return {
    name,
    layout: 1,
    partitioning: () => 'forward',
    blocks: () => false,
    accepts: (node): node is Plan => node.kind === kind,
    create: (_, context) => ({ inputs: [context.output] }),
  };
}

/** Has several readers. */
export const shared = relay('Shared', 'shared');

/** Reads a recursion, from within its step. */
export const feedback = relay('Feedback', 'feedback');
