import type { OrderKey } from '../../../sql/plan/command.ts';
import type { Frame } from '../../../sql/plan/plan.ts';
import { type Edge, edgeOf, type FrameEdge, groupEdge } from './edges.ts';
import type { Evaluator, Place } from './evaluator.ts';
import type { Partition } from './partition.ts';

/**
 * A row's frame, as EXCLUDE leaves it: the rows from `start` to `headEnd`, then the current row if `keepsOwn`, then those
 * from `tailStart` to `end`. Without EXCLUDE only the head has rows.
 */
export class FrameCursor {
  /** −Infinity if the frame begins with the partition, so that nobody has to find that row. */
  start = 0;
  headEnd = 0;
  keepsOwn = false;
  tailStart = 0;
  end = 0;
  /** The call whose carries sum up the start of the partition, if that saves reading it. */
  readonly carried: number | undefined;
  readonly #exclude: Frame['exclude'];
  readonly #start: FrameEdge | undefined;
  readonly #end: FrameEdge;
  readonly #holeStart: Edge;
  readonly #holeEnd: Edge;

  constructor(partition: Partition, exclude: Frame['exclude'], start: FrameEdge | undefined, end: FrameEdge, carried?: number) {
    this.carried = carried;
    this.#exclude = exclude;
    this.#start = start;
    this.#end = end;
    const isPeers = exclude === 'group' || exclude === 'ties';
    this.#holeStart = isPeers ? groupEdge(partition, 0) : (index): number => index;
    this.#holeEnd = isPeers ? groupEdge(partition, 1) : (index): number => index + 1;
  }

  /** False if the frame has the same rows as before. */
  moveTo(index: number): boolean {
    const start = this.#start?.at(index) ?? -Infinity;
    const end = Math.max(start, this.#end.at(index));
    const hasHole = this.#exclude !== 'none';
    const hasMoved = hasHole || start !== this.start || end !== this.end;
    this.start = start;
    this.end = end;
    this.headEnd = hasHole ? Math.max(start, Math.min(end, this.#holeStart(index))) : end;
    this.tailStart = hasHole ? Math.max(start, Math.min(end, this.#holeEnd(index))) : end;
    this.keepsOwn = this.#exclude === 'ties' && start <= index && index < end;
    return hasMoved;
  }

  get reach(): Pick<Evaluator, 'reachBack' | 'reachAhead'> {
    const hasHole = this.#exclude !== 'none';
    const reachBack = (index: number): number => {
      const nearest = Math.min(this.#end.earliest(index), hasHole ? this.#holeStart(index) : index);
      if (this.#start) return Math.min(nearest, this.#start.earliest(index));
      return this.carried === undefined ? -Infinity : nearest - 1;
    };
    const reachAhead = (index: number): number =>
      Math.max(this.#end.latest(index), this.#start?.latest(index) ?? -Infinity, hasHole ? this.#holeEnd(index) : -Infinity);
    return { reachBack, reachAhead };
  }
}

/** Makes the cursor of a frame. `call` is given if its function can go on from a carry. */
export type Framer = (frame: Frame, call?: number) => (partition: Partition) => FrameCursor;

export function framerOf(keys: readonly OrderKey[], place: Place): Framer {
  return ({ unit, start, end, exclude }, call) => {
    const startOf = start.kind === 'unbounded' ? undefined : edgeOf(start, 0, unit, keys[0], place);
    const endOf = edgeOf(end, 1, unit, keys[0], place);
    const runsToEnd = end.kind === 'unbounded' || (unit !== 'rows' && keys.length === 0);
    const carried = startOf || runsToEnd ? undefined : call;
    return (partition) => new FrameCursor(partition, exclude, startOf?.(partition), endOf(partition), carried);
  };
}
