import { randomBytes, randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkerChannel, WorkerListener, WorkerSetup } from '../../dataflow/parallel/messages.ts';
import { startWorkerThread } from '../../dataflow/parallel/thread-channel.ts';
import { openStorage, type Storage } from '../../storage/storage.ts';
import type { DatabaseEvent } from './events.ts';

export interface Clock {
  /** Microseconds since 1970. */
  now(): number;
  /** Microseconds since some moment, for timing work. It is finer than `now`, and never goes back. */
  elapsed(): number;
  /** Calls `task` once after a delay, without keeping the process alive. Returns a function that calls it off. */
  schedule(milliseconds: number, task: () => void): () => void;
}

/** All that the database takes from the world, so that a test can stand in for any of it. */
export interface Environment {
  readonly clock: Clock;
  /** In [0, 1). */
  readonly random: () => number;
  /** Eight hex digits that tell this run of the server from all others, whatever the seed of `random`. */
  readonly newEra: () => string;
  /** Leaves the processor to others for a while. No result depends on how long. */
  readonly rest: (milliseconds: number) => Promise<void>;
  readonly openStorage: (directory: string) => Promise<Storage>;
  readonly startWorker: (directory: string, setup: WorkerSetup, listener: WorkerListener) => WorkerChannel;
  /** Tells the operator of a problem that no client is waiting to hear of. */
  readonly report: (message: string, error: unknown) => void;
  readonly observe: (event: DatabaseEvent) => void;
  /** Told the bytes of each commit's rows once every view has had them. */
  readonly noteGarbage?: (bytes: number) => void;
}

export const systemEnvironment: Environment = {
  clock: {
    now: (): number => Date.now() * 1000,
    elapsed: (): number => performance.now() * 1000,
    schedule(milliseconds: number, task: () => void): () => void {
      const timer = setTimeout(task, milliseconds).unref();
      return (): void => clearTimeout(timer);
    },
  },
  // People use gen_random_uuid() for tokens, so its bits must not be guessable.
  random: (): number => randomInt(2 ** 47) / 2 ** 47,
  newEra: (): string => randomBytes(4).toString('hex'),
  rest: (milliseconds: number): Promise<void> => sleep(milliseconds),
  openStorage: (directory: string): Promise<Storage> =>
    openStorage(directory, { logThread: true, schedule: (delay, task) => systemEnvironment.clock.schedule(delay, task) }),
  startWorker: startWorkerThread,
  report: (message: string, error: unknown): void => console.error(`freshet: ${message}:`, error),
  observe: (): void => {},
};
