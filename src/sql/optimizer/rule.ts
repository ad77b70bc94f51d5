import type { Catalog } from '../plan/catalog.ts';
import type { Plan, PlanMode } from '../plan/plan.ts';
import type { RelationId, Statistics } from '../plan/relation.ts';
import type { EvalContext } from '../types/type.ts';

export interface RuleContext {
  readonly catalog: Catalog;
  readonly mode: PlanMode;
  readonly evaluation: EvalContext;
  /** An id that no column, shared rows or recursion of the plan has. */
  readonly nextId: () => number;
  /** It may take a sample, so ask only when there is a choice to make. */
  readonly statistics?: (relation: RelationId) => Statistics | undefined;
}

/**
 * Rewrites one node, whose inputs it has already seen, or gives undefined to leave it.
 *
 * The new node has the same columns and rows. The same rows fail, and the same rows are late, with the same columns.
 */
export type Rule = (node: Plan, context: RuleContext) => Plan | undefined;

/** Like a rule, but is given the top node only, and finds its own way down. */
export interface WholePlanRule {
  readonly wholePlan: (plan: Plan, context: RuleContext) => Plan;
}
