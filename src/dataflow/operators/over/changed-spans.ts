import type { Row } from '../../../sql/types/value.ts';
import type { Ranking } from '../ranking/ranking.ts';

/** Rows may have come or gone anywhere from one key to another of the same partition. */
export type Span = [first: Row, last: Row];

const MOST_SPANS = 65_536;

/** Where a step has changed rows. To bound its memory, a large step keeps one span for each partition. */
export class ChangedSpans {
  readonly #ranking: Ranking;
  #spans: Span[] = [];

  constructor(ranking: Ranking) {
    this.#ranking = ranking;
  }

  add(key: Row): void {
    this.#spans.push([key, key]);
  }

  /** False if too many partitions have changed for it to go on. */
  makeRoom(): boolean {
    if (this.#spans.length < MOST_SPANS) return true;
    const { byPartition } = this.#ranking;
    this.#spans = this.#joined((span, next) => byPartition(span[0], next[0]) === 0);
    return this.#spans.length < MOST_SPANS / 2;
  }

  /** Empties it. The spans are in order, and do not overlap. */
  take(): Span[] {
    const { compare } = this.#ranking;
    const spans = this.#joined((span, next) => compare(next[0], span[1]) <= 0);
    this.#spans = [];
    return spans;
  }

  #joined(joins: (span: Span, next: Span) => boolean): Span[] {
    const { compare } = this.#ranking;
    const joined: Span[] = [];
    for (const next of this.#spans.toSorted((a, b) => compare(a[0], b[0]))) {
      const span = joined.at(-1);
      if (!span || !joins(span, next)) joined.push(next);
      else if (compare(next[1], span[1]) > 0) span[1] = next[1];
    }
    return joined;
  }
}
