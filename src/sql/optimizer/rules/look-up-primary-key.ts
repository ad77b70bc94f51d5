import { canFail } from '../../plan/effects.ts';
import type { ColumnId, Expression } from '../../plan/expression.ts';
import { conjunctsOf } from '../../plan/expressions.ts';
import { filter } from '../../plan/nodes.ts';
import type { Plan } from '../../plan/plan.ts';
import type { RuleContext } from '../rule.ts';

/**
 * Filter(id = 7 AND p, Scan) => Filter(p, Scan by key 7), in a bounded plan.
 *
 * A conjunct that can fail, written before the key is fixed, would have seen the other rows, so it stops the search.
 */
export function lookUpPrimaryKey(node: Plan, { catalog, mode }: RuleContext): Plan | undefined {
  if (mode !== 'bounded' || node.kind !== 'filter' || node.input.kind !== 'scan' || node.input.lookup) return undefined;
  const scan = node.input;
  const table = catalog.get(scan.relation);
  if (table?.kind !== 'table' || !table.primaryKey) return undefined;
  const conjuncts = conjunctsOf(node.predicate);
  const firstFallible = conjuncts.findIndex(canFail);
  const candidates = firstFallible < 0 ? conjuncts : conjuncts.slice(0, firstFallible);
  const used = new Set<Expression>();
  const lookup: Expression[] = [];
  for (const column of table.primaryKey.columns) {
    const { id } = scan.columns[column];
    const conjunct = candidates.find((candidate) => valueFixedBy(candidate, id));
    const value = conjunct && valueFixedBy(conjunct, id);
    if (!conjunct || !value) return undefined;
    used.add(conjunct);
    lookup.push(value);
  }
  const remaining = conjuncts.filter((conjunct) => !used.has(conjunct));
  return filter({ ...scan, lookup }, remaining);
}

function valueFixedBy(conjunct: Expression, id: ColumnId): Expression | undefined {
  if (conjunct.kind !== 'compare' || conjunct.operator !== '=') return undefined;
  const [column, value] = conjunct.left.kind === 'constant' ? [conjunct.right, conjunct.left] : [conjunct.left, conjunct.right];
  // A varchar is compared as text.
  const bare = column.kind === 'relabel' && column.type.name === 'text' ? column.arg : column;
  return bare.kind === 'column' && bare.id === id && value.kind === 'constant' && value.value !== null ? value : undefined;
}
