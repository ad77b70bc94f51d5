import { bind, bindSubscription } from '../../sql/binder/bind.ts';
import type { BindContext, Parameters } from '../../sql/binder/context.ts';
import { type Notice, SqlError, SqlState, toSqlError } from '../../sql/errors.ts';
import { parse, type Statement } from '../../sql/parser/parse.ts';
import type { Command } from '../../sql/plan/command.ts';
import type { DataType, EvalContext } from '../../sql/types/type.ts';
import type {
  Arguments, Description, IngestOptions, IngestResult, Outcome, Position, Session, SessionOptions, Subscription,
} from './api.ts';
import { formatPosition } from './commit-loop.ts';
import type { Engine } from './engine.ts';
import type { Execution } from './execution.ts';
import { ingest } from './ingest.ts';
import { Settings } from './settings.ts';
import type { StatementContext } from './statement-context.ts';
import { columnsOf, run, writingVerbOf } from './statements/run.ts';
import { LiveSubscription } from './subscription.ts';
import { Transaction } from './transaction.ts';

const NO_ARGUMENTS: Arguments = { types: [], values: [] };
const ignore = (): void => {};

function asSqlError<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw toSqlError(error);
  }
}

const rethrow = (error: unknown): never => {
  throw toSqlError(error);
};

export class DatabaseSession implements Session {
  status: Session['status'] = 'idle';
  readonly #engine: Engine;
  readonly #options: SessionOptions;
  readonly #settings: Settings;
  readonly #onClose: () => void;
  readonly #subscriptions = new Set<Subscription>();
  #transaction: Transaction | undefined;
  #latest: Execution | undefined;
  /** Where the statements since the last sync read or wrote. */
  #position: number | undefined;
  #closed: SqlError | undefined;

  constructor(engine: Engine, options: SessionOptions, onClose: () => void) {
    this.#engine = engine;
    this.#options = options;
    this.#settings = new Settings(options.settings ?? {});
    this.#onClose = onClose;
  }

  get context(): EvalContext {
    const { clock, random } = this.#engine.environment;
    return { timeZone: this.#settings.timeZone, now: this.#transaction?.startedAt ?? clock.now(), clock: () => clock.now(), random };
  }

  reportedSettings(): ReadonlyMap<string, string> {
    return this.#settings.reported();
  }

  parse(sql: string): readonly Statement[] {
    return asSqlError(() => parse(sql));
  }

  describe(statement: Statement, declared: readonly (DataType | undefined)[] = []): Description {
    return asSqlError(() => {
      this.#checkUsable(statement);
      const parameters = { types: [...declared] };
      const columns = columnsOf(bind(statement, this.#bindContext(parameters, ignore)), this.#settings);
      return { parameters: inferredTypes(parameters), columns };
    });
  }

  execute(statement: Statement, args: Arguments = NO_ARGUMENTS): Promise<Outcome> {
    return this.#execute(statement, args).catch(rethrow);
  }

  async sync(): Promise<Position> {
    if (this.status === 'idle') await this.#commit().catch(rethrow);
    const position = this.#position ?? this.#engine.dataflow.position;
    this.#position = undefined;
    return formatPosition(position);
  }

  abort(): void {
    this.#rollback();
    if (this.status === 'inTransaction') this.status = 'failed';
  }

  async ingest(name: string, body: AsyncIterable<Buffer>, options: IngestOptions): Promise<IngestResult> {
    if (this.#transaction) throw new SqlError(SqlState.ActiveSqlTransaction, 'rows cannot be ingested inside a transaction');
    try {
      return await ingest(name, body, options, this.#startStatement());
    } catch (error) {
      throw toSqlError(error);
    } finally {
      this.#rollback();
    }
  }

  describeSubscription(statement: Statement): readonly DataType[] {
    return asSqlError(() => {
      const parameters = { types: [] };
      bindSubscription(statement, this.#bindContext(parameters, ignore));
      return inferredTypes(parameters);
    });
  }

  subscribe(statement: Statement, { types, values }: Arguments = NO_ARGUMENTS): Subscription {
    return asSqlError(() => {
      this.#checkUsable(statement);
      const context = this.#bindContext({ types: [...types], values }, this.#notify);
      const query = bindSubscription(statement, context);
      const forget = (): void => void this.#subscriptions.delete(subscription);
      const subscription = new LiveSubscription(this.#engine, query, context.catalog, this.#settings.timeZone, forget);
      this.#subscriptions.add(subscription);
      return subscription;
    });
  }

  cancel(): void {
    this.#latest?.stop(new SqlError(SqlState.QueryCanceled, 'canceling statement due to user request'));
  }

  close(reason: SqlError = SESSION_CLOSED): void {
    this.#closed ??= reason;
    this.#rollback(reason);
    for (const subscription of this.#subscriptions) subscription.close();
    this.#onClose();
  }

  readonly #notify = (notice: Notice): void => {
    if (this.#settings.wants(notice.severity)) this.#options.onNotice?.(notice);
  };

  async #execute(statement: Statement, args: Arguments): Promise<Outcome> {
    this.#checkUsable(statement);
    const context = this.#startStatement();
    const { transaction, execution } = context;
    const command = await this.#bind(statement, args, context);
    if (command.kind === 'begin' || command.kind === 'commit' || command.kind === 'rollback') {
      execution.stop();
      return { kind: 'done', tag: command.kind === 'begin' ? this.#begin(command, transaction) : await this.#finish(command.kind) };
    }
    const outcome = await run(command, context, this.#settings);
    execution.check();
    if (outcome.kind === 'done') execution.stop();
    return outcome;
  }

  async #bind(statement: Statement, { types, values }: Arguments, { transaction, execution }: StatementContext): Promise<Command> {
    for (;;) {
      const notices: Notice[] = [];
      const { catalog } = transaction;
      const command = bind(statement, this.#bindContext({ types: [...types], values }, (notice) => void notices.push(notice)));
      const verb = transaction.isReadOnly ? writingVerbOf(command) : undefined;
      if (verb) throw new SqlError(SqlState.ReadOnlySqlTransaction, `cannot execute ${verb} in a read-only transaction`);
      if (command.kind === 'create' || command.kind === 'drop') {
        await transaction.lockCatalog(execution);
        // The DDL that it waited for may have changed what the names mean.
        if (transaction.catalog !== catalog) continue;
      }
      notices.forEach(this.#notify);
      return command;
    }
  }

  #begin({ tag, modes }: Extract<Command, { kind: 'begin' }>, transaction: Transaction): string {
    if (this.status !== 'idle') this.#notify({ severity: 'WARNING', code: SqlState.ActiveSqlTransaction, message: 'there is already a transaction in progress' });
    this.status = 'inTransaction';
    transaction.isReadOnly = modes.readOnly ?? transaction.isReadOnly;
    return tag;
  }

  async #finish(kind: 'commit' | 'rollback'): Promise<string> {
    if (this.status === 'idle') this.#notify({ severity: 'WARNING', code: SqlState.NoActiveSqlTransaction, message: 'there is no transaction in progress' });
    const commits = kind === 'commit' && this.status !== 'failed';
    this.status = 'idle';
    if (commits) await this.#commit();
    else this.#rollback();
    return commits ? 'COMMIT' : 'ROLLBACK';
  }

  async #commit(): Promise<void> {
    const transaction = this.#transaction;
    if (this.#closed) throw this.#closed;
    if (!transaction) return;
    this.#transaction = undefined;
    let isCommitted = false;
    try {
      this.#position = (await transaction.commit()) ?? this.#position;
      isCommitted = true;
    } finally {
      this.#settings.endTransaction(isCommitted);
    }
  }

  #rollback(reason?: SqlError): void {
    this.#transaction?.rollback(reason);
    this.#transaction = undefined;
    this.#settings.endTransaction(false);
  }

  #checkUsable({ kind }: Statement): void {
    if (this.#closed) throw this.#closed;
    if (this.status === 'failed' && kind !== 'commit' && kind !== 'rollback') {
      throw new SqlError(SqlState.InFailedSqlTransaction, 'current transaction is aborted, commands ignored until end of transaction block');
    }
  }

  #startStatement(): StatementContext {
    if (this.#closed) throw this.#closed;
    const engine = this.#engine;
    const transaction = (this.#transaction ??= new Transaction(engine, () => this.#settings.milliseconds('lock_timeout')));
    const execution = (this.#latest = transaction.startStatement());
    const timeout = this.#settings.milliseconds('statement_timeout');
    if (timeout > 0) {
      const giveUp = (): void => execution.stop(new SqlError(SqlState.QueryCanceled, 'canceling statement due to statement timeout'));
      execution.defer(engine.environment.clock.schedule(timeout, giveUp));
    }
    return { engine, transaction, execution, evaluation: this.context, notify: this.#notify, onRead: (position) => void (this.#position = position) };
  }

  #bindContext(parameters: Parameters, notify: BindContext['notify']): BindContext {
    const { user = 'freshet', database = 'freshet' } = this.#options;
    const { optimize, dataflow } = this.#engine;
    return { catalog: this.#transaction?.catalog ?? dataflow.catalog, parameters, evaluation: this.context, optimize, user, database, notify };
  }
}

const SESSION_CLOSED = new SqlError(SqlState.ConnectionFailure, 'the session is closed');

function inferredTypes({ types }: Parameters): DataType[] {
  return Array.from(types, (type, i) => {
    if (!type) throw new SqlError(SqlState.IndeterminateDatatype, `could not determine data type of parameter $${i + 1}`);
    return type;
  });
}
