import { ChangeSet } from '../../dataflow/batch/change-set.ts';
import type { JobSink } from '../../dataflow/job.ts';
import type { LiveJobOwner } from '../../dataflow/live-job.ts';
import { SqlError, SqlState } from '../../sql/errors.ts';
import type { BacklogBudget } from './backlog-budget.ts';
import { Backlog } from './backlog.ts';

/** A reader that lets more than this pile up has to start again. */
export const MOST_BACKLOG_BYTES = 64 << 20;
/** Every client waits for a step, so a query that needs more rows of work than this starts again, at its own pace. */
const MOST_STEP_WORK = 4_000_000;
const MOST_WORK_PER_ROW = 1000;

/** Takes the output of a subscription's job, and holds it until the reader comes. Whole steps merge. */
export class SubscriptionFeed implements LiveJobOwner {
  readonly sink: JobSink;
  /** The position of the last whole step. */
  position = 0;
  failure: SqlError | undefined;
  hasOverflowed = false;
  /** While the job catches up it waits for the reader, so nothing piles up. */
  isPaced = true;
  readonly #appendOnly: boolean;
  readonly #budget: BacklogBudget;
  readonly #wake: () => void;
  /** An error that is taken back within its step is none: code and message → copies. */
  readonly #errors = new ChangeSet();
  #partial: Backlog;
  #whole: Backlog;
  /** The reader is owed the end of a step, even an empty one. */
  #owesStep = true;
  #hasStep = false;
  /** What the reader has taken, and is still sending. */
  #takenBytes = 0;

  constructor(appendOnly: boolean, budget: BacklogBudget, wake: () => void) {
    this.#budget = budget;
    this.#appendOnly = appendOnly;
    this.#wake = wake;
    this.#partial = new Backlog(appendOnly);
    this.#whole = new Backlog(appendOnly);
    this.sink = {
      output: {
        push: (batch) => {
          this.#partial.addBatch(batch);
          this.#account();
          if (this.isPaced) return;
          if (this.#partial.bytes + this.#whole.bytes > MOST_BACKLOG_BYTES || budget.isExceededBy(this)) this.#overflow();
        },
        advance: () => {},
      },
      late: () => {},
      fail: ({ code, message }, _row, _columns, weight) => this.#errors.add([code, message], weight),
    };
  }

  get hasStep(): boolean {
    return this.#hasStep;
  }

  get partialBytes(): number {
    return this.#partial.bytes;
  }

  checkCost(rowsIn: number, work: number): void {
    if (work > MOST_STEP_WORK + MOST_WORK_PER_ROW * rowsIn) this.#overflow();
  }

  finishStep(position: number): void {
    for (const [[code, message]] of this.#errors) throw new SqlError(code as string, message as string);
    const step = this.#partial;
    this.#partial = new Backlog(this.#appendOnly);
    if (this.#whole.size === 0) this.#whole = step;
    else for (const [row, weight] of step.changes()) this.#whole.add(row, weight);
    this.#account();
    this.position = position;
    this.#hasStep = this.#owesStep || this.#whole.size > 0;
    if (this.#hasStep) this.#wake();
  }

  fail(error: SqlError): void {
    this.failure = error;
    this.#partial = new Backlog(this.#appendOnly);
    if (this.hasOverflowed) this.#dropWhole();
    this.#account();
    this.#wake();
  }

  /** All the whole steps so far, as one. Call `forgetTaken` once it is sent. */
  takeStep(): Backlog {
    const whole = this.#whole;
    this.#dropWhole();
    this.#takenBytes = whole.bytes;
    return whole;
  }

  /** What the step under way has given so far. */
  takePartial(): Backlog {
    const partial = this.#partial;
    this.#partial = new Backlog(this.#appendOnly);
    this.#owesStep = true;
    this.#takenBytes = partial.bytes;
    return partial;
  }

  forgetTaken(): void {
    this.#takenBytes = 0;
    this.#account();
  }

  /** Call once its job has stopped. */
  close(): void {
    this.#budget.hold(this, 0);
  }

  #dropWhole(): void {
    this.#whole = new Backlog(this.#appendOnly);
    this.#hasStep = this.#owesStep = false;
  }

  #account(): void {
    this.#budget.hold(this, this.#partial.bytes + this.#whole.bytes + this.#takenBytes);
  }

  #overflow(): never {
    this.hasOverflowed = true;
    throw new SqlError(SqlState.ProgramLimitExceeded, 'the subscriber has fallen too far behind');
  }
}
