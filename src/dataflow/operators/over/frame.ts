import type { OrderKey } from '../../../sql/plan/command.ts';
import type { Frame, FrameBound } from '../../../sql/plan/plan.ts';
import { Decimal, type Value } from '../../../sql/types/value.ts';
import { compareBy } from '../row-order.ts';
import type { Evaluator, Place } from './evaluator.ts';
import type { Partition } from './partition.ts';

/** For each row, a place between two rows: the number of the later one. */
type Edge = (index: number) => number;

/** Finds the first row that `isBefore` rejects by walking from the last answer, so a pass over the rows is linear. */
function walkingEdge(partition: Partition, isBefore: (other: number, index: number) => boolean): Edge {
  let edge = 0;
  let asked = NaN;
  return (index) => {
    if (index === asked) return edge;
    asked = index;
    while (partition.has(edge) && isBefore(edge, index)) edge++;
    while (partition.has(edge - 1) && !isBefore(edge - 1, index)) edge--;
    return edge;
  };
}

/** Where the group of peers begins that is `groups` after the row's own. */
export function groupEdge(partition: Partition, groups: number): Edge {
  return walkingEdge(partition, (other, index) => partition.groupOf(other) < partition.groupOf(index) + groups);
}

const isNotANumber = (value: Value): boolean => Number.isNaN(value instanceof Decimal ? value.unscaled : value);

/** `past` is 0 for the start of a frame and 1 for its end. */
function edgeOf(bound: FrameBound, past: 0 | 1, unit: Frame['unit'], key: OrderKey, place: Place): (partition: Partition) => Edge {
  if (bound.kind === 'unbounded') return (partition) => () => (past ? partition.end : partition.start);
  if (bound.kind !== 'value') {
    const offset = (bound.kind === 'offset' ? bound.count : 0) + past;
    return (partition) => (unit === 'rows' ? (index): number => partition.clamp(index + offset) : groupEdge(partition, offset));
  }
  const [keyColumn, limitColumn] = [place(bound.key), place(bound.limit)];
  return (partition) => walkingEdge(partition, (other, index) => {
    const row = partition.at(index);
    const value = partition.at(other)[keyColumn];
    const limit = row[limitColumn];
    // Infinity less infinity: PostgreSQL takes every number to be in range.
    const isOpen = isNotANumber(limit) && !isNotANumber(row[keyColumn]) && value !== null && !isNotANumber(value);
    if (isOpen) return past === 1;
    const order = compareBy(key, value, limit);
    return past ? order <= 0 : order < 0;
  });
}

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
  readonly #start: Edge | undefined;
  readonly #end: Edge;
  readonly #holeStart: Edge;
  readonly #holeEnd: Edge;

  constructor(partition: Partition, exclude: Frame['exclude'], start: Edge | undefined, end: Edge, carried: number | undefined) {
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
    const start = this.#start ? this.#start(index) : -Infinity;
    const end = Math.max(start, this.#end(index));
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
      const nearest = Math.min(this.#end(index), hasHole ? this.#holeStart(index) : index);
      if (this.#start) return Math.min(nearest, this.#start(index));
      return this.carried === undefined ? -Infinity : nearest - 1;
    };
    const reachAhead = (index: number): number =>
      Math.max(this.#end(index), this.#start?.(index) ?? -Infinity, hasHole ? this.#holeEnd(index) : -Infinity);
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
