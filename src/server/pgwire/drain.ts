import type { Writable } from 'node:stream';

const waits = new WeakMap<Writable, Promise<void>>();

/** Resolves once the socket wants more bytes, or has closed. Any number of callers share one pair of listeners. */
export function drained(socket: Writable): Promise<void> {
  if (!socket.writableNeedDrain) return Promise.resolve();
  let wait = waits.get(socket);
  if (wait === undefined) {
    wait = new Promise((resolve) => {
      const done = (): void => {
        waits.delete(socket);
        socket.off('drain', done).off('close', done);
        resolve();
      };
      socket.on('drain', done).on('close', done);
    });
    waits.set(socket, wait);
  }
  return wait;
}
