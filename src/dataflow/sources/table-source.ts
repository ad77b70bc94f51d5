import type { TableDefinition } from '../../sql/plan/relation.ts';
import { compareRowsExactly } from '../../sql/types/compare.ts';
import type { Row } from '../../sql/types/value.ts';
import type { StateSpace } from '../../storage/state/state-space.ts';
import { detachRow } from '../../storage/state/stored.ts';
import { KeyedSource } from './keyed-source.ts';

/** A table without a primary key is keyed by a row id, which it stores after its columns. */
export const storedWidthOf = (table: TableDefinition): number => table.columns.length + (table.primaryKey ? 0 : 1);

/** A table's rows, by key. A commit's changes come netted: a key's old row before its new one. */
export class TableSource extends KeyedSource<Row> {
  readonly #keyColumns: readonly number[];
  #lastRowId: number | undefined;

  constructor(table: TableDefinition, space: StateSpace) {
    super(space.orderedMap(0), storedWidthOf(table));
    this.#keyColumns = table.primaryKey?.columns ?? [table.columns.length];
  }

  keyOf(row: Row): Row {
    return this.#keyColumns.map((column) => row[column]);
  }

  has(key: Row): boolean {
    return this.entries.get(key) !== undefined;
  }

  nextRowId(): number {
    this.#lastRowId ??= (this.entries.last()?.[0][0] as number | undefined) ?? 0;
    return ++this.#lastRowId;
  }

  protected apply(row: Row, weight: number): void {
    if (weight < 0) this.entries.delete(this.keyOf(row));
    else this.entries.set(this.keyOf(row), detachRow(row));
  }

  protected rowOf(_key: Row, row: Row): Row {
    return row;
  }

  protected copiesOf(): number {
    return 1;
  }

  protected isSame(a: Row, b: Row): boolean {
    return compareRowsExactly(a, b) === 0;
  }
}
