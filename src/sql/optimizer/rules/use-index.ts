import { columnsRead, conjunctsOf, sameExpression, substitute } from '../../plan/expressions.ts';
import type { Expression } from '../../plan/expression.ts';
import { definitionsOf } from '../../plan/nodes.ts';
import type { Access, Plan, Scan, Sort } from '../../plan/plan.ts';
import { mapInputs } from '../../plan/walk.ts';
import { type AccessPath, accessPathsOf, type Choice, narrow, withoutRelabel } from '../access-paths.ts';
import type { RuleContext } from '../rule.ts';

/** An index costs a lookup for each row, so past this share of a table a scan is faster. */
const MOST_USEFUL_SHARE = 0.1;
/** Below this many rows the choice does not matter, and no estimate is needed. */
const SMALL_TABLE = 1000;

/** A spread that is followed by a new field gives each object a shape of its own, which slows all code that meets it. */
function through({ kind, relation, name, part, columns }: Scan, access: Access): Scan {
  return { kind, relation, name, part, columns, access };
}

/** Filter(a = 7 AND b > 3, Scan) => Filter(the same, Scan of that stretch of a key or an index), in a bounded plan. */
export function useIndex(node: Plan, context: RuleContext): Plan | undefined {
  if (context.mode !== 'bounded' || node.kind !== 'filter' || node.input.kind !== 'scan' || node.input.access) return undefined;
  const scan = node.input;
  const conjuncts = conjunctsOf(node.predicate);
  const choices = accessPathsOf(scan, conjuncts, context).map((path) => narrow(path, conjuncts)).filter(({ isNarrowed }) => isNarrowed);
  const point = choices.find(({ isPoint }) => isPoint);
  if (point || choices.length === 0) return point && { ...node, input: through(scan, point.access) };
  const statistics = context.statistics?.(scan.relation);
  const costOf = (choice: Choice): number => choice.share(statistics) / (choice.access.index === undefined ? 1 : MOST_USEFUL_SHARE);
  const best = choices.reduce((a, b) => (costOf(b) < costOf(a) ? b : a));
  return costOf(best) <= 1 || (statistics?.rows ?? 0) < SMALL_TABLE ? { ...node, input: through(scan, best.access) } : undefined;
}

/**
 * Sort(Filter and Project*(Scan)) => the scan in the order of a key or an index. With a limit, the sort stays to break
 * ties as a view would, but sees only the first rows. Must follow `useIndex`, whose choice of stretch it keeps.
 */
export function useIndexOrder(node: Plan, context: RuleContext): Plan | undefined {
  if (context.mode !== 'bounded' || node.kind !== 'sort' || node.keys.length === 0 || node.partitionBy || node.presorted) return undefined;
  let keys = node.keys.map(({ column }): Expression => ({ kind: 'column', id: column, type: { name: 'unknown' } }));
  let conjuncts: readonly Expression[] = [];
  let below = node.input;
  for (; below.kind === 'filter' || below.kind === 'project'; below = below.input) {
    const step = below;
    conjuncts = step.kind === 'filter' ? conjunctsOf(step.predicate) : [];
    if (step.kind === 'project') keys = keys.map((key) => substitute(key, definitionsOf(step)));
  }
  if (below.kind !== 'scan') return undefined;
  const scan = below;
  for (const path of accessPathsOf(scan, conjuncts, context)) {
    const isChosen = scan.access ? scan.access.index === path.index : node.limit !== undefined || path.index === undefined;
    const access = scan.access ?? { index: path.index, name: path.name, prefixes: [[]], backward: false };
    const backward = isChosen ? directionFor(node, keys, path, access) : undefined;
    if (backward === undefined) continue;
    const input = withScan(node.input, through(scan, { ...access, backward }));
    if (node.limit === undefined) return node.offset === 0 ? input : undefined;
    return { ...node, input: { ...node, input, offset: 0, limit: node.offset + node.limit, withTies: true, presorted: true } };
  }
  return undefined;
}

/** Whether the path must be read backward to give the sort's order; undefined if it cannot give it. */
function directionFor(sort: Sort, values: readonly Expression[], path: AccessPath, { prefixes }: Access): boolean | undefined {
  const isSame = (a: Expression, b: Expression): boolean =>
    a.kind === 'column' && b.kind === 'column' ? a.id === b.id : columnsRead([a]).length > 0 && sameExpression(a, b);
  const fixed = prefixes.length === 1 ? path.keys.slice(0, prefixes[0].length) : [];
  let next = fixed.length;
  let backward: boolean | undefined;
  for (const [i, { descending, nullsFirst }] of sort.keys.entries()) {
    const value = withoutRelabel(values[i]);
    if (fixed.some((key) => isSame(key.value, value))) continue;
    const key = path.keys.at(next++);
    if (!key || !isSame(key.value, value)) return undefined;
    backward ??= descending !== key.descending;
    if (descending !== (key.descending !== backward) || (key.canBeNull && nullsFirst !== (key.nullsFirst !== backward))) return undefined;
  }
  return backward ?? false;
}

function withScan(plan: Plan, scan: Scan): Plan {
  return plan.kind === 'scan' ? scan : mapInputs(plan, (input) => withScan(input, scan));
}
