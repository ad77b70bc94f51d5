/** Aggregate(Window(x)) => Project(WindowAggregate(x)), so that a row is aggregated once instead of once for each window. */
import { canFail, isVolatile } from '../../plan/effects.ts';
import type { Expression } from '../../plan/expression.ts';
import { readsAny, reference } from '../../plan/expressions.ts';
import { factsOf } from '../../plan/facts.ts';
import { boundsOf, labelsOf } from '../../plan/nodes.ts';
import type { Aggregate, Plan, Window, WindowAggregate } from '../../plan/plan.ts';
import { expressionsOf, expressionsOfCall } from '../../plan/walk.ts';
import type { RuleContext } from '../rule.ts';

export function fuseWindowAggregate(node: Plan, context: RuleContext): Plan | undefined {
  return node.kind === 'aggregate' && !expressionsOf(node).some(canFail) ? fuse(node, context) : undefined;
}

/**
 * Where a key or an argument can fail, fusing decides the meaning: the row fails once, not once for each window,
 * and holds no session open. So this half of the rule is not optional.
 */
export function fuseFallibleWindowAggregate(node: Plan, context: RuleContext): Plan | undefined {
  return node.kind === 'aggregate' && expressionsOf(node).some(canFail) ? fuse(node, context) : undefined;
}

function fuse(aggregate: Aggregate, context: RuleContext): Plan | undefined {
  const window = aggregate.input;
  if (window.kind !== 'window' || expressionsOf(aggregate).some(isVolatile)) return undefined;
  // Windows that were once shared rows have no timing to give the fused node.
  if (aggregate.window && !window.timing) return undefined;
  const labels = labelsOf(window);
  const isLabel = (key: Expression): boolean => key.kind === 'column' && readsAny(key, labels);
  const bounds = boundsOf(window);
  if (!aggregate.keys.some((key) => key.kind === 'column' && bounds.some(({ id }) => id === key.id))) return undefined;
  const keys = aggregate.keys.filter((key) => !isLabel(key));
  if ([...keys, ...aggregate.calls.flatMap(expressionsOfCall)].some((expression) => readsAny(expression, labels))) return undefined;
  const windows = fusedWindows(window, keys, context);
  if (!windows) return undefined;

  const keyColumns = aggregate.columns.filter((_, index) => index < aggregate.keys.length && !isLabel(aggregate.keys[index]));
  const fused: WindowAggregate = {
    ...window,
    kind: 'windowAggregate',
    windows,
    keys,
    calls: aggregate.calls,
    columns: [...keyColumns, ...labels, ...aggregate.columns.slice(aggregate.keys.length)],
  };
  const expressions = aggregate.columns.map((column, index) => {
    const key = aggregate.keys.at(index);
    return key && isLabel(key) ? key : reference(column);
  });
  return { kind: 'project', input: fused, expressions, columns: aggregate.columns };
}

/** Sessions are merged as accumulators, which needs a group for each partition and rows that are never taken back. */
function fusedWindows(window: Window, keys: readonly Expression[], { catalog, mode }: RuleContext): Window['windows'] | undefined {
  const { windows } = window;
  if (windows.kind !== 'session') return windows;
  const partitionBy = keys.flatMap((key) => (key.kind === 'column' && windows.partitionBy.includes(key.id) ? [key.id] : []));
  const samePartition = partitionBy.length === keys.length && windows.partitionBy.every((id) => partitionBy.includes(id));
  return samePartition && factsOf(window.input, catalog, mode).appendOnly ? { ...windows, partitionBy } : undefined;
}
