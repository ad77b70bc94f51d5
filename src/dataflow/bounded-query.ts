import type { Plan, Scan } from '../sql/plan/plan.ts';
import type { CatalogReader } from '../sql/plan/relation.ts';
import type { EvalContext } from '../sql/types/type.ts';
import type { StateStore } from '../storage/state/state-store.ts';
import type { Batch } from './batch/batch.ts';
import { BATCH_ROWS, slicesOf } from './batch/batches-of.ts';
import { Job } from './job.ts';
import { Pacer, pause } from './pacer.ts';

export interface QueryOptions {
  readonly catalog: CatalogReader;
  readonly evaluation: EvalContext;
  readonly store: StateStore;
  readonly batchRows: number;
  /** The rows of each scan, all at one position, without weights. */
  read(scan: Scan): Iterable<Batch>;
  /** Throws if the query is to stop. */
  checkCancelled(): void;
}

/** Runs a plan over inputs that end. It works only as fast as its output is read, and pauses for other clients. */
export async function* runQuery(plan: Plan, options: QueryOptions): AsyncGenerator<Batch> {
  const { catalog, evaluation, store } = options;
  const space = store.scratchSpace();
  const output: Batch[] = [];
  const pacer = new Pacer();
  try {
    const job = new Job({
      plan, mode: 'bounded', catalog, evaluation, space,
      sink: {
        output: { push: (batch) => void output.push(batch), advance: () => {} },
        late: () => {},
        fail: (error) => {
          throw error;
        },
      },
    });
    for (const rows of workOf(job, options)) {
      store.trim();
      if (output.length > 0) yield* output.splice(0);
      if (pacer.spend(rows)) await pause();
      options.checkCancelled();
    }
    yield* output;
  } finally {
    space.drop();
  }
}

/** Does the job a batch at a time, yielding the rows that each cost. */
function* workOf(job: Job, options: QueryOptions): Iterable<number> {
  job.begin();
  for (const input of job.inputs) {
    if (!input.isWanted()) continue;
    scanning: for (const batch of options.read(input.scan)) {
      for (const slice of slicesOf(batch, options.batchRows)) {
        input.receiver.push(slice);
        yield slice.length;
        if (!input.isWanted()) break scanning;
      }
    }
  }
  for (const _ of job.drain()) yield BATCH_ROWS;
}
