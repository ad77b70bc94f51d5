import { MessageChannel } from 'node:worker_threads';

/** Smaller pieces are cheaper to leave to the collector, and may be cut from Node's shared pool. */
const LEAST_BYTES = 16 * 1024;

/** A transfer to a closed port detaches the memory and drops it. */
const { port1: nowhere } = new MessageChannel();
nowhere.close();

/**
 * Frees each piece as soon as the next is asked for, so the reader must keep none.
 * V8 counts dead buffers against the heap's limit: left alone, an upload costs a full collection every 30 MB or so.
 */
export async function* releasing(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  for await (const piece of pieces) {
    yield piece;
    const { buffer, length } = piece;
    if (length >= LEAST_BYTES && length === buffer.byteLength) nowhere.postMessage(undefined, [buffer as ArrayBuffer]);
  }
}
