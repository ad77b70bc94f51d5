import type { ColumnId } from '../../../sql/plan/expression.ts';
import type { PlanColumn, SortKey } from '../../../sql/plan/plan.ts';
import type { RowFacts } from '../../../sql/plan/relation.ts';
import { compareExactly } from '../../../sql/types/compare.ts';
import type { Row } from '../../../sql/types/value.ts';
import type { KeyOrder } from '../../../storage/state/ordered-reader.ts';
import { orderBy, placeKeys, placePartition, type RowOrder } from '../row-order.ts';

/** In place of its number, these make a key stand for its whole partition, or for all its peers. */
const PARTITION = false;
const PEERS = true;

/**
 * The total order in which a continuous operator keeps rows: by partition, by the sort keys, and then by arrival or by value.
 * A key is an input row, anything else that the operator keeps with it, and last a number: its arrival, or which copy it is.
 */
export class Ranking {
  readonly partitionColumns: readonly number[];
  readonly byPartition: RowOrder;
  readonly byKeys: RowOrder;
  readonly compare: KeyOrder;

  /** Ties go by arrival if `arrivals` is given: the facts of an append-only input. */
  constructor(columns: readonly PlanColumn[], partitionBy: readonly ColumnId[], sortKeys: readonly SortKey[], arrivals?: RowFacts) {
    const partition = placePartition(partitionBy, columns);
    const keys = placeKeys(sortKeys, columns);
    const byPartition = (this.byPartition = orderBy(partition));
    const byKeys = (this.byKeys = orderBy(keys));
    const comparedWidth = arrivals ? 0 : columns.length;
    const isLatestFirst = keys.length > 0 && keys[0].descending && arrivals?.eventTime.includes(keys[0].column);
    this.partitionColumns = partition.map(({ column }) => column);
    this.compare = (probe, key) => {
      const number = probe[probe.length - 1];
      let order = byPartition(probe, key);
      if (order !== 0 || number === PARTITION) return order;
      order = byKeys(probe, key);
      if (order !== 0 || number === PEERS) return order;
      for (let i = 0; order === 0 && i < comparedWidth; i++) order = compareExactly(probe[i], key[i]);
      return order || ((number as number) - (key[key.length - 1] as number)) * (isLatestFirst ? -1 : 1);
    };
  }
}

export function partitionOf(key: Row): Row {
  return key.with(-1, PARTITION);
}

export function peersOf(key: Row): Row {
  return key.with(-1, PEERS);
}
