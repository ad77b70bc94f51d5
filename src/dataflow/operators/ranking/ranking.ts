import type { ColumnId } from '../../../sql/plan/expression.ts';
import type { PlanColumn, SortKey } from '../../../sql/plan/plan.ts';
import { compareExactly } from '../../../sql/types/compare.ts';
import type { Row } from '../../../sql/types/value.ts';
import type { KeyOrder } from '../../../storage/state/ordered-reader.ts';
import { orderBy, placeKeys, placePartition, type RowOrder } from '../row-order.ts';

/** In place of its last value, these make a key stand for its whole partition, or for all its peers. */
const PARTITION = false;
const PEERS = true;

/**
 * The total order in which a continuous operator keeps rows: by partition, by the sort keys, by turn, and by value.
 * A key is an input row and its turn, which is 0 unless ties go by arrival. More may follow, ending with which copy it is.
 */
export class Ranking {
  readonly partitionColumns: readonly number[];
  readonly byPartition: RowOrder;
  readonly byKeys: RowOrder;
  readonly compare: KeyOrder;

  constructor(columns: readonly PlanColumn[], partitionBy: readonly ColumnId[], sortKeys: readonly SortKey[]) {
    const partition = placePartition(partitionBy, columns);
    const keys = placeKeys(sortKeys, columns);
    const byPartition = (this.byPartition = orderBy(partition));
    const byKeys = (this.byKeys = orderBy(keys));
    const width = columns.length;
    this.partitionColumns = partition.map(({ column }) => column);
    this.compare = (probe, key) => {
      const last = probe[probe.length - 1];
      let order = byPartition(probe, key);
      if (order !== 0 || last === PARTITION) return order;
      order = byKeys(probe, key);
      if (order !== 0 || last === PEERS) return order;
      order = (probe[width] as number) - (key[width] as number);
      for (let i = 0; order === 0 && i < width; i++) order = compareExactly(probe[i], key[i]);
      return order || (last as number) - (key[key.length - 1] as number);
    };
  }
}

export function partitionOf(key: Row): Row {
  return key.with(-1, PARTITION);
}

export function peersOf(key: Row): Row {
  return key.with(-1, PEERS);
}
