import type { Catalog } from '../../plan/catalog.ts';
import type { Effects, TableLock, Write } from '../../plan/command.ts';
import type { RelationId } from '../../plan/relation.ts';

/** Locks for those of `ids` that are tables, each after locks for the tables that it refers to. */
export function lockOrder(catalog: Catalog, ids: Iterable<RelationId>): TableLock[] {
  const ordered = new Set<RelationId>();
  for (const id of ids) {
    const table = catalog.get(id);
    if (table?.kind !== 'table') continue;
    for (const { parent } of table.foreignKeys) ordered.add(parent);
    ordered.add(id);
  }
  return [...ordered].map((table) => ({ table, noWait: false }));
}

/** `own` is the statement's own write, if it has one. */
export function effectsOf(catalog: Catalog, locks: readonly TableLock[], writes: readonly Write[], own?: Write): Effects {
  const targets = [...writes, ...(own ? [own] : [])].map(({ target }) => target.id);
  return { locks: [...locks, ...lockOrder(catalog, targets)], writes };
}
