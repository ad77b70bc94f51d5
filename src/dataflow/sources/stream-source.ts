import type { StreamDefinition } from '../../sql/plan/relation.ts';
import type { Integer } from '../../sql/types/value.ts';
import type { LogPart, LogReader } from '../../storage/log/log.ts';
import type { StateSpace, ValueState } from '../../storage/state/state-space.ts';
import type { Batch } from '../batch/batch.ts';
import { type CommitPart, readRows, readWatermark } from '../commit.ts';
import { type Pin, Source, type SourceEvent } from './source.ts';
import { WatermarkCutter } from './watermark-cutter.ts';

interface StreamPin extends Pin {
  readonly position: number;
  readonly watermark: Integer;
}

/** A stream's rows live only in the log; its state is just its watermark. */
export class StreamSource extends Source {
  readonly #stream: StreamDefinition;
  readonly #log: LogReader;
  readonly #batchRows: number;
  readonly #watermark: ValueState<Integer>;

  constructor(stream: StreamDefinition, space: StateSpace, log: LogReader, batchRows: number) {
    super();
    this.#stream = stream;
    this.#log = log;
    this.#batchRows = batchRows;
    this.#watermark = space.value<Integer>(0, -Infinity);
  }

  /** Minus infinity until it first moves. */
  get watermark(): Integer {
    return this.#watermark.get();
  }

  /** Tells the listeners of a commit's part, a batch or a watermark at a time, yielding each. */
  *apply(part: CommitPart, position: number): Iterable<SourceEvent> {
    const cutter = new WatermarkCutter(this.#stream, this.watermark, this.#batchRows);
    for (const event of this.#eventsOf(part, position, cutter)) {
      this.announce(event);
      yield event;
    }
    if (cutter.watermark !== this.watermark) this.#watermark.set(cutter.watermark);
  }

  pin(position: number): StreamPin {
    return {
      position,
      watermark: this.watermark,
      rows: () => this.whileAlive(this.#rows(position)),
      replay: (since) => this.whileAlive(this.#replay(since, position)),
      release: (): void => {},
    };
  }

  *#rows(through: number): Iterable<Batch> {
    for (const part of this.#log.partsOf(this.#stream.id, 0, through)) if (part.kind === 'rows') yield readRows(part, this.#log);
  }

  *#replay(since: StreamPin | undefined, through: number): Iterable<SourceEvent> {
    const cutter = new WatermarkCutter(this.#stream, since?.watermark ?? -Infinity, this.#batchRows);
    for (const part of this.#log.partsOf(this.#stream.id, since?.position ?? 0, through)) yield* this.#eventsOf(part, part.position, cutter);
  }

  #eventsOf(part: LogPart, position: number, cutter: WatermarkCutter): Iterable<SourceEvent> {
    if (part.kind === 'watermark') return cutter.advanceTo(readWatermark(part, this.#log), position, part.index);
    return cutter.rows(readRows(part, this.#log), position, part.index);
  }
}
