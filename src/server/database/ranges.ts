import { entriesIn, type Range } from '../../dataflow/sources/index-entries.ts';
import type { TableSource } from '../../dataflow/sources/table-source.ts';
import type { IndexDefinition } from '../../sql/plan/relation.ts';
import type { Row } from '../../sql/types/value.ts';
import type { OrderedReader } from '../../storage/state/ordered-reader.ts';

/** An index's entries, as they are now or in a snapshot. */
export interface IndexReader {
  readonly definition: IndexDefinition;
  readonly entries: OrderedReader<number>;
}

/** A table's committed rows in a range of an index, or of its key, in that order. */
export function* tableRowsIn(range: Range, table: TableSource, rows: OrderedReader<number>, index?: IndexReader): Iterable<Row> {
  if (!index && range.prefixes.length === 1 && table.isWholeKey(range.prefixes[0])) {
    const row = table.find(range.prefixes[0], rows);
    if (row) yield row;
    return;
  }
  if (!index) {
    for (const [row] of entriesIn(rows, range, table.probeOf)) yield table.complete(row);
    return;
  }
  for (const [entry] of entriesIn(index.entries, range)) {
    // During a step an index can be a batch behind its table.
    const row = table.find(entry.slice(index.definition.keys.length), rows);
    if (row) yield row;
  }
}

/** An index on a view carries the whole row. */
export function* viewRowsIn(range: Range, { definition, entries }: IndexReader): Iterable<Row> {
  for (const [entry, copies] of entriesIn(entries, range)) for (let i = 0; i < copies; i++) yield entry.slice(definition.keys.length);
}
