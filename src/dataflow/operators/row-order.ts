import type { OrderKey } from '../../sql/plan/command.ts';
import type { ColumnId } from '../../sql/plan/expression.ts';
import type { PlanColumn, SortKey } from '../../sql/plan/plan.ts';
import { compareValues } from '../../sql/types/compare.ts';
import type { Row, Value } from '../../sql/types/value.ts';
import { compile } from '../codegen/compile.ts';
import { indexOfColumn } from '../codegen/row-loop.ts';

export type RowOrder = (a: Row, b: Row) => number;

const allTie: RowOrder = () => 0;

/** Generates the comparison, since a sort spends most of its time there. `onTie` orders the rows that `keys` do not. */
export function orderBy(keys: readonly OrderKey[], onTie: RowOrder = allTie): RowOrder {
  const steps = keys.map(({ column, descending, nullsFirst }) => {
    const [less, nullIsLess] = [descending ? 1 : -1, nullsFirst ? -1 : 1];
    return `if ((x = a[${column}]) !== (y = b[${column}])) {
      if (typeof x === 'number' && typeof y === 'number') { if (x < y) return ${less}; if (x > y) return ${-less}; }
      if (x === null) return ${nullIsLess};
      if (y === null) return ${-nullIsLess};
      if ((x = compareValues(x, y)) !== 0) return x < 0 ? ${less} : ${-less};
    }`;
  });
  return compile(`return function order(a, b) { let x, y; ${steps.join('\n')} return onTie(a, b); };`, { compareValues, onTie });
}

/** The order of two values of one key. */
export function compareBy({ descending, nullsFirst }: OrderKey, a: Value, b: Value): number {
  const order = compareValues(a, b);
  return (a === null || b === null ? nullsFirst : descending) ? -order : order;
}

export function ascending(column: number): OrderKey {
  return { column, descending: false, nullsFirst: false };
}

/** The keys, with their columns as places in a row. */
export function placeKeys(keys: readonly SortKey[], columns: readonly PlanColumn[]): OrderKey[] {
  return keys.map((key) => ({ ...key, column: indexOfColumn(columns, key.column) }));
}

export function placePartition(partitionBy: readonly ColumnId[], columns: readonly PlanColumn[]): OrderKey[] {
  return partitionBy.map((id) => ascending(indexOfColumn(columns, id)));
}
