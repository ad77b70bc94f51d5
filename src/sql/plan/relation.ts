import type { DataType } from '../types/type.ts';
import type { Value } from '../types/value.ts';
import type { Expression } from './expression.ts';
import type { Plan } from './plan.ts';

/** Never used twice in one data directory. */
export type RelationId = number;

export interface ColumnDefinition {
  readonly name: string;
  readonly type: DataType;
  readonly notNull?: boolean;
  readonly default?: Expression;
}

export interface CheckConstraint {
  readonly name: string;
  /** Its column ids are indexes into the row. */
  readonly condition: Expression;
}

/** What is known of a changing set of rows. Columns are named by their index. */
export interface RowFacts {
  /** No row is ever taken back. */
  readonly appendOnly: boolean;
  /** Sets of columns in which no two rows agree. An empty set means one row at most. */
  readonly uniqueKeys: readonly (readonly number[])[];
  /** Columns that the watermark speaks of. */
  readonly eventTime: readonly number[];
  /** Columns that fix the end of the row's window, which is the column's value + `toEnd` microseconds. */
  readonly windowBounds: readonly { readonly column: number; readonly toEnd: number }[];
}

interface Common {
  readonly id: RelationId;
  readonly name: string;
  readonly columns: readonly ColumnDefinition[];
  /** The statement that made it. */
  readonly sql: string;
}

export interface TableDefinition extends Common {
  readonly kind: 'table';
  readonly primaryKey?: { readonly name: string; readonly columns: readonly number[] };
  readonly checks: readonly CheckConstraint[];
}

export interface StreamDefinition extends Common {
  readonly kind: 'stream';
  /** `delay` is in microseconds. */
  readonly watermark?: { readonly column: number; readonly delay: number };
  readonly checks: readonly CheckConstraint[];
}

interface Continuous extends Common {
  /** Optimized once, when it was made: the stored state belongs to this plan and no other. */
  readonly plan: Plan;
  readonly facts: RowFacts;
  readonly timeZone: string;
  readonly lateColumns: readonly ColumnDefinition[];
}

export interface ViewDefinition extends Continuous {
  readonly kind: 'view';
}

export interface SinkDefinition extends Continuous {
  readonly kind: 'sink';
  readonly connector: 'blackhole';
}

export type RelationDefinition = TableDefinition | StreamDefinition | ViewDefinition | SinkDefinition;

/** Estimates, as of some recent moment. */
export interface Statistics {
  readonly rows: number;
  /** For each column, hidden ones too. */
  readonly columns: readonly {
    readonly distinct: number;
    readonly nullShare: number;
    /** Some of its values that are not NULL, drawn evenly, in order. */
    readonly sample: readonly Value[];
  }[];
}

/** All kinds of relation share one namespace. */
export interface CatalogReader {
  named(name: string): RelationDefinition | undefined;
  get(id: RelationId): RelationDefinition | undefined;
}

/** Of `VIEW_ERRORS`. `input` is the failing row, as a JSON object. */
export const ERROR_COLUMNS: readonly ColumnDefinition[] = [
  { name: 'code', type: { name: 'text' } },
  { name: 'message', type: { name: 'text' } },
  { name: 'input', type: { name: 'text' } },
];
