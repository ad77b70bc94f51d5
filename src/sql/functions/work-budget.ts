import { SqlError, SqlState } from '../errors.ts';

/** Bounds the work of one call of a function, which nothing can interrupt. */
export class WorkBudget {
  private readonly task: string;
  private readonly limit: number;
  private spent = 0;

  constructor(task: string, limit: number) {
    this.task = task;
    this.limit = limit;
  }

  spend(steps: number): void {
    if ((this.spent += steps) <= this.limit) return;
    throw new SqlError(SqlState.ProgramLimitExceeded, `${this.task} takes too much work`, {
      detail: `One call may take at most ${this.limit} steps.`,
    });
  }
}
