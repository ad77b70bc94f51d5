import type { DataType } from '../types/type.ts';
import type { Integer } from '../types/value.ts';
import type { Plan, PlanMode } from './plan.ts';
import type { RelationDefinition, StreamDefinition, TableDefinition } from './relation.ts';

export interface ResultColumn {
  readonly name: string;
  readonly type: DataType;
}

export interface Query {
  /** As bound. Its columns are the result's, under the names that the client sees. */
  readonly logical: Plan;
  /** What runs. It has the same columns. */
  readonly plan: Plan;
  readonly mode: PlanMode;
}

export interface OrderKey {
  readonly column: number;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface LiveQuery extends Query {
  /** The indexes of a unique key's columns. */
  readonly key: readonly number[] | null;
  /** The ORDER BY, if the result has all its columns. */
  readonly order: readonly OrderKey[] | null;
}

/** The options of COPY, checked, with their defaults filled in. */
export interface CopyOptions {
  readonly format: 'text' | 'csv' | 'binary';
  readonly header: boolean | 'match';
  /** These three are one byte each. */
  readonly delimiter: string;
  readonly quote: string;
  readonly escape: string;
  readonly nullText: string;
  /** These three hold indexes into the columns that are copied. */
  readonly forceQuote: readonly number[];
  readonly forceNotNull: readonly number[];
  readonly forceNull: readonly number[];
}

export type WritableDefinition = TableDefinition | StreamDefinition;

/**
 * A change to rows. `query` yields whole stored rows, with defaults filled in and values cast:
 * the new row (insert), the old row (delete), or the old row and then the new (update).
 * An old row is as the scan gives it, with its row id if it has one; a new row never has a row id.
 */
export interface Write {
  readonly kind: 'insert' | 'update' | 'delete';
  readonly target: WritableDefinition;
  readonly query: Query;
  /** RETURNING: a projection over a scan of `target`, which is fed the rows written (or deleted) instead. */
  readonly returning?: Plan;
}

export type ExplainLayer = 'logical' | 'optimized' | 'job' | 'execution';

export interface TransactionModes {
  readonly readOnly?: boolean;
}

/** A bound statement: names are resolved, types checked, and parameters have become constants. */
export type Command =
  | { readonly kind: 'select'; readonly query: Query }
  | Write
  /** `after` is the text of AFTER. With `copy` it is the query of a COPY TO. */
  | { readonly kind: 'subscribe'; readonly query: LiveQuery; readonly after?: string; readonly copy?: CopyOptions }
  | { readonly kind: 'copyIn'; readonly target: WritableDefinition; readonly columns: readonly number[]; readonly options: CopyOptions }
  | { readonly kind: 'copyOut'; readonly query: Query; readonly options: CopyOptions }
  /** The definition's `id` is 0 until the catalog gives it one. It is absent if IF NOT EXISTS found the name taken. */
  | { readonly kind: 'create'; readonly relationKind: RelationDefinition['kind']; readonly definition?: RelationDefinition }
  /** Without the names that IF EXISTS skipped, and without dependents. */
  | { readonly kind: 'drop'; readonly relationKind: RelationDefinition['kind']; readonly relations: readonly RelationDefinition[]; readonly cascade: boolean }
  | { readonly kind: 'advanceWatermark'; readonly stream: StreamDefinition; readonly to: Integer }
  | { readonly kind: 'explain'; readonly layers: readonly ExplainLayer[]; readonly query: Query }
  | { readonly kind: 'begin'; readonly tag: 'BEGIN' | 'START TRANSACTION'; readonly modes: TransactionModes }
  | { readonly kind: 'commit' | 'rollback' | 'checkpoint' }
  /** `name` is in lower case; an absent `value` means the default. */
  | { readonly kind: 'set'; readonly name: string; readonly value?: string; readonly local: boolean }
  /** An absent `name` means RESET ALL. */
  | { readonly kind: 'reset'; readonly name?: string }
  /** A setting, or `all`. */
  | { readonly kind: 'show'; readonly name: string }
  /** SHOW STREAMS, TABLES, [MATERIALIZED] VIEWS or SINKS. */
  | { readonly kind: 'showRelations'; readonly relationKind: RelationDefinition['kind'] }
  | { readonly kind: 'showCreate'; readonly relation: RelationDefinition };
