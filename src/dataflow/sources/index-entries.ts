import type { Access } from '../../sql/plan/plan.ts';
import type { IndexDefinition, TableDefinition } from '../../sql/plan/relation.ts';
import { compareExactly, compareValues } from '../../sql/types/compare.ts';
import type { EvalContext } from '../../sql/types/type.ts';
import type { Row } from '../../sql/types/value.ts';
import type { KeyOrder, OrderedReader } from '../../storage/state/ordered-reader.ts';
import type { Stored } from '../../storage/state/stored.ts';
import { compileRowFunction } from '../codegen/row-loop.ts';

export type Range = Pick<Access, 'prefixes' | 'from' | 'to' | 'backward'>;

/** By the keys, each in its direction, and then by what the entry carries. A probe may stop anywhere. */
export function indexOrder({ keys }: IndexDefinition): KeyOrder {
  return (probe, entry) => {
    for (let i = 0; i < probe.length; i++) {
      const order = (i < keys.length ? compareValues : compareExactly)(probe[i], entry[i]);
      if (order === 0) continue;
      const isReversed = i < keys.length && (probe[i] === null || entry[i] === null ? keys[i].nullsFirst : keys[i].descending);
      return isReversed ? -order : order;
    }
    return 0;
  };
}

/** Computes the entry that the index's job makes of a table's row, if it makes one. */
export function compileEntryOf(index: IndexDefinition, table: TableDefinition, context: EvalContext): (row: Row) => Row | undefined {
  const keys = index.keys.map(({ value }) => compileRowFunction(value, context));
  const holds = index.predicate && compileRowFunction(index.predicate.value, context);
  return (row) => (holds && holds(row) !== true ? undefined : [...keys.map((key) => key(row)), ...table.key.map((column) => row[column])]);
}

/** The entries in a range, in its order. */
export function* entriesIn<V extends Stored>(
  reader: OrderedReader<V>, { prefixes, from, to, backward }: Range, probeOf: (key: Row) => Row = (key) => key,
): Iterable<[Row, V]> {
  for (const prefix of backward ? prefixes.toReversed() : prefixes) {
    const [start, end] = (backward ? [to, from] : [from, to]).map((bound) =>
      ({ probe: probeOf(bound ? [...prefix, bound.value] : prefix), inclusive: bound?.inclusive ?? true }));
    for (const entry of reader.entries(start, backward)) {
      const room = reader.compare(end.probe, entry[0]) * (backward ? -1 : 1);
      if (room < 0 || (room === 0 && !end.inclusive)) break;
      yield entry;
    }
  }
}
