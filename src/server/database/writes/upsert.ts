import { Batch } from '../../../dataflow/batch/batch.ts';
import { SqlError, SqlState } from '../../../sql/errors.ts';
import { CONFLICTING_ROWS, type OnConflict } from '../../../sql/plan/command.ts';
import type { Row } from '../../../sql/types/value.ts';
import type { Reads } from '../reads.ts';
import { RowMap } from './row-map.ts';
import { rejectAll } from './row-rules.ts';
import type { StatementWrites } from './statement-writes.ts';
import type { TableWriter } from './table-writer.ts';

/** INSERT … ON CONFLICT. Rows are inserted as they come, and the updates of a batch are computed together. */
export class Upsert {
  readonly #clause: OnConflict;
  readonly #writer: TableWriter;
  readonly #writes: StatementWrites;
  readonly #reads: Reads;
  /** The keys of the rows that it has inserted or updated. */
  readonly #affected = new RowMap<true>();

  constructor(clause: OnConflict, writer: TableWriter, writes: StatementWrites, reads: Reads) {
    this.#clause = clause;
    this.#writer = writer;
    this.#writes = writes;
    this.#reads = reads;
  }

  /** Resolves to the rows that were inserted or updated, in the batch's order. */
  async apply(batch: Batch): Promise<Batch> {
    const writer = this.#writer;
    const { arbiters, update } = this.#clause;
    const { source } = writer.writes;
    const results = writer.prepare(batch, rejectAll);
    let waiting = new RowMap<[old: Row, proposed: Row, place: number]>();
    for (const [i, row] of (results as Row[]).entries()) {
      let conflict = writer.conflictOf(row, arbiters);
      // Whether that row is still in the way depends on what the update before this one does to it.
      if (conflict && waiting.get(source.keyOf(conflict.row))) {
        await this.#update(waiting.items.map(({ value }) => value), results);
        waiting = new RowMap();
        conflict = writer.conflictOf(row, arbiters);
      }
      if (!conflict) {
        const error = this.#writes.tryInsert(writer, row, false);
        if (error) throw error;
        if (update) this.#affected.add(source.keyOf(row), true);
        continue;
      }
      results[i] = undefined;
      if (!update) continue;
      if (this.#affected.get(source.keyOf(conflict.row))) throw affectedTwice();
      waiting.add(source.keyOf(conflict.row), [conflict.row, row, i]);
    }
    await this.#update(waiting.items.map(({ value }) => value), results);
    await this.#writes.pace(batch.length);
    return writer.batchOf(results.filter((row): row is Row => row !== undefined));
  }

  async #update(conflicts: readonly [old: Row, proposed: Row, place: number][], results: (Row | undefined)[]): Promise<void> {
    const { update } = this.#clause;
    if (!update || conflicts.length === 0) return;
    const writer = this.#writer;
    const given = conflicts.map(([old, proposed], number) => [...old, ...proposed, number]);
    this.#reads.given.set(CONFLICTING_ROWS, [Batch.fromRows(given, given[0].length)]);
    for await (const batch of this.#reads.run(update.plan)) {
      const chosen = Array.from(batch.columns[0].values(), (number) => conflicts[number as number]);
      const rows = this.#writes.update(writer, chosen.map(([old]) => old), batch.withColumns(batch.columns.slice(1)));
      for (const [i, row] of rows.entries()) {
        results[chosen[i][2]] = row;
        this.#affected.add(writer.writes.source.keyOf(row), true);
      }
    }
  }
}

function affectedTwice(): SqlError {
  return new SqlError(SqlState.CardinalityViolation, 'ON CONFLICT DO UPDATE command cannot affect row a second time', {
    hint: 'Ensure that no rows proposed for insertion within the same command have duplicate constrained values.',
  });
}
