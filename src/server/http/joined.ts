import { MessageChannel } from 'node:worker_threads';
import { GatheredBytes } from '../database/index.ts';

/** Smaller pieces are cheaper to leave to the collector, and may be cut from Node's shared pool. */
const LEAST_FREED_BYTES = 16 * 1024;

/** A transfer to a closed port detaches the memory and drops it. */
const { port1: nowhere } = new MessageChannel();
nowhere.close();

/**
 * Joins each group of pieces in one buffer, which the next overwrites, and frees the pieces.
 * V8 counts dead buffers against the heap's limit: left alone, an upload costs a full collection every 30 MB or so.
 */
export async function* joined(groups: AsyncIterable<readonly Buffer[]>): AsyncGenerator<Buffer> {
  const gathered = new GatheredBytes();
  for await (const pieces of groups) {
    for (const piece of pieces) gathered.add(piece);
    const freed = pieces.filter(({ buffer, length }) => length >= LEAST_FREED_BYTES && length === buffer.byteLength);
    if (freed.length > 0) nowhere.postMessage(undefined, freed.map(({ buffer }) => buffer as ArrayBuffer));
    yield gathered.takeLines();
  }
  if (gathered.length > 0) yield gathered.take();
  gathered.close();
}
