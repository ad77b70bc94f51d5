import type { Row } from '../../../sql/types/value.ts';
import type { OrderedMap } from '../../../storage/state/ordered-map.ts';
import { partitionOf, peersOf } from './ranking.ts';

/**
 * A prefix holds every copy of the rows before `edge`, and `taken` copies of `edge`: `count` rows in all.
 * With ties it also shows all that come no later than the peers of `shown`.
 */
export type Cut = [edge: Row | null, taken: number, count: number, shown: Row | null];

export const emptyCut = (): Cut => [null, 0, 0, null];

/**
 * Follows the first `length` rows of each partition of a sorted multiset, at a cost in proportion to the rows that
 * enter and leave. Its methods change a partition's cut in place.
 */
export class Prefix {
  readonly #rows: OrderedMap<number>;
  readonly #length: number;
  readonly #withTies: boolean;
  readonly #emit: (row: Row, weight: number) => void;

  /** `rows` is in the order of a `Ranking`. */
  constructor(rows: OrderedMap<number>, length: number, withTies: boolean, emit: (row: Row, weight: number) => void) {
    this.#rows = rows;
    this.#length = length;
    this.#withTies = withTies;
    this.#emit = emit;
  }

  /** If the prefix is full, a probe that is below every row that cannot enter it until another leaves. */
  limitOf([edge, , count]: Cut): Row | undefined {
    if (!edge || count < this.#length) return undefined;
    return this.#withTies ? peersOf(edge) : edge;
  }

  /** The multiset now has `copies` of `row`, having gained `weight`. */
  changed(cut: Cut, row: Row, weight: number, copies: number): void {
    const [edge, taken, , shown] = cut;
    if (shown && this.#rows.compare(shown, row) >= 0) this.#emit(row, weight);
    const order = edge ? this.#rows.compare(row, edge) : 1;
    const gained = order < 0 ? weight : order === 0 ? Math.min(0, copies - taken) : 0;
    if (gained === 0) return;
    if (order === 0) cut[1] = copies;
    this.#gain(cut, row, gained);
  }

  /** Moves the edge until the prefix has its length, or every row of the partition that `member` is a key of. */
  settle(cut: Cut, member: Row): void {
    if (this.#length === 0) return;
    const rows = this.#rows;
    const partition = partitionOf(member);
    for (;;) {
      const [edge, taken, count] = cut;
      if (count === this.#length && taken > 0) break;
      const spare = edge ? (rows.get(edge) ?? 0) - taken : 0;
      const gained = Math.max(-taken, Math.min(spare, this.#length - count));
      if (edge && gained !== 0) {
        cut[1] += gained;
        this.#gain(cut, edge, gained);
        continue;
      }
      const from = { probe: edge ?? partition, inclusive: !edge };
      const neighbour = count < this.#length ? rows.first(from) : rows.last(from);
      if (!neighbour || rows.compare(partition, neighbour[0]) !== 0) break;
      cut[0] = neighbour[0];
      cut[1] = count < this.#length ? 0 : neighbour[1];
    }
    if (this.#withTies && cut[0]) this.#showThrough(cut, peersOf(cut[0]));
  }

  #gain(cut: Cut, row: Row, weight: number): void {
    cut[2] += weight;
    if (!this.#withTies) this.#emit(row, weight);
  }

  #showThrough(cut: Cut, peers: Row): void {
    const rows = this.#rows;
    const shown = cut[3];
    const sign = shown ? Math.sign(rows.compare(peers, shown)) : 1;
    if (sign === 0) return;
    cut[3] = peers;
    const [after, through] = shown && sign < 0 ? [peers, shown] : [shown, peers];
    for (const [row, copies] of rows.entries({ probe: after ?? partitionOf(peers), inclusive: !after })) {
      if (rows.compare(through, row) < 0) return;
      this.#emit(row, sign * copies);
    }
  }
}
