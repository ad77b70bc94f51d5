import { type Report, SqlError, SqlState } from '../errors.ts';
import type { Position } from '../parser/ast.ts';
import type { ColumnId, Expression } from '../plan/expression.ts';
import type { PlanColumn, PlanMode } from '../plan/plan.ts';
import type { DataType } from '../types/type.ts';
import type { BindContext } from './context.ts';
import { ParameterBinder } from './parameters.ts';

/** What the parts of one statement share while it is bound. */
export class Binder {
  readonly context: BindContext;
  readonly mode: PlanMode;
  readonly parameters: ParameterBinder;
  /** Where column references were written, for the errors that only a later pass can find. */
  readonly referencePositions = new Map<Expression, Position>();
  /** Where windows were written, by the id of their window_start. */
  readonly windowPositions = new Map<ColumnId, Position>();
  private nextId = 0;

  /** `stored` is for a definition, which outlives any parameter. */
  constructor(context: BindContext, mode: PlanMode, stored = false) {
    this.context = context;
    this.mode = mode;
    this.parameters = new ParameterBinder(context, stored);
  }

  /** Ids count from 0. */
  column(name: string, type: DataType): PlanColumn {
    return { id: this.nextId++, name, type };
  }

  notice(message: string, extras: Partial<Report> = {}): void {
    this.context.notify({ severity: 'NOTICE', code: SqlState.SuccessfulCompletion, message, ...extras });
  }
}

/** Runs code that knows nothing of the SQL text, and places its errors. */
export function at<Result>(position: Position, run: () => Result): Result {
  try {
    return run();
  } catch (error) {
    throw error instanceof SqlError ? error.with({ position }) : error;
  }
}
