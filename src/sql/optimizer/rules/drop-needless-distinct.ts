import { plainColumn } from '../../plan/expressions.ts';
import { factsOf } from '../../plan/facts.ts';
import type { Plan } from '../../plan/plan.ts';
import type { RuleContext } from '../rule.ts';

/** An aggregate without calls is a projection, if no two of its input's rows agree in its keys. */
export function dropNeedlessDistinct(node: Plan, { catalog, mode }: RuleContext): Plan | undefined {
  if (node.kind !== 'aggregate' || node.calls.length > 0 || node.keys.length === 0 || node.window) return undefined;
  const { input, keys, columns } = node;
  const grouped = keys.map(plainColumn);
  const isDistinct = factsOf(input, catalog, mode).uniqueKeys.some((key) =>
    key.every((index) => grouped.includes(input.columns[index].id)),
  );
  return isDistinct ? { kind: 'project', input, expressions: keys, columns } : undefined;
}
