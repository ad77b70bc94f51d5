import { type SqlError, SqlState, toSqlError } from '../sql/errors.ts';
import type { Job } from './job.ts';
import type { Source } from './sources/source.ts';

export interface LiveJobOwner {
  /** The job has emitted all of a step. */
  finishStep(position: number): void;
  /** The job has stopped for good: it threw, or an input ended. */
  fail(error: SqlError): void;
}

/** A continuous job that hears of each change to its inputs. If it throws, it stops alone. */
export class LiveJob {
  readonly job: Job;
  /** One for each of the job's inputs. */
  readonly sources: readonly Source[];
  readonly owner: LiveJobOwner;
  readonly #cleanups: (() => void)[] = [];
  #hasInput = false;
  #isStopped = false;

  constructor(job: Job, sources: readonly Source[], owner: LiveJobOwner) {
    this.job = job;
    this.sources = sources;
    this.owner = owner;
  }

  /** Call between steps, once it has caught up. It stays in `running` until it stops. */
  start(running: Set<LiveJob>): void {
    if (this.#isStopped) return;
    for (const source of this.sources) source.checkAlive();
    running.add(this);
    this.#cleanups.push(() => running.delete(this));
    for (const [i, { receiver }] of this.job.inputs.entries()) {
      this.#cleanups.push(this.sources[i].listen({
        push: (batch) => this.#feed(() => receiver.push(batch)),
        advance: (watermark) => this.#feed(() => receiver.advance(watermark)),
        end: (reason) => this.#fail(reason),
      }));
    }
  }

  /** Does nothing unless the step has reached it. */
  finishStep(position: number): void {
    if (!this.#hasInput) return;
    this.#feed(() => {
      this.job.finishStep();
      this.owner.finishStep(position);
    });
    this.#hasInput = false;
  }

  stop(): void {
    this.#isStopped = true;
    for (const cleanup of this.#cleanups.splice(0)) cleanup();
  }

  #feed(work: () => void): void {
    this.#hasInput = true;
    try {
      work();
    } catch (thrown) {
      const error = toSqlError(thrown);
      // A disk that cannot be read is no verdict on this job, which may run well after a restart.
      if (error.code === SqlState.IoError) throw error;
      this.#fail(error);
    }
  }

  #fail(error: SqlError): void {
    if (this.#isStopped) return;
    this.stop();
    this.owner.fail(error);
  }
}
