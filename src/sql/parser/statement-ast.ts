/** Statements as written. Their queries and expressions are in ast.ts. */
import type { TransactionModes } from '../plan/command.ts';
import type { RelationDefinition } from '../plan/relation.ts';
import type { CommonTable, Expr, Name, Position, QualifiedName, QueryExpr, SelectItem, TypeReference } from './ast.ts';

/** An entry of WITH (…), or an option of COPY or EXPLAIN. Numbers and booleans are given as text. */
export interface Option extends Name {
  readonly value?: string | readonly string[] | { readonly all: true };
}

export type Constraint = { readonly name?: string; readonly position: Position } & (
  | { readonly kind: 'null' | 'notNull' }
  | { readonly kind: 'default' | 'check'; readonly value: Expr }
  | { readonly kind: 'primaryKey'; readonly columns: readonly string[] }
);

export interface ColumnDeclaration extends Name {
  readonly type: TypeReference;
  readonly constraints: readonly Constraint[];
}

export interface WatermarkClause {
  readonly column: Name;
  readonly value: Expr;
  readonly position: Position;
}

export interface WriteClauses {
  readonly with: readonly CommonTable[];
  readonly target: QualifiedName;
  readonly alias?: string;
  readonly returning?: readonly SelectItem[];
}

export interface Assignment {
  readonly column: Name;
  readonly value: Expr;
}

export type QueryStatement =
  | { readonly kind: 'select'; readonly query: QueryExpr }
  | { readonly kind: 'subscribe'; readonly query: QueryExpr; readonly after?: Expr };

interface Creation {
  readonly name: QualifiedName;
  readonly ifNotExists: boolean;
  readonly options: readonly Option[];
}

export type RelationKind = RelationDefinition['kind'];

export type StatementBody =
  | QueryStatement
  /** No `source` means DEFAULT VALUES. */
  | ({ readonly kind: 'insert'; readonly columns?: readonly Name[]; readonly source?: QueryExpr } & WriteClauses)
  | ({ readonly kind: 'update'; readonly assignments: readonly Assignment[]; readonly where?: Expr } & WriteClauses)
  | ({ readonly kind: 'delete'; readonly where?: Expr } & WriteClauses)
  | {
      readonly kind: 'copyRelation';
      readonly direction: 'in' | 'out';
      readonly relation: QualifiedName;
      readonly columns?: readonly Name[];
      readonly options: readonly Option[];
    }
  | { readonly kind: 'copyQuery'; readonly source: QueryStatement; readonly options: readonly Option[] }
  | ({
      readonly kind: 'createTable';
      readonly relationKind: 'table' | 'stream';
      readonly columns: readonly ColumnDeclaration[];
      readonly constraints: readonly Constraint[];
      readonly watermark?: WatermarkClause;
    } & Creation)
  | ({
      readonly kind: 'createView';
      readonly relationKind: 'view' | 'sink';
      readonly columns: readonly string[];
      readonly query: QueryExpr;
    } & Creation)
  | {
      readonly kind: 'drop';
      /** DROP VIEW names a kind that no relation has. */
      readonly relationKind: RelationKind | 'plainView';
      readonly names: readonly QualifiedName[];
      readonly ifExists: boolean;
      readonly cascade: boolean;
    }
  | { readonly kind: 'advanceWatermark'; readonly stream: QualifiedName; readonly to: Expr }
  | { readonly kind: 'explain'; readonly options: readonly Option[]; readonly statement: Statement }
  | { readonly kind: 'begin'; readonly tag: 'BEGIN' | 'START TRANSACTION'; readonly modes: TransactionModes }
  | { readonly kind: 'commit' | 'rollback' | 'checkpoint' }
  | { readonly kind: 'set'; readonly name: string; readonly value?: string; readonly local: boolean }
  | { readonly kind: 'reset'; readonly name?: string }
  | { readonly kind: 'show'; readonly name: string }
  | { readonly kind: 'showRelations'; readonly relationKind: RelationKind }
  | { readonly kind: 'showCreate'; readonly relationKind?: RelationKind; readonly name: QualifiedName };

/** `sql` is the statement's own text, without the semicolon. */
export type Statement = StatementBody & { readonly sql: string; readonly position: Position };

export type StatementOf<Kind extends Statement['kind']> = Statement & { readonly kind: Kind };
