import { isHarmless } from '../../plan/effects.ts';
import type { Comparison } from '../../plan/expression.ts';
import { plainColumn, readsOnly } from '../../plan/expressions.ts';
import { isPairing, narrow } from '../../plan/nodes.ts';
import type { Plan } from '../../plan/plan.ts';

const IS_LESS: Partial<Record<Comparison, boolean>> = { '<': true, '<=': true, '>': false, '>=': false };

/** `x < ANY (…)` holds just if it holds for the greatest, so a join that asks only that keeps one right row for each key. */
export function matchExtremes(node: Plan): Plan | undefined {
  if (node.kind !== 'join' || isPairing(node.type) || !node.condition || !isHarmless(node.condition)) return undefined;
  const { left, right, condition } = node;
  const test = condition.kind === 'not' ? condition.arg : condition;
  if (test.kind !== 'compare' || IS_LESS[test.operator] === undefined) return undefined;
  const isMirrored = !readsOnly(test.left, left.columns);
  const [outer, inner] = isMirrored ? [test.right, test.left] : [test.left, test.right];
  const column = plainColumn(inner);
  const partitionBy = node.keys.flatMap((key) => plainColumn(key.right) ?? []);
  if (column === undefined || !readsOnly(outer, left.columns) || !readsOnly(inner, right.columns)) return undefined;
  if (partitionBy.length < node.keys.length) return undefined;
  const descending = (IS_LESS[test.operator] !== isMirrored) !== (condition.kind === 'not');
  const keys = [{ column, descending, nullsFirst: false }];
  const partition = partitionBy.length > 0 && { partitionBy: [...new Set(partitionBy)] };
  const columns = right.columns.filter(({ id }) => id === column || partitionBy.includes(id));
  return { ...node, right: { kind: 'sort', input: narrow(right, columns), keys, offset: 0, limit: 1, ...partition, columns } };
}
