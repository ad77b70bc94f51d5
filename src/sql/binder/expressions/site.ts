import type { Expr, Position } from '../../parser/ast.ts';
import type { Expression } from '../../plan/expression.ts';
import type { Binder } from '../binder.ts';
import type { Grouping } from '../queries/grouping.ts';
import type { Scope } from '../scope.ts';

/** Where an expression stands, which decides what it may name and call. */
export interface Site {
  readonly binder: Binder;
  readonly scope: Scope;
  /** For messages: "aggregate functions are not allowed in WHERE". */
  readonly clause: string;
  /** Present where aggregates are allowed. It collects them. */
  readonly grouping?: Grouping;
  /** The error for naming a column, where none may be named. */
  readonly refuseColumn?: (position: Position) => Error;
}

/** A bound expression, whose type may still be `unknown`, and where its text begins. */
export interface Operand {
  readonly value: Expression;
  readonly position: Position;
}

/** Binds an operand. It is handed to the binders of each kind of expression, which cannot import their caller. */
export type BindOperand = (expr: Expr, site: Site) => Operand;
