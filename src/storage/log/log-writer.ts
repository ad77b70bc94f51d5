import { Worker } from 'node:worker_threads';
import { SqlError, SqlState } from '../../sql/errors.ts';
import type { LogAppender, WriteOutcome } from './log-appender.ts';
import type { LogWrite, LogWriter, StagedChunk } from './log.ts';

/** Calls `task` once after a delay. Returns a function that calls it off. */
export type Schedule = (milliseconds: number, task: () => void) => () => void;

/** The log's thread keeps next to nothing, so a larger young generation would only be more memory to touch. */
const YOUNG_MEGABYTES = 3;
const RESERVE_MILLISECONDS = 1000;

interface Waiter {
  resolve(result: boolean): void;
  reject(error: SqlError): void;
}

/** Gathers the writes of one turn, hands them on, and matches outcomes to callers by their order. */
export abstract class QueuedWriter implements LogWriter {
  protected readonly waiters: Waiter[] = [];
  #unsent: LogWrite[] = [];
  #failure: SqlError | undefined;

  write(write: LogWrite): Promise<boolean> {
    if (this.#failure) return Promise.reject(this.#failure);
    const isFirst = this.#unsent.push(write) === 1;
    // One turn can read megabytes from a socket, and the log should not sit idle through it.
    if (write.kind === 'stage') process.nextTick(() => this.#flush());
    else if (isFirst) setImmediate(() => this.#flush());
    return new Promise((resolve, reject) => this.waiters.push({ resolve, reject }));
  }

  close(): Promise<void> {
    this.#flush();
    this.refuseAll(new SqlError(SqlState.AdminShutdown, 'the database is shutting down'));
    return this.stop();
  }

  protected abstract send(writes: LogWrite[]): void;
  protected abstract stop(): Promise<void>;

  protected settle(outcomes: readonly WriteOutcome[]): void {
    for (const [i, waiter] of this.waiters.splice(0, outcomes.length).entries()) {
      const outcome = outcomes[i];
      if (typeof outcome === 'boolean') waiter.resolve(outcome);
      else waiter.reject(new SqlError(outcome.code, outcome.message, outcome));
    }
  }

  protected refuseAll(reason: SqlError): void {
    this.#failure ??= reason;
  }

  #flush(): void {
    const writes = this.#unsent;
    this.#unsent = [];
    if (writes.length > 0) this.send(writes);
  }
}

/** Writes and syncs on a thread of its own, so the engine decodes the next rows meanwhile. */
export class ThreadedLogWriter extends QueuedWriter {
  readonly #worker: Worker;
  readonly #exited: Promise<void>;
  /** Those whose bytes the thread is to give back, in order. */
  readonly #lent: StagedChunk[] = [];
  #cancelTimer: (() => void) | undefined;

  constructor(path: string, identity: string, schedule?: Schedule) {
    super();
    // It must not inherit the flags of a program that embeds the database: with `--input-type` it would not start.
    this.#worker = new Worker(new URL('./log-thread.js', import.meta.url), { workerData: { path, identity }, execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: YOUNG_MEGABYTES } });
    this.#worker.on('message', ({ outcomes, kept }: { outcomes: WriteOutcome[]; kept: Uint8Array[] }) => {
      for (const [i, chunk] of this.#lent.splice(0, kept.length).entries()) chunk.bytes = kept[i];
      this.settle(outcomes);
    });
    this.#worker.on('error', (error: Error) => {
      const failure = { code: SqlState.IoError, message: `the log's thread failed: ${error.message}` };
      this.settle(this.waiters.map(() => failure));
      this.refuseAll(new SqlError(failure.code, failure.message));
    });
    this.#exited = new Promise((resolve) => this.#worker.once('exit', () => resolve()));
    const lookAtDisk = (): void => {
      this.send([]);
      this.#cancelTimer = schedule?.(RESERVE_MILLISECONDS, lookAtDisk);
    };
    lookAtDisk();
  }

  protected send(writes: LogWrite[]): void {
    const chunks = writes.filter((write) => write.kind === 'stage');
    this.#lent.push(...chunks.filter(({ isKept }) => isKept));
    this.#worker.postMessage(writes, chunks.map(({ bytes }) => bytes.buffer as ArrayBuffer));
  }

  protected stop(): Promise<void> {
    this.#cancelTimer?.();
    this.#worker.postMessage(null, []);
    return this.#exited;
  }
}

/** Writes on the calling thread, so that a run can be repeated exactly. */
export class InlineLogWriter extends QueuedWriter {
  readonly #appender: LogAppender;

  constructor(appender: LogAppender) {
    super();
    this.#appender = appender;
  }

  protected send(writes: LogWrite[]): void {
    this.settle(this.#appender.writeGroup(writes));
  }

  protected stop(): Promise<void> {
    this.#appender.close();
    return Promise.resolve();
  }
}
