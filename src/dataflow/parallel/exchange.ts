import type { Batch } from '../batch/batch.ts';
import type { VertexGauge } from '../gauge.ts';
import { type JobGraph, type JobVertex, vertexAt } from '../graph/job-graph.ts';
import type { Operator, Receiver, StateSize } from '../operators/operator.ts';
import type { Task } from '../task.ts';
import { type JobOptions, SUBTASKS_SLOT } from '../wiring.ts';
import { Dealer } from './dealer.ts';
import type { Region } from './regions.ts';
import type { Delivery, Figures } from './subjob.ts';
import { LEAST_MOVING_ROWS, type Subtask } from './subtask.ts';
import type { Workers } from './workers.ts';

/** If one batch of a source turns into more rows than this, they go on a part at a time. */
const MOST_ROUND_ROWS = 1 << 18;
/** Each may keep a few megabytes alive. */
const MOST_HELD_ROUNDS = 64;

/** The vertices whose rows enter a region, one for each of its entrances. */
export const feedersOf = ({ entrances }: Region, graph: JobGraph): JobVertex[] => entrances.map(({ reader, port }) => vertexAt(graph, reader).inputs[port].from);

function summedGauge(vertex: JobVertex, member: number, subtasks: () => readonly Subtask[]): VertexGauge {
  const sum = (figure: keyof Figures): number => subtasks().reduce((total, subtask) => total + subtask.figures()[member][figure], 0);
  return {
    vertex,
    watermark: -Infinity,
    get changes(): number {
      return sum('changes');
    },
    get rows(): number {
      return sum('rows');
    },
    get workers(): number[] {
      return subtasks().length > 0 ? subtasks().map(({ worker }) => worker) : [0];
    },
    measure: (): StateSize => ({ entries: sum('entries'), bytes: sum('bytes') }),
  };
}

/**
 * Stands in for a region in its job, and gathers the rounds that its subtasks take. Watermarks end here, as they would at the region's first operator.
 *
 * Subtasks that share a thread are slower than one, and state cannot be split later. So the first step that brings rows
 * decides for good: the region is split if that step is long enough to move its subtasks, and otherwise stays whole.
 * A join is always split, since its first rows are often a small table's, and say nothing of its other side.
 */
export class Exchange implements Operator {
  /** One for each entrance. */
  readonly inputs: readonly Receiver[];
  /** One for each member. */
  readonly gauges: readonly VertexGauge[];
  readonly #task: Task;
  readonly #plannedSubtasks: number;
  readonly #leastSplittingRows: number;
  readonly #storeCount: (subtasks: number) => void;
  readonly #dealerFor: (subtasks: number) => Dealer;
  /** Absent until that is decided. Until then, rounds are held. */
  #dealer: Dealer | undefined;
  readonly #held: Delivery[][] = [];
  #heldRows = 0;
  #round: Delivery[] = [];
  #roundRows = 0;

  /** `options.sink` takes the region's output. Its subtasks have the parts of the job's state from `firstPart` on. */
  constructor(region: Region, graph: JobGraph, options: JobOptions, task: Task, workers: Workers, firstPart: number) {
    const counts = options.space.map<number>(SUBTASKS_SLOT);
    const count = counts.get([firstPart]);
    this.#task = task;
    this.#plannedSubtasks = region.subtasks;
    this.#leastSplittingRows = workers.isEager || region.entrances.length > 1 ? 0 : LEAST_MOVING_ROWS * region.subtasks;
    this.#storeCount = (subtasks) => counts.set([firstPart], subtasks);
    this.#dealerFor = (subtasks) => new Dealer({ ...region, subtasks }, graph, options, workers, firstPart);
    this.#dealer = count === undefined ? undefined : this.#dealerFor(count);
    this.gauges = region.members.map((member, i) => summedGauge(vertexAt(graph, member), i, () => this.#dealer?.subtasks ?? []));
    this.inputs = region.entrances.map((_, entrance) => ({ push: (batch) => this.#push(entrance, batch), advance: () => {} }));
  }

  finishStep(): void {
    this.#task.defer(this.#finishStep());
  }

  close(): void {
    this.#dealer?.close();
  }

  #push(entrance: number, batch: Batch): void {
    if (batch.length === 0) return;
    this.#round.push({ entrance, batch });
    this.#roundRows += batch.length;
    // A join orders the rows that one batch of a source brings to its two sides, so it must get them together.
    if (this.inputs.length === 1 || this.#roundRows > MOST_ROUND_ROWS) this.#task.defer(this.#endRound());
    else this.#task.whenSettled(() => this.#task.defer(this.#endRound()));
  }

  *#endRound(): Iterable<number> {
    const [round, rows] = [this.#round, this.#roundRows];
    if (rows === 0) return;
    [this.#round, this.#roundRows] = [[], 0];
    if (this.#dealer) {
      yield* this.#dealer.take(round);
      return;
    }
    this.#held.push(round);
    this.#heldRows += rows;
    if (this.#heldRows >= this.#leastSplittingRows || this.#held.length >= MOST_HELD_ROUNDS) yield* this.#decide(this.#plannedSubtasks);
  }

  *#decide(subtasks: number): Iterable<number> {
    this.#storeCount(subtasks);
    const dealer = (this.#dealer = this.#dealerFor(subtasks));
    for (const round of this.#held.splice(0)) yield* dealer.take(round);
  }

  *#finishStep(): Iterable<number> {
    yield* this.#endRound();
    if (this.#held.length > 0) yield* this.#decide(1);
    if (this.#dealer) yield* this.#dealer.finishStep();
  }
}
