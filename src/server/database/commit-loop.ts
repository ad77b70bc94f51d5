import type { Checkpointer } from '../../dataflow/checkpointer.ts';
import { type Commit, type CommitPart, type CommitRecord, toLog } from '../../dataflow/commit.ts';
import type { Dataflow } from '../../dataflow/dataflow.ts';
import { dropped } from '../../dataflow/relations.ts';
import { SqlError, toSqlError } from '../../sql/errors.ts';
import type { Catalog, CatalogChange } from '../../sql/plan/catalog.ts';
import type { RelationDefinition } from '../../sql/plan/relation.ts';
import type { ChunkId, LogWriter, StagedChunk } from '../../storage/log/log.ts';
import { isDiskFull } from '../../storage/sqlite.ts';
import type { Environment } from './environment.ts';

export interface Draft extends Omit<CommitRecord, 'clock' | 'era'> {
  readonly parts: readonly CommitPart[];
  /** The relations that the parts write to. */
  readonly targets: Iterable<RelationDefinition>;
}

/** In microseconds. Time services set a clock back by less as a matter of course. */
const NOTABLE_CLOCK_LAG = 10_000_000;

const drops = (change: CatalogChange | undefined): boolean => change !== undefined && change.dropped.length > 0;

export const chunksOf = (parts: readonly CommitPart[]): ChunkId[] => parts.flatMap(({ chunk }) => (typeof chunk === 'number' ? [chunk] : []));

/**
 * Gives each commit its position, has the log sync it, and then steps the dataflow through it.
 *
 * A commit that a full disk refuses takes with it all that were sequenced behind it, since they may rest on it. From then
 * until there is room again, commits are tried one at a time.
 */
export class CommitLoop {
  /** Once set, no write is taken until a restart. */
  fault: SqlError | undefined;
  onApplied: (() => void) | undefined;
  readonly #dataflow: Dataflow;
  readonly #log: LogWriter;
  readonly #checkpointer: Checkpointer;
  readonly #environment: Environment;
  #position: number;
  #clock: number;
  #isClockBehind = false;
  /** Until a commit has logged it. */
  #era: string | undefined;
  /** As of the last sequenced commit, which may not be applied yet. */
  #catalog: Catalog;
  #lastChunkId: ChunkId;
  #last: Promise<unknown> = Promise.resolve();
  #underWay = 0;
  #isDraining = false;
  /** Set while the disk is full. */
  #refusal: SqlError | undefined;
  /** The chunks that found no room, and whose transactions have yet to end. */
  readonly #lost = new Map<ChunkId, SqlError>();

  constructor(dataflow: Dataflow, log: LogWriter, checkpointer: Checkpointer, environment: Environment) {
    this.#dataflow = dataflow;
    this.#log = log;
    this.#checkpointer = checkpointer;
    this.#environment = environment;
    this.#position = dataflow.position;
    this.#era = environment.newEra();
    this.#clock = dataflow.running.clock;
    this.#catalog = dataflow.catalog;
    this.#lastChunkId = dataflow.log.lastChunkId();
  }

  /** Of the last commit that was sequenced. */
  get position(): number {
    return this.#position;
  }

  get isDiskFull(): boolean {
    return this.#refusal !== undefined;
  }

  get catalog(): Catalog {
    return this.#catalog;
  }

  /** The reading that a commit would get now. It stands still while the system's clock is behind the log's. */
  now(): number {
    return Math.max(this.#clock, this.#environment.clock.now());
  }

  /** Whether `submit` would refuse, because the disk is full and another commit is being tried. */
  get isOnTrial(): boolean {
    return this.#refusal !== undefined && this.#underWay > 0;
  }

  /** What to await, and then ask for again, before submitting. A DROP goes alone, so that no refusal takes it along. */
  turnFor(catalog: CatalogChange | undefined): Promise<unknown> | undefined {
    this.#isDraining = this.#underWay > 0 && (this.#isDraining || drops(catalog));
    return this.#isDraining || this.isOnTrial ? this.#last : undefined;
  }

  /** The commit is sequenced, or refused, before this returns. Resolves to its position once every view reflects it. */
  submit({ parts, targets, catalog: change, lastId, draws, receipt, progress }: Draft): Promise<number> {
    if (this.fault) throw this.fault;
    if (this.#refusal && this.isOnTrial) throw this.#refusal;
    this.checkStaged(parts);
    const catalog = change ? this.#catalog.with(change) : this.#catalog;
    for (const { id, name } of targets) if (!catalog.get(id)) throw dropped(name);
    const clock = this.#takeReading();
    // Fields are named, since spreading them would be much of a small commit's cost.
    const commit: Commit = {
      position: this.#position + 1,
      record: { catalog: change, lastId, draws, receipt, progress, era: this.#era, clock },
      parts: parts.map(({ relation, kind, index, timeRange, ceiling, chunk, kept, rows, bytes }) => ({ relation, kind, index, timeRange, clock, ceiling, chunk, kept, rows, bytes })),
    };
    const freesRoom = parts.length === 0 && drops(change);
    const synced = this.#log.write({ kind: 'commit', commit: toLog(commit), freesRoom });
    const sequencedAt = this.#environment.clock.elapsed();
    this.#underWay++;
    this.#position = commit.position;
    this.#era = undefined;
    this.#catalog = catalog;
    // The log answers in order, so the steps are asked for in order.
    const applied = synced.then(() => this.#apply(commit, freesRoom, sequencedAt), (error: unknown) => this.#abandon(commit, toSqlError(error)));
    this.#last = applied.catch(() => {});
    return applied;
  }

  /** Writes a chunk ahead of its commit. `written` never rejects: `checkStaged` or the commit would. Without a `series`, it begins one. */
  stage(bytes: Uint8Array, isKept: boolean, series: ChunkId | undefined): { readonly chunk: StagedChunk; readonly written: Promise<void> } {
    if (this.fault) throw this.fault;
    const id = ++this.#lastChunkId;
    const chunk: StagedChunk = { kind: 'stage', id, series: series ?? id, bytes, isKept };
    const written = this.#log.write(chunk).then(() => {}, (error: unknown) => {
      this.#lost.set(id, toSqlError(error));
      this.#fail(error);
    });
    return { chunk, written };
  }

  /** Has the log finish the chunks that wait there for their commit. */
  hurry(): void {
    this.#log.write({ kind: 'sync' }).catch((error: unknown) => this.#fail(error));
  }

  /** Throws if the log has not taken a chunk of these parts. */
  checkStaged(parts: readonly CommitPart[]): void {
    for (const id of this.#lost.size > 0 ? chunksOf(parts) : []) if (this.#lost.has(id)) throw this.#lost.get(id);
  }

  /** What the log has no room to delete goes at the next start. */
  discard(ids: readonly ChunkId[]): void {
    if (ids.length === 0 || this.fault) return;
    void this.#log.write({ kind: 'discard', ids }).catch((error: unknown) => this.#fail(error)).then(() => ids.forEach((id) => this.#lost.delete(id)));
  }

  /** Refuses further commits, and waits for those under way. */
  async close(reason: SqlError): Promise<void> {
    this.fault ??= reason;
    await this.#last;
  }

  #takeReading(): number {
    this.#clock = this.now();
    const lag = this.#clock - this.#environment.clock.now();
    if (lag > NOTABLE_CLOCK_LAG && !this.#isClockBehind) this.#environment.observe({ kind: 'clockBehind', lag });
    this.#isClockBehind = lag > NOTABLE_CLOCK_LAG;
    return this.#clock;
  }

  async #apply(commit: Commit, freesRoom: boolean, sequencedAt: number): Promise<number> {
    const { clock, observe } = this.#environment;
    observe({ kind: 'commit', rows: commit.parts.reduce((sum, { rows = 0 }) => sum + rows, 0), syncTime: clock.elapsed() - sequencedAt });
    try {
      await this.#dataflow.step(commit);
    } catch (error) {
      throw this.#stop(toSqlError(error));
    } finally {
      this.#underWay--;
    }
    this.#checkpointer.afterStep();
    if (this.#refusal && freesRoom) this.#checkpointer.take().catch((error: unknown) => this.#environment.report('could not free disk space', error));
    else if (this.#underWay === 0) this.#refusal = undefined;
    this.onApplied?.();
    this.#environment.noteGarbage?.(commit.parts.reduce((sum, { bytes = 0 }) => sum + bytes, 0));
    return commit.position;
  }

  async #abandon({ record }: Commit, error: SqlError): Promise<never> {
    this.#fail(error);
    // The commits before it may not be applied yet.
    await this.#dataflow.betweenSteps(() => {}).catch(() => {});
    this.#era ??= record.era;
    if (--this.#underWay === 0 && !this.fault) [this.#position, this.#catalog] = [this.#dataflow.position, this.#dataflow.catalog];
    throw error;
  }

  #fail(thrown: unknown): void {
    const error = toSqlError(thrown);
    if (!isDiskFull(error)) return void this.#stop(error);
    if (!this.#refusal) this.#environment.report('writes will be refused until the disk has room', error);
    this.#refusal = error;
  }

  #stop(error: SqlError): SqlError {
    if (!this.fault) {
      this.#environment.report('no more writes will be taken until the server is restarted', error);
      this.fault = new SqlError(error.code, error.message, {
        detail: 'An earlier write failed, so no more are taken. Nothing that was acknowledged is lost.',
        hint: 'Remove the cause and restart the server.',
      });
    }
    return error;
  }
}
