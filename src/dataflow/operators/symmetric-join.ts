import { isPairing } from '../../sql/plan/nodes.ts';
import type { Join } from '../../sql/plan/plan.ts';
import type { Row } from '../../sql/types/value.ts';
import { Batch } from '../batch/batch.ts';
import { BATCH_ROWS } from '../batch/batches-of.ts';
import { ChangeSet } from '../batch/change-set.ts';
import { placeOf } from '../batch/sequence.ts';
import type { ComputedColumns } from '../codegen/columns.ts';
import { isInLoop } from '../graph/feedback.ts';
import { JoinOutput } from './joins/join-output.ts';
import { compileKeys, isPreserved, LEFT, partitioningOf, readsRightRows, RIGHT } from './joins/join-shape.ts';
import { JoinSide, type Stretch } from './joins/join-side.ts';
import { COPIES, FIRST_RECORD, VALUES } from './joins/records.ts';
import { type Operator, type OperatorContext, type OperatorKind, type Receiver, reportFailures, type Work } from './operator.ts';
import { type Run, SequenceMerger } from './sequence-merger.ts';

/** A batch's rows, and the key of each: undefined if it failed, and null if it can match nothing. */
interface Keyed {
  readonly rows: readonly Row[];
  readonly keys: readonly (Row | null | undefined)[];
}

/**
 * Keeps a join of any type current.
 *
 * Invariant: after each row, the output so far sums to the join of the two inputs so far. Each change meets the other
 * side as it is at that moment, so it does not matter in which order a self-join or a diamond delivers them, and no
 * row is taken back before it was added.
 * Cost: a change visits the other side's rows with its key. With neither pairs to emit nor a condition, it does so only
 * if it is the key's first row or its last.
 */
class SymmetricJoin implements Operator {
  readonly inputs: readonly Receiver[];
  readonly #node: Join;
  readonly #context: OperatorContext;
  readonly #sides: readonly JoinSide[];
  readonly #keys: readonly ((batch: Batch) => ComputedColumns)[];
  readonly #output: JoinOutput;
  /** An inner join of append-only inputs. Its rows take the sequence of the later of the two, and the order of the earlier. */
  readonly #isOrdered: boolean;

  constructor(node: Join, context: OperatorContext) {
    const plans = [node.left, node.right];
    this.#node = node;
    this.#context = context;
    this.#isOrdered = node.type === 'inner' && context.inputFacts.every(({ appendOnly }) => appendOnly);
    const widths = [node.left.columns.length, readsRightRows(node) ? node.right.columns.length : 0];
    this.#sides = widths.map((width, side) => new JoinSide(context.state, side, width, this.#isOrdered));
    this.#keys = compileKeys(node, context.evaluation);
    this.#output = new JoinOutput(node, context);
    const receiverOf = (input: number): Receiver => ({
      push: (batch) => {
        // A recursion must hear of every derivation that is lost, even if another takes its place.
        const event = isInLoop(plans[input]) ? batch : netted(batch, isPreserved(node, 1 - input));
        context.defer(this.#join([{ input, event, start: 0, end: event.length }]));
      },
      advance: () => {},
    });
    this.inputs = this.#isOrdered ? new SequenceMerger(context, (runs) => this.#join(runs)).inputs : [LEFT, RIGHT].map(receiverOf);
  }

  *#join(runs: Iterable<Run>): Work {
    const node = this.#node;
    const output = this.#output;
    const [hasPairs, hasCondition] = [isPairing(node.type), node.condition !== undefined];
    const current: Keyed[] = [];
    let spent = 0;
    for (const { input: side, event: batch, start, end } of runs) {
      if (!(batch instanceof Batch)) continue;
      if (start === 0) current[side] = this.#keyedRows(side, batch);
      const { rows, keys } = current[side];
      const [own, other] = [this.#sides[side], this.#sides[1 - side]];
      const [keepsOwn, keepsOther] = [isPreserved(node, side), isPreserved(node, 1 - side)];
      for (let i = start; i < end; i++) {
        const [row, key, weight] = [rows[i], keys[i], batch.weight(i)];
        if (key === null && keepsOwn) output.emitAlone(side, row, false, weight);
        if (!key) continue;
        if (this.#isOrdered) {
          const [position, index] = placeOf(batch, i);
          output.emitter.setSequence(position, index);
        }
        const flipsKey = keepsOther && !hasCondition && own.countOf(key) === Math.max(0, -weight);
        const visits = hasPairs || hasCondition || flipsKey;
        let matches = visits || !keepsOwn ? 0 : other.countOf(key);
        for (let stretch = visits ? other.stretchOf(key) : undefined; stretch; ) {
          const { next, records } = stretch;
          matches += this.#meet(side, row, key, weight, stretch, flipsKey);
          if ((spent += records.length / other.stride) >= BATCH_ROWS) {
            yield spent;
            spent = 0;
          }
          stretch = next && other.stretchOf(key, next);
        }
        own.add(key, row, weight, keepsOwn && hasCondition ? matches : 0);
        if (keepsOwn) output.emitAlone(side, row, matches > 0, weight);
      }
    }
    output.emitter.flush();
  }

  /** Returns how many rows of the stretch match. With `flipsKey`, all of them gain their first match or lose their last. */
  #meet(side: number, row: Row, key: Row, weight: number, stretch: Stretch, flipsKey: boolean): number {
    const node = this.#node;
    const output = this.#output;
    const other = this.#sides[1 - side];
    const { records } = stretch;
    const hasPairs = isPairing(node.type);
    const countsMatches = node.condition !== undefined && isPreserved(node, 1 - side);
    let matches = 0;
    for (let at = FIRST_RECORD; at < records.length; at += other.stride) {
      const copies = records[at + COPIES] as number;
      if (node.condition && !output.isMatch(side, row, records, at + VALUES, weight * copies)) continue;
      matches += copies;
      if (countsMatches ? other.addMatches(key, stretch, at, weight) : flipsKey) {
        const flipped = records.slice(at + VALUES, at + other.stride);
        output.emitAlone(1 - side, flipped, weight < 0, -copies);
        output.emitAlone(1 - side, flipped, weight > 0, copies);
      }
      if (hasPairs) output.emitPair(side, row, records, at + VALUES, weight * copies);
    }
    return matches;
  }

  #keyedRows(side: number, batch: Batch): Keyed {
    const { keys: joinKeys, left, right } = this.#node;
    const { columns, failures } = this.#keys[side](batch);
    const rows = batch.rows();
    const keys = rows.map((_, i): Row | null | undefined => {
      const key = columns.map((column) => column[i]);
      return key.some((value, k) => value === null && !joinKeys[k].nullsMatch) ? null : key;
    });
    for (const { row } of failures) keys[row] = undefined;
    reportFailures(this.#context, failures, batch, (side === LEFT ? left : right).columns);
    return { rows, keys };
  }
}

/**
 * Drops what an update left as it was. With `addsFirst`, a key that only changes its row is never without one,
 * so its partners are not padded for a moment.
 */
function netted(batch: Batch, addsFirst: boolean): Batch {
  const weights = Array.from(batch.weights ?? []);
  if (!weights.some((weight) => weight < 0) || !weights.some((weight) => weight > 0)) return batch;
  const changes = new ChangeSet();
  changes.addBatch(batch);
  const net = addsFirst ? [...changes].toReversed() : [...changes];
  return Batch.fromRows(net.map(([row]) => row), batch.columns.length, net.map(([, weight]) => weight));
}

export const symmetricJoin: OperatorKind<Join> = {
  name: 'SymmetricJoin',
  layout: 1,
  partitioning: partitioningOf,
  readsFirst: (node) => (node.type === 'right' ? LEFT : RIGHT),
  blocks: () => false,
  accepts: (node, mode): node is Join => node.kind === 'join' && mode === 'continuous',
  create: (node, context) => new SymmetricJoin(node, context),
};
