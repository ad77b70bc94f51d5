import { Batch } from './batch/batch.ts';
import { slicesOf } from './batch/batches-of.ts';
import type { LiveJob } from './live-job.ts';
import { Pacer, pause } from './pacer.ts';
import { deliver, type Pin, rowsIn } from './sources/source.ts';

/** What catching up needs of the dataflow. */
export interface Stage {
  readonly position: number;
  readonly batchRows: number;
  readonly running: Set<LiveJob>;
  betweenSteps<T>(task: () => T | Promise<T>): Promise<T>;
  trim(): void;
}

interface Cut {
  readonly position: number;
  readonly pins: readonly Pin[];
}

/** Writers wait for the last round, so it comes once a round has been this short, or after this many. */
const SHORT_ROUND_SLICES = 1;
const MOST_ROUNDS = 10;

/**
 * Brings a new job up to date while writes go on, and starts it: first its inputs as they are, then in rounds what
 * changed meanwhile. The job's owner sees each round as a step.
 *
 * Yields the position being read after each slice of work, so the caller can take output, or stop by leaving.
 * `onStart` runs between the same two steps as the start.
 */
export async function* catchUp(live: LiveJob, stage: Stage, onStart?: () => void): AsyncGenerator<number> {
  const held: Cut[] = [];
  const pin = (): Cut => {
    const cut = { position: stage.position, pins: live.sources.map((source) => source.pin(stage.position)) };
    held.push(cut);
    return cut;
  };
  const releaseOldest = (): void => held.shift()?.pins.forEach((each) => each.release());
  try {
    live.job.begin();
    for (let round = 1, slices = Infinity; round <= MOST_ROUNDS && slices > SHORT_ROUND_SLICES; round++) {
      const since = held.at(-1);
      const cut = await stage.betweenSteps(pin);
      slices = 0;
      for (const _ of feed(live, since, cut, stage)) {
        slices++;
        yield cut.position;
        await pause();
      }
      if (since) releaseOldest();
      yield cut.position;
    }
    await stage.betweenSteps(async () => {
      if (stage.position !== held[0].position) for (const _ of feed(live, held[0], pin(), stage)) await pause();
      live.start(stage.running);
      onStart?.();
    });
  } finally {
    while (held.length > 0) releaseOldest();
  }
}

function* feed({ job, owner }: LiveJob, since: Cut | undefined, cut: Cut, stage: Stage): Iterable<void> {
  const pacer = new Pacer();
  for (const [i, { receiver }] of job.inputs.entries()) {
    for (const event of cut.pins[i].replay(since?.pins[i])) {
      for (const piece of event instanceof Batch ? slicesOf(event, stage.batchRows) : [event]) {
        deliver(piece, receiver);
        stage.trim();
        if (pacer.spend(rowsIn(piece))) yield;
      }
    }
  }
  job.finishStep();
  owner.finishStep(cut.position);
}
