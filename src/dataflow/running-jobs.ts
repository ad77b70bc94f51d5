import { Agenda } from './agenda.ts';
import type { LiveJob } from './live-job.ts';

/** The jobs that hear of each step, and the work that they have left in this one. */
export class RunningJobs {
  readonly agenda = new Agenda();
  /** In the order they started, which puts each after the views that it reads. */
  readonly #jobs = new Set<LiveJob>();
  #started = 0;

  /** Returns the job's rank. */
  add(job: LiveJob): number {
    this.#jobs.add(job);
    return ++this.#started;
  }

  delete(job: LiveJob): void {
    this.#jobs.delete(job);
  }

  /** Yields the cost of each slice of the work that this takes. */
  *finishStep(position: number): Iterable<number> {
    const { agenda } = this;
    for (const job of this.#jobs) {
      for (let isDone = false; !isDone; ) {
        isDone = job.finishStep(position);
        if (!agenda.isEmpty) yield* agenda.settle();
      }
    }
  }
}
