import type { DataType } from '../types/type.ts';
import type { ColumnId, Expression } from './expression.ts';
import type { RelationId } from './relation.ts';

export interface PlanColumn {
  readonly id: ColumnId;
  readonly name: string;
  readonly type: DataType;
}

/** Lengths are in microseconds, and are whole milliseconds. TUMBLE is a hop whose slide is its size. */
export type FixedWindows =
  | { readonly kind: 'hop'; readonly slide: number; readonly size: number; readonly offset: number }
  | { readonly kind: 'cumulate'; readonly step: number; readonly size: number; readonly offset: number };

export interface SessionWindows {
  readonly kind: 'session';
  readonly gap: number;
  readonly partitionBy: readonly ColumnId[];
}

/** How a node obeys its input's watermark. A node without one ignores watermarks: nothing is late and nothing waits. */
export interface Timing {
  /** Microseconds from a window's close to its expiry. */
  readonly allowedLateness: number;
  /** EMIT ON WINDOW CLOSE. */
  readonly onlyClosed: boolean;
}

export interface AggregateCall {
  /** `AggregateFunction.id`. */
  readonly fn: string;
  /** Absent for `count(*)`. */
  readonly arg?: Expression;
  readonly distinct: boolean;
  /** `arg` is not evaluated for a row that this rejects. */
  readonly filter?: Expression;
}

export interface SortKey {
  readonly column: ColumnId;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

interface Node {
  /** The output, in order. No id appears twice. */
  readonly columns: readonly PlanColumn[];
}

/** A relation's own rows, or those of `LATE_ROWS` or `VIEW_ERRORS`. */
export type RelationPart = 'rows' | 'late' | 'errors';

/**
 * Always yields every column, in the relation's order; columns are decoded only when read, so none is pruned here.
 * A table without a primary key has its row id as one more column, after the others.
 */
export interface Scan extends Node {
  readonly kind: 'scan';
  readonly relation: RelationId;
  readonly name: string;
  readonly part: RelationPart;
  /** Bounded plans only: just the table's row with this primary key, given as constants. */
  readonly lookup?: readonly Expression[];
}

export interface Values extends Node {
  readonly kind: 'values';
  readonly rows: readonly (readonly Expression[])[];
}

export interface Filter extends Node {
  readonly kind: 'filter';
  readonly input: Plan;
  readonly predicate: Expression;
}

export interface Project extends Node {
  readonly kind: 'project';
  readonly input: Plan;
  /** One for each of `columns`. A column that is only passed on may keep its id. */
  readonly expressions: readonly Expression[];
}

/**
 * Labels each row with each of its windows. Columns: the input's, then window_start, window_end and window_time.
 *
 * With `timing`, expired windows are left out and a row left with none is late. Fixed windows have it only below
 * an aggregate by window; they label at once all the same. Sessions hold rows back if `onlyClosed`.
 */
export interface Window extends Node {
  readonly kind: 'window';
  readonly input: Plan;
  readonly windows: FixedWindows | SessionWindows;
  readonly time: ColumnId;
  readonly timing?: Timing;
  /** Its late rows, in the input's columns, are the view's `LATE_ROWS`. One node of a plan at most. */
  readonly reportsLate?: boolean;
}

/** Columns: one for each key, then one for each call. With no keys there is one row, even for no input. */
export interface Aggregate extends Node {
  readonly kind: 'aggregate';
  readonly input: Plan;
  readonly keys: readonly Expression[];
  readonly calls: readonly AggregateCall[];
  /** Set if rows come labelled with a window that ends at `keys[key]` + `toEnd` microseconds. Needs an append-only input. */
  readonly window?: { readonly key: number; readonly toEnd: number; readonly timing: Timing };
  readonly reportsLate?: boolean;
}

/**
 * `Window` and `Aggregate` in one, so that no row is copied for each of its windows.
 * Columns: one for each key; window_start, window_end and window_time; one for each call.
 *
 * Sessions need an append-only input, and their `keys` are exactly the columns of `partitionBy`.
 */
export interface WindowAggregate extends Node {
  readonly kind: 'windowAggregate';
  readonly input: Plan;
  readonly windows: FixedWindows | SessionWindows;
  readonly time: ColumnId;
  readonly keys: readonly Expression[];
  readonly calls: readonly AggregateCall[];
  readonly timing?: Timing;
  readonly reportsLate?: boolean;
}

/**
 * ORDER BY, LIMIT and OFFSET. Where rows are cut off, ties go by the values of the whole row.
 * A continuous plan has no order to keep, so it has this node only with a limit or an offset.
 */
export interface Sort extends Node {
  readonly kind: 'sort';
  readonly input: Plan;
  readonly keys: readonly SortKey[];
  readonly offset: number;
  readonly limit?: number;
}

/** A logical operator tree: immutable plain data, which the catalog stores as it is. */
export type Plan = Scan | Values | Filter | Project | Window | Aggregate | WindowAggregate | Sort;

/** A bounded plan reads its inputs as they are at one position; a continuous one follows their changes. */
export type PlanMode = 'bounded' | 'continuous';
