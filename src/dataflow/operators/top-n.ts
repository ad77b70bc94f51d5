import type { Sort } from '../../sql/plan/plan.ts';
import type { Row } from '../../sql/types/value.ts';
import type { OrderedMap } from '../../storage/state/ordered-map.ts';
import type { ValueState } from '../../storage/state/state-space.ts';
import type { Batch } from '../batch/batch.ts';
import { BATCH_ROWS } from '../batch/batches-of.ts';
import { ChangeSet } from '../batch/change-set.ts';
import { Emitter } from './emitter.ts';
import type { Operator, OperatorContext, OperatorKind, Receiver } from './operator.ts';
import { orderOf } from './row-order.ts';

/** A prefix holds every copy of the rows before `edge`, and `taken` copies of `edge`: `count` rows in all. */
type Cut = readonly [edge: Row | null, taken: number, count: number];

/** Follows the first `length` rows of a sorted multiset, at a cost in proportion to the rows that enter and leave. */
class Prefix {
  readonly #rows: OrderedMap<number>;
  readonly #length: number;
  readonly #cut: ValueState<Cut>;
  readonly #emit: (row: Row, weight: number) => void;

  constructor(rows: OrderedMap<number>, length: number, cut: ValueState<Cut>, emit: (row: Row, weight: number) => void) {
    this.#rows = rows;
    this.#length = length;
    this.#cut = cut;
    this.#emit = emit;
  }

  /** The last row, if the prefix is full. */
  get edge(): Row | null {
    const [edge, , count] = this.#cut.get();
    return count >= this.#length ? edge : null;
  }

  /** The multiset now has `copies` of `row`, having gained `weight`. */
  changed(row: Row, weight: number, copies: number): void {
    const [edge, taken, count] = this.#cut.get();
    const order = edge ? this.#rows.compare(row, edge) : 1;
    const gained = order < 0 ? weight : order === 0 ? Math.min(0, copies - taken) : 0;
    if (gained === 0) return;
    this.#emit(row, gained);
    this.#cut.set([edge, order === 0 ? copies : taken, count + gained]);
  }

  /** Moves the edge until the prefix has its length, or every row. */
  settle(): void {
    let [edge, taken, count] = this.#cut.get();
    while (count !== this.#length) {
      const spare = edge ? (this.#rows.get(edge) ?? 0) - taken : 0;
      const gained = Math.max(-taken, Math.min(spare, this.#length - count));
      if (edge && gained !== 0) {
        this.#emit(edge, gained);
        taken += gained;
        count += gained;
        continue;
      }
      const from = edge ? { probe: edge, inclusive: false } : undefined;
      const neighbour = count < this.#length ? this.#rows.first(from) : this.#rows.last(from);
      if (!neighbour) break;
      [edge, taken] = [neighbour[0], count < this.#length ? 0 : neighbour[1]];
    }
    this.#cut.set([edge, taken, count]);
  }
}

/**
 * Keeps ORDER BY … LIMIT … OFFSET current, as the difference of two prefixes.
 * State: every input row, or for an append-only input only those up to the limit.
 */
class TopN implements Operator, Receiver {
  readonly inputs = [this];
  readonly #rows: OrderedMap<number>;
  readonly #kept: Prefix;
  readonly #skipped: Prefix;
  readonly #emitter: Emitter;
  readonly #isAppendOnly: boolean;
  readonly #isEmpty: boolean;
  #changes = new ChangeSet();

  constructor(node: Sort, context: OperatorContext) {
    const { state } = context;
    const start: Cut = [null, 0, 0];
    this.#rows = state.orderedMap(0, orderOf(node));
    this.#kept = new Prefix(this.#rows, node.offset + (node.limit ?? Infinity), state.value(1, start), (row, weight) => this.#changes.add(row, weight));
    this.#skipped = new Prefix(this.#rows, node.offset, state.value(2, start), (row, weight) => this.#changes.add(row, -weight));
    this.#emitter = new Emitter(context, node.columns);
    this.#isAppendOnly = context.inputFacts[0].appendOnly;
    this.#isEmpty = node.limit === 0;
  }

  push(batch: Batch): void {
    if (this.#isEmpty) return;
    const rows = this.#rows;
    const worst = this.#isAppendOnly ? this.#kept.edge : null;
    for (const [i, row] of batch.rows().entries()) {
      if (worst && rows.compare(row, worst) > 0) continue;
      const weight = batch.weight(i);
      const copies = (rows.get(row) ?? 0) + weight;
      if (copies === 0) rows.delete(row);
      else rows.set(row, copies);
      this.#kept.changed(row, weight, copies);
      this.#skipped.changed(row, weight, copies);
    }
    this.#kept.settle();
    this.#skipped.settle();
    if (this.#isAppendOnly) this.#forgetPastLimit();
    if (this.#changes.size > 8 * BATCH_ROWS) this.finishStep();
  }

  advance(): void {}

  finishStep(): void {
    for (const [row, weight] of this.#changes) this.#emitter.emit(row, weight);
    this.#emitter.flush();
    this.#changes = new ChangeSet();
  }

  #forgetPastLimit(): void {
    const { edge } = this.#kept;
    if (!edge) return;
    for (let last = this.#rows.last(); last && this.#rows.compare(last[0], edge) > 0; last = this.#rows.last()) this.#rows.delete(last[0]);
  }
}

export const topN: OperatorKind<Sort> = {
  name: 'TopN',
  layout: 1,
  partitioning: () => 'single',
  blocks: () => false,
  accepts: (node, mode): node is Sort => node.kind === 'sort' && mode === 'continuous',
  create: (node, context) => new TopN(node, context),
};
