import type { StateSize } from '../operators/operator.ts';

/** What one operator has done. */
export class Meter {
  hasRun = false;
  rowsIn = 0;
  rowsOut = 0;
  /** Without the time of the operators that it called. */
  micros = 0;
  /** The most that it was seen to hold. */
  state: StateSize = { entries: 0, bytes: 0 };
  readonly time: <T>(action: () => T) => T;

  constructor(time: (meter: Meter, action: () => unknown) => unknown) {
    this.time = <T>(action: () => T): T => time(this, action) as T;
  }

  noteState({ entries, bytes }: StateSize): void {
    this.state = { entries: Math.max(entries, this.state.entries), bytes: Math.max(bytes, this.state.bytes) };
  }
}

/** Records one run of a query for EXPLAIN ANALYZE. */
export class Profile {
  readonly #now: () => number;
  readonly #meters = new Map<number, Meter>();
  #running: Meter | undefined;
  #since = 0;

  /** `now` gives microseconds. */
  constructor(now: () => number) {
    this.#now = now;
  }

  meterOf(vertexId: number): Meter {
    let meter = this.#meters.get(vertexId);
    if (!meter) this.#meters.set(vertexId, (meter = new Meter((own, action) => this.#time(own, action))));
    return meter;
  }

  #time(meter: Meter, action: () => unknown): unknown {
    meter.hasRun = true;
    const caller = this.#switchTo(meter);
    try {
      return action();
    } finally {
      this.#switchTo(caller);
    }
  }

  #switchTo(meter: Meter | undefined): Meter | undefined {
    const [before, now] = [this.#running, this.#now()];
    if (before) before.micros += now - this.#since;
    this.#running = meter;
    this.#since = now;
    return before;
  }
}
