import { SqlError, SqlState } from '../../sql/errors.ts';
import type { Execution } from './execution.ts';

interface Lock {
  holder: object;
  /** Each hands the lock to one that waits. */
  readonly queue: (() => void)[];
}

/** Exclusive locks by name, granted in the order they were asked for. A wait that would close a cycle is an error instead. */
export class Locks {
  readonly #locks = new Map<string, Lock>();
  readonly #waitingFor = new Map<object, Lock>();

  /** Returns nothing if there was no need to wait. The wait ends with an error if `execution` is stopped. */
  acquire(name: string, owner: object, execution: Execution): Promise<void> | undefined {
    const lock = this.#locks.get(name);
    if (!lock) this.#locks.set(name, { holder: owner, queue: [] });
    if (!lock || lock.holder === owner) return undefined;
    for (let next: Lock | undefined = lock; next; next = this.#waitingFor.get(next.holder)) {
      if (next.holder === owner) {
        throw new SqlError(SqlState.DeadlockDetected, 'deadlock detected', {
          detail: 'This transaction would wait for one that is waiting for it.',
          hint: 'Try it again. Transactions that write to tables in the same order never deadlock.',
        });
      }
    }
    return this.#wait(lock, owner, execution);
  }

  isHeldByAnother(name: string, owner: object): boolean {
    return (this.#locks.get(name)?.holder ?? owner) !== owner;
  }

  /** Does nothing unless `owner` holds it. */
  release(name: string, owner: object): void {
    const lock = this.#locks.get(name);
    if (lock?.holder !== owner) return;
    const next = lock.queue.shift();
    if (next) next();
    else this.#locks.delete(name);
  }

  async #wait(lock: Lock, owner: object, execution: Execution): Promise<void> {
    this.#waitingFor.set(owner, lock);
    await new Promise<void>((resolve) => {
      const grant = (): void => {
        lock.holder = owner;
        this.#waitingFor.delete(owner);
        callOff();
        resolve();
      };
      lock.queue.push(grant);
      const callOff = execution.defer(() => {
        lock.queue.splice(lock.queue.indexOf(grant), 1);
        this.#waitingFor.delete(owner);
        resolve();
      });
    });
    execution.check();
  }
}
