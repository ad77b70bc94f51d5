import type { Agenda, Resumable } from './agenda.ts';
import { BATCH_ROWS } from './batch/batches-of.ts';
import type { JobVertex } from './graph/job-graph.ts';
import type { Meter } from './graph/profile.ts';
import type { Operator, Receiver, Work } from './operators/operator.ts';

/** What a call that ends without a pause is taken to cost, in rows. */
const CALL_COST = 16;

/** An operator at work. It holds the operator's deferred work, and the input that came meanwhile. */
export class Task implements Resumable {
  readonly vertex: JobVertex;
  readonly operator: Operator;
  readonly meter: Meter | undefined;
  readonly #agenda: Agenda | undefined;
  readonly #deferred: Iterator<number | void>[] = [];
  readonly #inbox: (() => void)[] = [];
  #whenSettled: (() => void) | undefined;

  /** A bounded job has no agenda: its output asks for the work that it needs. */
  constructor(vertex: JobVertex, agenda: Agenda | undefined, meter: Meter | undefined, open: (task: Task) => Operator) {
    this.vertex = vertex;
    this.meter = meter;
    this.#agenda = agenda;
    this.operator = open(this);
  }

  get rank(): number {
    return this.vertex.id;
  }

  get isBusy(): boolean {
    return this.#deferred.length > 0 || this.#inbox.length > 0;
  }

  get isWaiting(): boolean {
    return this.#whenSettled !== undefined;
  }

  input(port: number): Receiver {
    const receiver = this.operator.inputs[port];
    return {
      push: (batch) => {
        if (this.meter) this.meter.rowsIn += batch.length;
        this.call(() => receiver.push(batch));
      },
      advance: (watermark) => this.call(() => receiver.advance(watermark)),
    };
  }

  /** Calls into the operator: now, or after the work that it has left. */
  call(action: () => void): void {
    if (this.isBusy) this.#inbox.push(action);
    else this.#run(action);
  }

  defer(work: Work): void {
    this.#deferred.push(work[Symbol.iterator]());
    this.#agenda?.note(this);
  }

  whenSettled(action: () => void): void {
    this.#whenSettled = action;
    this.#agenda?.note(this);
  }

  resume(): number {
    if (this.#deferred.length > 0) {
      const slice = this.#run(() => this.#deferred[0].next());
      if (!slice.done) return typeof slice.value === 'number' ? slice.value : BATCH_ROWS;
      this.#deferred.shift();
    } else if (this.#inbox.length > 0) {
      this.#run(this.#inbox.shift() as () => void);
    } else if (this.#whenSettled) {
      const action = this.#whenSettled;
      this.#whenSettled = undefined;
      this.#run(action);
    }
    return CALL_COST;
  }

  /** Gives up the work that is left. */
  abandon(): void {
    this.#inbox.length = 0;
    for (const work of this.#deferred.splice(0)) work.return?.();
  }

  #run<T>(action: () => T): T {
    return this.meter ? this.meter.time(action) : action();
  }
}
