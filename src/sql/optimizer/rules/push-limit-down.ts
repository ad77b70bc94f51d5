import { isVolatile } from '../../plan/effects.ts';
import type { ColumnId, Expression } from '../../plan/expression.ts';
import { byPosition, definitionsOf, indexOfColumn } from '../../plan/nodes.ts';
import type { Plan, SortKey } from '../../plan/plan.ts';
import type { RuleContext } from '../rule.ts';

/**
 * Copies ORDER BY … LIMIT into each input of a union, and below a join that keeps all its left rows. The copy keeps ties,
 * so the original has the same choice among them. A continuous plan would only store its rows twice.
 */
export function pushLimitDown(node: Plan, { mode }: RuleContext): Plan | undefined {
  if (node.kind !== 'sort' || mode !== 'bounded' || node.limit === undefined || node.partitionBy || node.keys.length === 0)
    return undefined;
  const limit = node.limit + node.offset;
  const cut = (input: Plan, keys: readonly SortKey[]): Plan =>
    below(input, keys) ?? { kind: 'sort', input, keys, offset: 0, limit, withTies: true, columns: input.columns };
  const below = (plan: Plan, keys: readonly SortKey[]): Plan | undefined => {
    switch (plan.kind) {
      case 'union':
        return {
          ...plan,
          inputs: plan.inputs.map((input) => cut(input, mapKeys(keys, byPosition(plan.columns, input.columns)) ?? [])),
        };
      case 'join': {
        const keepsLeft = plan.type === 'left' || plan.type === 'mark';
        return keepsLeft && keys.every(({ column }) => indexOfColumn(plan.left, column) >= 0)
          ? { ...plan, left: cut(plan.left, keys) }
          : undefined;
      }
      case 'project': {
        const mapped = mapKeys(keys, definitionsOf(plan));
        const input = mapped && !plan.expressions.some(isVolatile) ? below(plan.input, mapped) : undefined;
        return input && { ...plan, input };
      }
      default:
        return undefined;
    }
  };
  const input = below(node.input, node.keys);
  return input && { ...node, input };
}

function mapKeys(keys: readonly SortKey[], definitions: ReadonlyMap<ColumnId, Expression>): SortKey[] | undefined {
  const mapped = keys.flatMap((key) => {
    const source = definitions.get(key.column);
    return source?.kind === 'column' ? [{ ...key, column: source.id }] : [];
  });
  return mapped.length === keys.length ? mapped : undefined;
}
