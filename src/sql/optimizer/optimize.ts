import type { Plan } from '../plan/plan.ts';
import { rewriteUpwards } from '../plan/walk.ts';
import type { Rule, RuleContext } from './rule.ts';
import { dropIdentityProjection } from './rules/drop-identity-projection.ts';
import { dropUnusedAggregates } from './rules/drop-unused-aggregates.ts';
import { foldConstants } from './rules/fold-constants.ts';
import { fuseFallibleWindowAggregate, fuseWindowAggregate } from './rules/fuse-window-aggregate.ts';
import { mergeFilters } from './rules/merge-filters.ts';
import { mergeProjections } from './rules/merge-projections.ts';
import { pushFilterDown } from './rules/push-filter-down.ts';

/** These settle what a plan means, so they run with the optimizer off too. */
const REQUIRED_RULES: readonly Rule[] = [fuseFallibleWindowAggregate];

/** Each passes over the whole plan once, in this order. */
const OPTIONAL_RULES: readonly Rule[] = [
  foldConstants,
  pushFilterDown,
  mergeFilters,
  mergeProjections,
  dropUnusedAggregates,
  fuseWindowAggregate,
  mergeProjections,
  dropIdentityProjection,
];

export function optimize(plan: Plan, context: RuleContext, enabled: boolean): Plan {
  const rules = enabled ? [...REQUIRED_RULES, ...OPTIONAL_RULES] : REQUIRED_RULES;
  return rules.reduce((current, rule) => rewriteUpwards(current, (node) => rule(node, context)), plan);
}
