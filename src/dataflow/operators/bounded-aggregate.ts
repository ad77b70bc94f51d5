import { getHeapStatistics } from 'node:v8';
import type { Aggregate } from '../../sql/plan/plan.ts';
import type { OrderedMap } from '../../storage/state/ordered-map.ts';
import { heapBytes } from '../../storage/state/stored.ts';
import type { Batch } from '../batch/batch.ts';
import { BATCH_ROWS } from '../batch/batches-of.ts';
import type { Locate } from './aggregation/accumulate.ts';
import { Aggregator } from './aggregation/aggregator.ts';
import type { Group } from './aggregation/group.ts';
import type { Partial } from './aggregation/partial.ts';
import { Staging } from './aggregation/staging.ts';
import { Emitter, type Result } from './emitter.ts';
import type { Operator, OperatorContext, OperatorKind, Receiver, StateSize, Work } from './operator.ts';

const MOST_STAGED_BYTES = Math.min(256 << 20, getHeapStatistics().heap_size_limit / 8);
const PARTIAL_BYTES = 120;

/**
 * GROUP BY over an input that ends: each group is emitted once, at the end, straight from staging if they all fit there.
 * Otherwise they are folded into state, which spills.
 */
class BoundedAggregate implements Operator, Receiver {
  readonly inputs = [this];
  readonly #context: OperatorContext;
  readonly #aggregator: Aggregator;
  readonly #groups: OrderedMap<Group>;
  readonly #emitter: Emitter;
  readonly #isGlobal: boolean;
  readonly #staging = new Staging<Partial>((key) => {
    const partial = this.#aggregator.newPartial();
    this.#aggregator.footprint.bytes += PARTIAL_BYTES + heapBytes(key) + heapBytes(partial.group);
    return partial;
  });
  readonly #locate: Locate = (key) => this.#staging.find(key);

  constructor(node: Aggregate, context: OperatorContext) {
    this.#context = context;
    this.#aggregator = new Aggregator(node, context);
    this.#groups = context.state.orderedMap(0);
    this.#emitter = new Emitter(context, node.columns);
    this.#isGlobal = node.keys.length === 0;
    if (this.#isGlobal) this.#staging.find([]);
  }

  push(batch: Batch): void {
    const only = this.#isGlobal ? this.#staging.find([]) : undefined;
    this.#aggregator.accumulate(batch, only ? (): Partial => only : this.#locate);
    if (this.#aggregator.footprint.bytes > MOST_STAGED_BYTES) this.#context.defer(this.#fold());
  }

  advance(): void {}

  held(): StateSize {
    return { entries: this.#staging.size, bytes: this.#aggregator.footprint.bytes };
  }

  *drain(): Work {
    if (this.#groups.size > 0) {
      yield* this.#fold();
      yield* this.#emitter.drain(this.#results());
      return;
    }
    let done = 0;
    for (const { key, item: partial } of this.#staging.takeInOrder()) {
      this.#emitter.emit(yield* this.#aggregator.resultOfPartial(partial, key), 1);
      if (++done % BATCH_ROWS === 0) yield;
    }
    this.#emitter.flush();
  }

  *#results(): Iterable<Result> {
    for (const [key, group] of this.#groups.entries()) yield this.#aggregator.result(group, key, []);
  }

  *#fold(): Work {
    let done = 0;
    this.#aggregator.footprint.bytes = 0;
    for (const { key, item: partial } of this.#staging.take()) {
      let group = this.#groups.modify(key);
      if (!group) this.#groups.set(key, (group = this.#aggregator.newGroup(key)));
      this.#aggregator.combine(group, partial.group);
      for (const [call, bag] of partial.bags?.entries() ?? []) {
        for (const [values, weight] of bag ?? []) {
          this.#aggregator.addToBag(group, call, values, weight);
          if (++done % BATCH_ROWS !== 0) continue;
          yield;
          group = this.#groups.modify(key) as Group;
        }
      }
      if (++done % BATCH_ROWS === 0) yield;
    }
  }
}

export const boundedAggregate: OperatorKind<Aggregate> = {
  name: 'BoundedAggregate',
  layout: 1,
  partitioning: (node) => (node.keys.length > 0 ? 'hash' : 'single'),
  blocks: () => true,
  accepts: (node, mode): node is Aggregate => node.kind === 'aggregate' && mode === 'bounded',
  create: (node, context) => new BoundedAggregate(node, context),
};
