import type { Plan, PlanMode } from '../plan/plan.ts';
import type { CatalogReader } from '../plan/relation.ts';
import type { EvalContext } from '../types/type.ts';

export interface RuleContext {
  readonly catalog: CatalogReader;
  readonly mode: PlanMode;
  readonly evaluation: EvalContext;
}

/**
 * Rewrites one node, whose inputs it has already seen, or gives undefined to leave it.
 *
 * The new node has the same columns and rows. The same rows fail, and the same rows are late, with the same columns.
 */
export type Rule = (node: Plan, context: RuleContext) => Plan | undefined;
