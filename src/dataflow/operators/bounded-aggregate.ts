import type { Aggregate } from '../../sql/plan/plan.ts';
import type { OrderedMap } from '../../storage/state/ordered-map.ts';
import type { Batch } from '../batch/batch.ts';
import type { Locate } from './aggregation/accumulate.ts';
import { Aggregator } from './aggregation/aggregator.ts';
import type { Group } from './aggregation/group.ts';
import type { Partial } from './aggregation/partial.ts';
import { Staging } from './aggregation/staging.ts';
import { Emitter, type Result } from './emitter.ts';
import type { Operator, OperatorContext, OperatorKind, Receiver } from './operator.ts';

/** GROUP BY over an input that ends: each group is emitted once, at the end. Groups spill with the rest of the state. */
class BoundedAggregate implements Operator, Receiver {
  readonly inputs = [this];
  readonly #aggregator: Aggregator;
  readonly #groups: OrderedMap<Group>;
  readonly #emitter: Emitter;
  readonly #staging = new Staging<Partial>(() => this.#aggregator.newPartial());
  readonly #locate: Locate = (key) => this.#staging.find(key);

  constructor(node: Aggregate, context: OperatorContext) {
    this.#aggregator = new Aggregator(node, context);
    this.#groups = context.state.orderedMap(0);
    this.#emitter = new Emitter(context, node.columns);
    if (node.keys.length === 0) this.#staging.find([]);
  }

  push(batch: Batch): void {
    this.#aggregator.accumulate(batch, this.#locate);
    if (this.#staging.isFull) this.#fold();
  }

  advance(): void {}

  drain(): Iterable<void> {
    this.#fold();
    return this.#emitter.drain(this.#results());
  }

  *#results(): Iterable<Result> {
    for (const [key, group] of this.#groups.entries()) yield this.#aggregator.result(group, key, []);
  }

  #fold(): void {
    for (const { key, item: partial } of this.#staging.take()) {
      const stored = this.#groups.modify(key);
      const group = stored ?? this.#aggregator.newGroup(key);
      this.#aggregator.fold(group, partial);
      if (!stored) this.#groups.set(key, group);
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
