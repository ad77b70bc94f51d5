import type { Batch } from '../../dataflow/batch/batch.ts';
import { batchesOfChanges, batchesOfRows } from '../../dataflow/batch/batches-of.ts';
import type { Pin } from '../../dataflow/sources/source.ts';
import { storedWidthOf, type TableSource } from '../../dataflow/sources/table-source.ts';
import { SqlError, SqlState } from '../../sql/errors.ts';
import type { TableDefinition } from '../../sql/plan/relation.ts';
import type { EvalContext } from '../../sql/types/type.ts';
import type { Row } from '../../sql/types/value.ts';
import type { OrderedMap } from '../../storage/state/ordered-map.ts';
import type { OrderedReader } from '../../storage/state/ordered-reader.ts';
import type { StateSpace } from '../../storage/state/state-space.ts';
import { detachRow } from '../../storage/state/stored.ts';
import { describeValues, type Reject } from './row-rules.ts';

type Change = readonly [before: Row | null, after: Row | null];

export type Reading = Pick<Pin, 'rows' | 'release'>;

/** One transaction's changes to one table, netted by key. It holds the table's lock, so `before` stays true. */
export class TableWrites {
  readonly table: TableDefinition;
  readonly #source: TableSource;
  readonly #space: StateSpace;
  readonly #changes: OrderedMap<Change>;

  constructor(table: TableDefinition, source: TableSource, space: StateSpace) {
    this.table = table;
    this.#source = source;
    this.#space = space;
    this.#changes = space.orderedMap(0);
  }

  touchesKeyOf(row: Row): boolean {
    return this.#changes.get(this.#source.keyOf(row)) !== undefined;
  }

  /** No commit that is waiting to be applied may touch the rows' keys. Returns how many went in. */
  insert(rows: readonly Row[], context: EvalContext, reject: Reject): number {
    this.#source.checkAlive();
    const { primaryKey } = this.table;
    let count = 0;
    for (const [i, values] of rows.entries()) {
      const row = detachRow(values);
      if (row.length < storedWidthOf(this.table)) row.push(this.#source.nextRowId());
      const key = this.#source.keyOf(row);
      const own = this.#changes.get(key);
      if (primaryKey && (own ? own[1] !== null : this.#source.has(key))) {
        reject(this.#duplicate(primaryKey, key, context), i);
        continue;
      }
      this.#changes.set(key, [own?.[0] ?? null, row]);
      count++;
    }
    return count;
  }

  /** `row` is as this transaction read it. */
  delete(row: Row): void {
    const key = this.#source.keyOf(row);
    const own = this.#changes.get(key);
    if (own?.[0] === null) this.#changes.delete(key);
    else this.#changes.set(key, [own?.[0] ?? detachRow(row), null]);
  }

  /** The table as `base` has it, with the changes so far and none that come later. */
  readThrough(base: Reading): Reading {
    const changes = this.#changes.snapshot();
    return {
      rows: (key) => batchesOfRows(this.#merge(base, changes, key), storedWidthOf(this.table)),
      release: (): void => {
        base.release();
        changes.release();
      },
    };
  }

  batches(): Iterable<Batch> {
    return batchesOfChanges(this.#weighted(), storedWidthOf(this.table));
  }

  drop(): void {
    this.#space.drop();
  }

  *#merge(base: Reading, changes: OrderedReader<Change>, key: Row | undefined): Iterable<Row> {
    for (const batch of base.rows(key)) yield* batch.rows().filter((row) => !changes.get(this.#source.keyOf(row)));
    if (key) {
      const after = changes.get(key)?.[1];
      if (after) yield after;
      return;
    }
    for (const [, [, after]] of changes.entries()) if (after) yield after;
  }

  *#weighted(): Iterable<[Row, number]> {
    for (const [, [before, after]] of this.#changes.entries()) {
      if (before) yield [before, -1];
      if (after) yield [after, 1];
    }
  }

  #duplicate({ name, columns }: NonNullable<TableDefinition['primaryKey']>, key: Row, context: EvalContext): SqlError {
    const keyColumns = columns.map((column) => this.table.columns[column]);
    return new SqlError(SqlState.UniqueViolation, `duplicate key value violates unique constraint "${name}"`, {
      detail: `Key (${keyColumns.map((column) => column.name).join(', ')})=${describeValues(key, keyColumns, context)} already exists.`,
      table: this.table.name,
      constraint: name,
    });
  }
}
