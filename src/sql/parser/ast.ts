/** Queries and expressions as written: immutable plain data, with no name resolved and no type known. */

/** In characters from 1, in the whole text that was parsed. */
export type Position = number;

export interface Name {
  readonly name: string;
  readonly position: Position;
}

export interface QualifiedName extends Name {
  readonly schema?: string;
}

export interface TypeReference extends QualifiedName {
  /** As Postgres's grammar gives them: an interval's fields are a bit mask. */
  readonly modifiers: readonly number[];
}

export interface Call extends QualifiedName {
  readonly kind: 'call';
  readonly args: readonly Expr[];
  /** `count(*)`. */
  readonly star: boolean;
  readonly distinct: boolean;
  readonly filter?: Expr;
}

/** An operator's position is that of its symbol or keyword. */
export type Expr =
  | Call
  | ({ readonly position: Position } & (
      | { readonly kind: 'string' | 'number'; readonly text: string }
      | { readonly kind: 'boolean'; readonly value: boolean }
      | { readonly kind: 'null' | 'default' }
      | { readonly kind: 'parameter'; readonly number: number }
      | { readonly kind: 'column'; readonly qualifier: readonly string[]; readonly name: string }
      | { readonly kind: 'star'; readonly qualifier: readonly string[] }
      /** CURRENT_DATE and its kin, in lower case. */
      | { readonly kind: 'keyword'; readonly name: string; readonly precision?: number }
      | { readonly kind: 'operator'; readonly operator: string; readonly left?: Expr; readonly right: Expr }
      | { readonly kind: 'and' | 'or' | 'coalesce' | 'least' | 'greatest' | 'row'; readonly args: readonly Expr[] }
      | { readonly kind: 'not'; readonly arg: Expr }
      | { readonly kind: 'is'; readonly arg: Expr; readonly test: 'null' | 'true' | 'false' | 'unknown'; readonly negated: boolean }
      | { readonly kind: 'isDistinct'; readonly left: Expr; readonly right: Expr; readonly negated: boolean }
      | { readonly kind: 'nullif'; readonly left: Expr; readonly right: Expr }
      | { readonly kind: 'in'; readonly arg: Expr; readonly list: readonly Expr[]; readonly negated: boolean }
      | {
          readonly kind: 'between';
          readonly arg: Expr;
          readonly low: Expr;
          readonly high: Expr;
          readonly symmetric: boolean;
          readonly negated: boolean;
        }
      | { readonly kind: 'case'; readonly operand?: Expr; readonly branches: readonly WhenClause[]; readonly otherwise?: Expr }
      /** `orNull` is TRY_CAST. */
      | { readonly kind: 'cast'; readonly arg: Expr; readonly type: TypeReference; readonly orNull: boolean }
    ));

export type ExprOf<Kind extends Expr['kind']> = Expr & { readonly kind: Kind };

export interface WhenClause {
  readonly when: Expr;
  readonly result: Expr;
  readonly position: Position;
}

export interface Alias {
  readonly name: string;
  readonly columns: readonly string[];
}

export type WindowFunctionName = 'tumble' | 'hop' | 'cumulate' | 'session';

/** What every spelling of a window says. */
export interface WindowCall {
  readonly name: WindowFunctionName;
  readonly time: Expr;
  /** In the order of the short form, without the offset. */
  readonly lengths: readonly Expr[];
  readonly offset?: Expr;
  readonly position: Position;
}

export type FromItem = { readonly alias?: Alias; readonly position: Position } & (
  | { readonly kind: 'relation'; readonly relation: QualifiedName }
  | { readonly kind: 'subquery'; readonly query: QueryExpr }
  | { readonly kind: 'window'; readonly input: FromItem; readonly call: WindowCall; readonly partitionBy: readonly Expr[] }
  /** LATE_ROWS and VIEW_ERRORS. */
  | { readonly kind: 'viewPart'; readonly view: QualifiedName; readonly part: 'late' | 'errors' }
);

export interface SelectItem {
  readonly value: Expr;
  readonly alias?: string;
}

export interface SelectBody {
  readonly kind: 'select';
  readonly distinct: boolean;
  readonly items: readonly SelectItem[];
  readonly from?: FromItem;
  readonly where?: Expr;
  /** Empty for `GROUP BY ()`. */
  readonly groupBy?: readonly Expr[];
  readonly having?: Expr;
}

export interface ValuesBody {
  readonly kind: 'values';
  readonly rows: readonly (readonly Expr[])[];
}

export interface OrderItem {
  readonly value: Expr;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface CommonTable extends Name, Alias {
  readonly query: QueryExpr;
}

export interface QueryExpr {
  readonly with: readonly CommonTable[];
  readonly body: SelectBody | ValuesBody;
  readonly orderBy: readonly OrderItem[];
  readonly limit?: Expr;
  readonly offset?: Expr;
  /** Where EMIT ON WINDOW CLOSE stands. Only a statement's outermost query has it. */
  readonly emitOnClose?: Position;
}

/** Where an expression's text begins. */
export function startOf(expr: Expr): Position {
  switch (expr.kind) {
    case 'operator':
    case 'isDistinct':
      return expr.left ? startOf(expr.left) : expr.position;
    case 'is':
    case 'in':
    case 'between':
    case 'cast':
      return Math.min(expr.position, startOf(expr.arg));
    case 'and':
    case 'or':
      return startOf(expr.args[0]);
    default:
      return expr.position;
  }
}
