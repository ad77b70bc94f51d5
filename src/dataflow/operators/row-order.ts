import type { OrderKey } from '../../sql/plan/command.ts';
import type { Sort } from '../../sql/plan/plan.ts';
import { compareRowsExactly, compareValues } from '../../sql/types/compare.ts';
import type { Row } from '../../sql/types/value.ts';
import { indexOfColumn } from '../codegen/row-loop.ts';

export type RowOrder = (a: Row, b: Row) => number;

export function orderBy(keys: readonly OrderKey[]): RowOrder {
  return (a, b) => {
    for (let i = 0; i < keys.length; i++) {
      const { column, descending, nullsFirst } = keys[i];
      const order = compareValues(a[column], b[column]);
      if (order === 0) continue;
      const isReversed = a[column] === null || b[column] === null ? nullsFirst : descending;
      return isReversed ? -order : order;
    }
    return 0;
  };
}

/** Where rows are cut off the order is total, so that a view and an ad-hoc query keep the same ones. */
export function orderOf(node: Sort): RowOrder {
  const byKeys = orderBy(node.keys.map((key) => ({ ...key, column: indexOfColumn(node.columns, key.column) })));
  return node.limit === undefined && node.offset === 0 ? byKeys : (a, b) => byKeys(a, b) || compareRowsExactly(a, b);
}
