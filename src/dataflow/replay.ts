import { Batch } from './batch/batch.ts';
import { slicesOf } from './batch/batches-of.ts';
import { comparePlaces, endOfRun, type Place, placeOf } from './batch/sequence.ts';
import type { SourceEvent } from './sources/source.ts';

/** Reads one source's past, and can stop in the middle of a batch. */
class Cursor {
  head: SourceEvent | undefined;
  readonly #events: Iterator<SourceEvent>;

  constructor(events: Iterable<SourceEvent>, batchRows: number) {
    this.#events = sliced(events, batchRows);
    this.#advance();
  }

  /** Takes the next event, or as much of it as is not after `horizon`. */
  takeThrough(horizon: Place): SourceEvent | undefined {
    const { head } = this;
    if (!head || comparePlaces(placeOf(head, 0), horizon) > 0) return undefined;
    if (head instanceof Batch) {
      const end = endOfRun(head, 0, horizon, true);
      if (end < head.length) {
        this.head = head.slice(end, head.length);
        return head.slice(0, end);
      }
    }
    this.#advance();
    return head;
  }

  close(): void {
    this.#events.return?.();
  }

  #advance(): void {
    const next = this.#events.next();
    this.head = next.done ? undefined : next.value;
  }
}

function* sliced(events: Iterable<SourceEvent>, batchRows: number): Generator<SourceEvent> {
  for (const event of events) yield* event instanceof Batch ? slicesOf(event, batchRows) : [event];
}

/**
 * Merges the pasts of several sources into the log's order, as each event and the number of its source.
 * Between two `settled`, sources may overlap: that is as far as a listener would have heard them side by side.
 * Rows without a sequence, as those of tables, come first, source by source.
 */
export function* inLogOrder(pasts: readonly Iterable<SourceEvent>[], batchRows: number): Iterable<[SourceEvent, number] | 'settled'> {
  const cursors = pasts.map((past) => new Cursor(past, batchRows));
  try {
    for (;;) {
      const ends = cursors.flatMap(({ head }) => (head ? [placeOf(head, head instanceof Batch ? head.length - 1 : 0)] : []));
      if (ends.length === 0) return;
      const horizon = ends.reduce((least, end) => (comparePlaces(end, least) < 0 ? end : least));
      for (const [source, cursor] of cursors.entries()) {
        for (let event = cursor.takeThrough(horizon); event; event = cursor.takeThrough(horizon)) yield [event, source];
      }
      yield 'settled';
    }
  } finally {
    for (const cursor of cursors) cursor.close();
  }
}
