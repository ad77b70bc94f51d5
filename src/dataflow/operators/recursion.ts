import { SqlError, SqlState } from '../../sql/errors.ts';
import type { Recursive } from '../../sql/plan/plan.ts';
import { compareRows, compareRowsExactly } from '../../sql/types/compare.ts';
import type { Row } from '../../sql/types/value.ts';
import type { OrderedMap } from '../../storage/state/ordered-map.ts';
import { heapBytes } from '../../storage/state/stored.ts';
import { Batch } from '../batch/batch.ts';
import { BatchQueue, type StoredBatch } from '../batch/batch-queue.ts';
import { RowQueue } from '../batch/row-queue.ts';
import { Emitter } from './emitter.ts';
import type { Operator, OperatorContext, OperatorKind, Receiver, Work } from './operator.ts';

/** What one step may take. Writers wait for it, so a recursion that would never end has to fail. */
const MOST_ROUNDS = 100_000;
const MOST_ROWS = 5_000_000;
const MOST_BYTES = 1 << 30;

/**
 * For one row: its copies from the base and from the step; the copies that the step has been given, and that the output
 * has; and the derivations that it has lost and that have yet to be passed on.
 */
type Tally = [base: number, derived: number, fed: number, shown: number, lost: number];
const [BASE, DERIVED, FED, SHOWN, LOST] = [0, 1, 2, 3, 4] as const;

/**
 * Keeps WITH RECURSIVE current, by deleting and deriving again. Counting alone would let the rows of a cycle support
 * each other for ever.
 *
 * Once a step's changes have reached it, it goes round the loop in three phases:
 * 1. Each lost derivation is taken out of the feedback, whatever others the row has, and so on with those that this
 *    loses. Under UNION, a row of the base stays. What is still fed after that has a derivation that does not rest on itself.
 * 2. Each row with more derivations than it has fed is fed, until there is none: the least fixed point.
 * 3. The rows that the first phase took and the second did not bring back are taken out of the output.
 *
 * Cost: the rows derived, however indirectly, from those that came or went.
 */
class Recursion implements Operator {
  readonly inputs: readonly Receiver[];
  readonly #node: Recursive;
  readonly #context: OperatorContext;
  readonly #tallies: OrderedMap<Tally>;
  readonly #emitter: Emitter;
  /** The rows that each phase has yet to look at. They are empty between steps. */
  readonly #losing: RowQueue;
  readonly #gaining: RowQueue;
  readonly #shaken: RowQueue;
  /** What the second phase has taken in this step, and the rows left in its round. */
  #spent = { rounds: 0, rows: 0, bytes: 0, leftInRound: 0 };

  constructor(node: Recursive, context: OperatorContext) {
    this.#node = node;
    this.#context = context;
    this.#tallies = context.state.orderedMap(0, node.distinct ? compareRows : compareRowsExactly);
    this.#emitter = new Emitter(context, node.columns);
    const overflow = context.state.map<StoredBatch>(1);
    [this.#losing, this.#gaining, this.#shaken] = [0, 1, 2].map((id) => new RowQueue(new BatchQueue(overflow, id)));
    this.inputs = [BASE, DERIVED].map((origin) => ({ push: (batch) => this.#count(batch, origin), advance: () => {} }));
  }

  finishStep(): void {
    this.#spent = { rounds: 0, rows: 0, bytes: 0, leftInRound: 0 };
    this.#goOn();
  }

  #goOn(): void {
    if (this.#losing.length + this.#gaining.length + this.#shaken.length === 0) this.#emitter.flush();
    else this.#context.defer(this.#slice());
  }

  /** What it feeds back returns as input once the slice is over, and the next begins when all of that has. */
  *#slice(): Work {
    const queue = [this.#losing, this.#gaining].find(({ length }) => length > 0) ?? this.#shaken;
    if (queue === this.#gaining) this.#countRound();
    const [rows, weights]: [Row[], number[]] = [[], []];
    const taken = queue.shift();
    if (queue === this.#gaining) this.#spent.leftInRound -= taken.length;
    for (const probe of taken) {
      // Under UNION a row keeps the spelling that it came with first.
      const row = this.#tallies.first({ probe, inclusive: true })?.[0];
      if (!row || this.#tallies.compare(probe, row) !== 0) continue;
      const tally = this.#tallies.modify(row) as Tally;
      let weight = 0;
      if (queue === this.#losing) weight = this.#lose(row, tally);
      else if (queue === this.#gaining) weight = this.#gain(row, tally);
      else this.#sweep(row, tally);
      if (weight === 0) continue;
      rows.push(row);
      weights.push(weight);
    }
    if (rows.length > 0) this.#context.feedback.push(Batch.fromRows(rows, this.#node.columns.length, weights));
    this.#context.whenSettled(() => this.#goOn());
    yield taken.length;
  }

  #count(batch: Batch, origin: typeof BASE | typeof DERIVED): void {
    for (const [i, row] of batch.rows().entries()) {
      const weight = batch.weight(i);
      let tally = this.#tallies.modify(row);
      if (!tally) this.#tallies.set(row, (tally = [0, 0, 0, 0, 0]));
      const wasShort = this.#copiesOf(tally) > tally[FED];
      tally[origin] += weight;
      if (weight < 0) {
        if (tally[LOST] === 0) this.#losing.push(row);
        tally[LOST] -= weight;
      } else if (!wasShort && this.#copiesOf(tally) > tally[FED]) {
        this.#gaining.push(row);
      }
    }
  }

  /** Returns the copies to feed back, as `#gain` does. */
  #lose(row: Row, tally: Tally): number {
    const doubtful = this.#node.distinct && tally[BASE] > 0 ? 0 : Math.min(tally[LOST], tally[FED]);
    tally[LOST] = 0;
    tally[FED] -= doubtful;
    if (this.#copiesOf(tally) > tally[FED]) this.#gaining.push(row);
    this.#shaken.push(row);
    return -doubtful;
  }

  #gain(row: Row, tally: Tally): number {
    const gained = this.#copiesOf(tally) - tally[FED];
    tally[FED] += gained;
    if (tally[FED] <= tally[SHOWN]) return gained;
    if (tally[DERIVED] > 0) this.#countRows(row, tally[FED] - tally[SHOWN]);
    this.#show(row, tally);
    return gained;
  }

  #sweep(row: Row, tally: Tally): void {
    if (tally[FED] < tally[SHOWN]) this.#show(row, tally);
    if (tally[FED] === 0) this.#tallies.delete(row);
  }

  #show(row: Row, tally: Tally): void {
    const weight = tally[FED] - tally[SHOWN];
    tally[SHOWN] = tally[FED];
    this.#emitter.emit(row, weight);
  }

  #copiesOf(tally: Tally): number {
    const derivations = tally[BASE] + tally[DERIVED];
    return this.#node.distinct ? Math.min(1, derivations) : derivations;
  }

  #countRound(): void {
    const spent = this.#spent;
    if (spent.leftInRound <= 0) [spent.rounds, spent.leftInRound] = [spent.rounds + 1, this.#gaining.length];
    if (spent.rounds > MOST_ROUNDS) throw runaway(`${MOST_ROUNDS} rounds`);
  }

  #countRows(row: Row, copies: number): void {
    if ((this.#spent.rows += copies) > MOST_ROWS) throw runaway(`${MOST_ROWS} rows`);
    if ((this.#spent.bytes += heapBytes(row)) > MOST_BYTES) throw runaway(`${MOST_BYTES >> 20} MB of rows`);
  }
}

function runaway(limit: string): SqlError {
  return new SqlError(SqlState.ProgramLimitExceeded, `recursive query did not end within ${limit}`, {
    hint: 'If the data has cycles, use UNION rather than UNION ALL, or bound the depth.',
  });
}

export const recursion: OperatorKind<Recursive> = {
  name: 'Recursion',
  layout: 1,
  partitioning: () => 'hash',
  blocks: () => false,
  accepts: (node, mode): node is Recursive => node.kind === 'recursive' && mode === 'continuous',
  create: (node, context) => new Recursion(node, context),
};
