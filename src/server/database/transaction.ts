import type { Receipt } from '../../dataflow/receipts.ts';
import { Pacer, pause } from '../../dataflow/pacer.ts';
import type { TableSource } from '../../dataflow/sources/table-source.ts';
import { SqlError, SqlState } from '../../sql/errors.ts';
import type { RelationDefinition, RelationId, StreamDefinition, TableDefinition } from '../../sql/plan/relation.ts';
import type { Catalog } from '../../storage/catalog.ts';
import { DraftParts } from './draft-parts.ts';
import type { Engine } from './engine.ts';
import { Execution } from './execution.ts';
import { TableWrites } from './table-writes.ts';

const CATALOG_LOCK = 'catalog';
const tableLock = (id: RelationId): string => `table ${id}`;
const ENDED = new SqlError(SqlState.QueryCanceled, 'canceling statement because its transaction has ended');

/**
 * Buffers writes and DDL until they commit as one. It locks a table from its first write to it, and the catalog from
 * its first DDL; streams need no lock.
 */
export class Transaction {
  /** In microseconds. */
  readonly startedAt: number;
  readonly draft: DraftParts;
  readonly tables = new Map<RelationId, TableWrites>();
  readonly created: RelationDefinition[] = [];
  isReadOnly = false;
  receipt: Receipt | undefined;
  readonly #engine: Engine;
  readonly #lockTimeout: () => number;
  readonly #executions = new Set<Execution>();
  readonly #locks = new Set<string>();
  readonly #targets = new Map<RelationId, RelationDefinition>();
  readonly #dropped: RelationId[] = [];
  /** Its own, once it holds the catalog's lock. */
  #catalog: Catalog | undefined;
  #hasEnded = false;

  /** `lockTimeout` gives milliseconds, or 0 for no limit. */
  constructor(engine: Engine, lockTimeout: () => number) {
    this.#engine = engine;
    this.#lockTimeout = lockTimeout;
    this.startedAt = engine.environment.clock.now();
    this.draft = new DraftParts(engine.commits);
  }

  get catalog(): Catalog {
    return this.#catalog ?? this.#engine.dataflow.catalog;
  }

  get hasWrittenRows(): boolean {
    return this.#targets.size > 0;
  }

  /** The statement is stopped if the transaction ends first. */
  startStatement(): Execution {
    const execution = new Execution();
    this.#executions.add(execution);
    execution.defer(() => this.#executions.delete(execution));
    return execution;
  }

  /** Held until the commit is applied, except that a table's is freed as soon as the commit is sequenced. */
  async lock(name: string, execution: Execution): Promise<void> {
    execution.check();
    this.#locks.add(name);
    const waiting = this.#engine.locks.acquire(name, this, execution);
    if (!waiting) return;
    const timeout = this.#lockTimeout();
    const giveUp = (): void => execution.stop(new SqlError(SqlState.LockNotAvailable, 'canceling statement due to lock timeout'));
    await waiting.finally(timeout > 0 ? this.#engine.environment.clock.schedule(timeout, giveUp) : undefined);
  }

  async lockCatalog(execution: Execution): Promise<void> {
    await this.lock(CATALOG_LOCK, execution);
    this.#catalog ??= this.#engine.dataflow.catalog;
  }

  writeStream(stream: StreamDefinition): DraftParts {
    this.#targets.set(stream.id, stream);
    return this.draft;
  }

  async writeTable(table: TableDefinition, execution: Execution): Promise<TableWrites> {
    await this.lock(tableLock(table.id), execution);
    execution.check();
    let writes = this.tables.get(table.id);
    if (!writes) {
      const { relations, store } = this.#engine.dataflow;
      writes = new TableWrites(table, relations.instanceOf(table) as TableSource, store.scratchSpace());
      this.tables.set(table.id, writes);
      this.#targets.set(table.id, table);
    }
    return writes;
  }

  /** The relation starts running at once, but only this transaction can name it. */
  async create(unnumbered: RelationDefinition, execution: Execution): Promise<void> {
    const { dataflow } = this.#engine;
    const definition = { ...unnumbered, id: ++dataflow.lastRelationId };
    if (definition.kind === 'table' || definition.kind === 'stream') dataflow.relations.open(definition, 'new');
    else await dataflow.relations.build(definition, execution.check);
    this.created.push(definition);
    this.#catalog = this.catalog.with({ created: [definition], dropped: [] });
    if (this.#hasEnded) this.#removeCreated(this.created);
    execution.check();
  }

  async drop(relations: readonly RelationDefinition[], execution: Execution): Promise<void> {
    for (const { kind, id } of relations) if (kind === 'table') await this.lock(tableLock(id), execution);
    execution.check();
    for (const { id } of relations) {
      this.#targets.delete(id);
      this.tables.get(id)?.drop();
      this.tables.delete(id);
      this.draft.discard(id);
      if (!this.created.some((own) => own.id === id)) this.#dropped.push(id);
    }
    const ids = relations.map(({ id }) => id);
    this.#removeCreated(this.created.filter(({ id }) => ids.includes(id)));
    this.#catalog = this.catalog.with({ created: [], dropped: ids });
  }

  /** Resolves to the commit's position, or to nothing if there was nothing to write. If it fails, it has rolled back. */
  async commit(): Promise<number | undefined> {
    if (this.#hasEnded) throw ENDED;
    this.#end();
    const { commits, checkpointer, unapplied } = this.#engine;
    let applied: Promise<number> | undefined;
    try {
      await this.#draftTableChanges();
      // A replay cannot build a view, so its state must be on disk before its CREATE is.
      if (this.created.some(({ kind }) => kind === 'view' || kind === 'sink')) await checkpointer.take();
      const catalog = this.created.length + this.#dropped.length > 0 ? { created: this.created, dropped: this.#dropped } : undefined;
      const { draft: { parts }, receipt } = this;
      if (parts.length === 0 && !catalog && !receipt) return undefined;
      applied = commits.submit({ parts, catalog, receipt, targets: this.#targets.values() });
      for (const [id, writes] of this.tables) {
        unapplied.set(writes, applied);
        if (!catalog) this.#engine.locks.release(tableLock(id), this);
      }
      return await applied;
    } finally {
      if (!applied) this.#discard();
      this.#release();
    }
  }

  /** Does nothing once a commit has begun. */
  rollback(reason: SqlError = ENDED): void {
    if (this.#hasEnded) return;
    this.#end(reason);
    this.#discard();
    this.#release();
  }

  async #draftTableChanges(): Promise<void> {
    const pacer = new Pacer();
    for (const [id, writes] of this.tables) {
      for (const batch of writes.batches()) {
        await this.draft.addRows(id, batch);
        this.#engine.dataflow.trim();
        if (pacer.spend(batch.length)) await pause();
      }
    }
  }

  #end(reason: SqlError = ENDED): void {
    this.#hasEnded = true;
    for (const execution of this.#executions) execution.stop(reason);
  }

  #discard(): void {
    this.draft.discard();
    this.#removeCreated(this.created);
  }

  #removeCreated(relations: readonly RelationDefinition[]): void {
    const ids = relations.map(({ id }) => id);
    if (ids.length === 0) return;
    this.created.splice(0, Infinity, ...this.created.filter(({ id }) => !ids.includes(id)));
    const { dataflow } = this.#engine;
    // A halted dataflow refuses, and has nothing left to free.
    dataflow.betweenSteps(() => dataflow.relations.remove(ids)).catch(() => {});
  }

  #release(): void {
    for (const writes of this.tables.values()) {
      this.#engine.unapplied.delete(writes);
      writes.drop();
    }
    for (const name of this.#locks) this.#engine.locks.release(name, this);
  }
}
