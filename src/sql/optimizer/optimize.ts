import type { Plan } from '../plan/plan.ts';
import { rewriteUpwards } from '../plan/walk.ts';
import type { Rule, RuleContext, WholePlanRule } from './rule.ts';
import { dropIdentityProjection } from './rules/drop-identity-projection.ts';
import { dropNeedlessDistinct } from './rules/drop-needless-distinct.ts';
import { dropNeedlessSorts } from './rules/drop-needless-sorts.ts';
import { foldConstants } from './rules/fold-constants.ts';
import { fuseFallibleWindowAggregate, fuseWindowAggregate } from './rules/fuse-window-aggregate.ts';
import { inferRestrictions } from './rules/infer-restrictions.ts';
import { inlineShared } from './rules/inline-shared.ts';
import { matchExtremes } from './rules/match-extremes.ts';
import { mergeFilters } from './rules/merge-filters.ts';
import { mergeProjections } from './rules/merge-projections.ts';
import { orderJoins } from './rules/order-joins.ts';
import { propagateEmptiness } from './rules/propagate-emptiness.ts';
import { pruneColumns, pruneTieBreakers } from './rules/prune-columns.ts';
import { pushFilterDown } from './rules/push-filter-down.ts';
import { pushLimitDown } from './rules/push-limit-down.ts';
import { pushSemiJoinDown } from './rules/push-semi-join-down.ts';
import { rankToTopN } from './rules/rank-to-top-n.ts';
import { simplifyOuterJoins } from './rules/simplify-outer-joins.ts';
import { useIndex, useIndexOrder } from './rules/use-index.ts';

/** These settle what a plan means, so they run with the optimizer off too. */
const REQUIRED_RULES: readonly (Rule | WholePlanRule)[] = [
  fuseFallibleWindowAggregate,
  rankToTopN,
  { wholePlan: pruneTieBreakers },
];

/** Each passes over the whole plan once, in this order. */
const OPTIONAL_RULES: readonly (Rule | WholePlanRule)[] = [
  foldConstants,
  { wholePlan: inlineShared },
  simplifyOuterJoins,
  pushFilterDown,
  { wholePlan: inferRestrictions },
  mergeFilters,
  propagateEmptiness,
  dropNeedlessDistinct,
  dropNeedlessSorts,
  matchExtremes,
  pushSemiJoinDown,
  { wholePlan: orderJoins },
  pushLimitDown,
  mergeProjections,
  { wholePlan: pruneColumns },
  fuseWindowAggregate,
  mergeProjections,
  dropIdentityProjection,
  useIndex,
  useIndexOrder,
];

export function optimize(plan: Plan, context: RuleContext, enabled: boolean): Plan {
  const rules = enabled ? [...REQUIRED_RULES, ...OPTIONAL_RULES] : REQUIRED_RULES;
  return rules.reduce(
    (current, rule) =>
      'wholePlan' in rule ? rule.wholePlan(current, context) : rewriteUpwards(current, (node) => rule(node, context)),
    plan,
  );
}
