import { compareRowsExactly } from '../../sql/types/compare.ts';
import type { Row } from '../../sql/types/value.ts';
import type { StateSpace } from '../../storage/state/state-space.ts';
import { KeyedSource } from './keyed-source.ts';

/** The rows of a view that can revise them: row → copies. */
export class MultisetSource extends KeyedSource<number> {
  constructor(space: StateSpace, slot: number, width: number) {
    super(space.orderedMap(slot, compareRowsExactly), width);
  }

  protected apply(row: Row, weight: number): void {
    const copies = (this.entries.get(row) ?? 0) + weight;
    if (copies < 0) throw new Error('a row was taken back that the view does not hold');
    if (copies === 0) this.entries.delete(row);
    else this.entries.set(row, copies);
  }

  protected rowOf(row: Row): Row {
    return row;
  }

  protected copiesOf(copies: number): number {
    return copies;
  }

  protected isSame(a: number, b: number): boolean {
    return a === b;
  }
}
