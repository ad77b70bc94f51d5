import type { OrderKey } from '../../../sql/plan/command.ts';
import type { Expression } from '../../../sql/plan/expression.ts';
import { operandsOf } from '../../../sql/plan/expressions.ts';
import type { Frame, FrameBound } from '../../../sql/plan/plan.ts';
import { addIntegers } from '../../../sql/types/integer.ts';
import { Decimal, Interval, type Value } from '../../../sql/types/value.ts';
import { compareBy } from '../row-order.ts';
import { isTime } from '../windows/horizon.ts';
import type { Place } from './evaluator.ts';
import type { Partition } from './partition.ts';

/** For each row, a place between two rows: the number of the later one. */
export type Edge = (index: number) => number;

/** An edge of a frame. No later row's edge comes before a row's `earliest`, and no earlier row's after its `latest`. */
export interface FrameEdge {
  readonly at: Edge;
  readonly earliest: Edge;
  readonly latest: Edge;
}

const HOUR = 3_600_000_000;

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

/** How far a limit can fall as its key rises: adding months clamps the day, and adding days skips a change of clocks. */
function slackOf(limit: Expression): number {
  if (limit.kind === 'constant' && limit.value instanceof Interval) {
    return limit.value.months ? 27 * HOUR : limit.value.days ? 3 * HOUR : 0;
  }
  return Math.max(0, ...(limit.kind === 'tryCast' ? [limit.cast] : operandsOf(limit)).map((operand) => slackOf(operand)));
}

const isNotANumber = (value: Value): boolean => Number.isNaN(value instanceof Decimal ? value.unscaled : value);
const moved = (time: Value, by: number): Value => (isTime(time) ? addIntegers(time, by) : time);
const steady = (at: Edge): FrameEdge => ({ at, earliest: at, latest: at });

/** Infinity less infinity is NaN, and then PostgreSQL takes every number, but no NaN, to be in range. */
function limitFor(value: Value, ownKey: Value, limit: Value): Value {
  if (!isNotANumber(limit) || isNotANumber(ownKey)) return limit;
  return value === null || isNotANumber(value) ? ownKey : value;
}

/** `past` is 0 for the start of a frame and 1 for its end. */
export function edgeOf(
  bound: FrameBound, past: 0 | 1, unit: Frame['unit'], key: OrderKey, place: Place,
): (partition: Partition) => FrameEdge {
  if (bound.kind === 'unbounded') return (partition) => steady(() => (past ? partition.end : partition.start));
  if (bound.kind !== 'value') {
    const offset = (bound.kind === 'offset' ? bound.count : 0) + past;
    return (partition) => steady(unit === 'rows' ? (index): number => partition.clamp(index + offset) : groupEdge(partition, offset));
  }
  const [keyColumn, limitColumn] = [place(bound.key), place(bound.limit)];
  const slack = bound.limit.type.name.startsWith('timestamp') ? slackOf(bound.limit) * (key.descending ? -1 : 1) : 0;
  const shifted = (partition: Partition, shift: number): Edge => walkingEdge(partition, (other, index) => {
    const row = partition.at(index);
    const value = partition.at(other)[keyColumn];
    const limit = row[limitColumn];
    const order = compareBy(key, value, shift === 0 ? limitFor(value, row[keyColumn], limit) : moved(limit, shift));
    return past ? order <= 0 : order < 0;
  });
  return (partition) => {
    const at = shifted(partition, 0);
    return slack === 0 ? steady(at) : { at, earliest: shifted(partition, -slack), latest: shifted(partition, slack) };
  };
}
