/** The arguments of TUMBLE, HOP, CUMULATE and SESSION, however they were spelled. */
import { SqlError, SqlState } from '../../errors.ts';
import { type Expr, type Position, startOf, type WindowCall } from '../../parser/ast.ts';
import { WINDOW_LENGTHS } from '../../parser/window-functions.ts';
import type { Plan, PlanColumn, Window } from '../../plan/plan.ts';
import { intervalSpan } from '../../types/compare.ts';
import { Interval } from '../../types/value.ts';
import type { Binder } from '../binder.ts';
import { nameOfType } from '../expressions/coerce.ts';
import { bindConstant } from '../expressions/expression.ts';
import type { Scope } from '../scope.ts';

const MAX_WINDOWS_PER_ROW = 10_000;
const MAX_DAYS = 36_525;
const MICROS_PER_DAY = 86_400_000_000;

export interface WindowSpecification {
  readonly windows: Window['windows'];
  readonly time: PlanColumn;
}

function invalid(message: string, position: Position, hint: string): SqlError {
  return new SqlError(SqlState.InvalidParameterValue, message, { position, hint });
}

/** In microseconds, at 24 hours a day. */
export function fixedDuration(interval: Interval, what: string, position: Position): number {
  if (interval.months !== 0) {
    throw invalid(`${what} cannot have months or years`, position, "Months differ in length. Use days, as in INTERVAL '30' DAY.");
  }
  const micros = Number(intervalSpan(interval));
  if (Math.abs(micros) > MAX_DAYS * MICROS_PER_DAY) throw invalid(`${what} is too long`, position, `Use ${MAX_DAYS} days at most.`);
  return micros;
}

function bindLength(binder: Binder, expr: Expr, name: string): number {
  const what = `window ${name}`;
  const position = startOf(expr);
  const value = bindConstant(binder, expr, { name: 'interval' }, what);
  if (binder.parameters.hasPlaceholders) return 1000;
  const example = "Give a length of time, such as INTERVAL '10' SECOND.";
  if (!(value instanceof Interval)) throw invalid(`${what} cannot be NULL`, position, example);
  const micros = fixedDuration(value, what, position);
  if (micros <= 0 && name !== 'offset') throw invalid(`${what} must be greater than zero`, position, example);
  if (micros % 1000 !== 0) throw invalid(`${what} must be a whole number of milliseconds`, position, 'Round it to milliseconds.');
  return micros;
}

export function requirePlainColumn(expr: Expr, scope: Scope, what: string): PlanColumn {
  if (expr.kind === 'column') return scope.resolve(expr.qualifier, expr.name, expr.position);
  throw new SqlError(SqlState.InvalidColumnReference, `${what} must be a column`, {
    position: startOf(expr),
    hint: 'Compute it in a subquery, and put the window over that.',
  });
}

export function checkTimeType({ name, type }: Omit<PlanColumn, 'id'>, position: Position): void {
  if (type.name === 'timestamp' || type.name === 'timestamptz') return;
  throw new SqlError(SqlState.DatatypeMismatch, `time column "${name}" must be a timestamp, not type ${nameOfType(type)}`, {
    position,
    hint: 'Use a column of type TIMESTAMP or TIMESTAMPTZ.',
  });
}

/** A session's partition is left empty. */
export function bindWindowSpecification(binder: Binder, call: WindowCall, scope: Scope): WindowSpecification {
  const time = requirePlainColumn(call.time, scope, "a window's time");
  checkTimeType(time, call.time.position);
  const names = WINDOW_LENGTHS[call.name];
  const [period, size = period] = call.lengths.map((length, index) => bindLength(binder, length, names[index]));
  if (call.name === 'session') return { time, windows: { kind: 'session', gap: period, partitionBy: [] } };
  const offset = call.offset ? bindLength(binder, call.offset, 'offset') : 0;
  if (!binder.parameters.hasPlaceholders) checkProportions(call, period, size);
  return {
    time,
    windows:
      call.name === 'cumulate' ? { kind: 'cumulate', step: period, size, offset } : { kind: 'hop', slide: period, size, offset },
  };
}

function checkProportions({ name, position }: WindowCall, period: number, size: number): void {
  if (name === 'cumulate' && size % period !== 0) {
    throw invalid('the size of CUMULATE must be a multiple of its step', position, 'The step comes first, and then the size.');
  }
  const count = Math.ceil(size / period);
  if (count > MAX_WINDOWS_PER_ROW) {
    throw new SqlError(SqlState.ProgramLimitExceeded, `${name.toUpperCase()} would put a row in ${count} windows`, {
      position,
      detail: `The limit is ${MAX_WINDOWS_PER_ROW}.`,
      hint: `Use a longer ${WINDOW_LENGTHS[name][0]} or a shorter size.`,
    });
  }
}

export function newLabels(binder: Binder, { time }: WindowSpecification, position: Position): PlanColumn[] {
  const labels = ['window_start', 'window_end', 'window_time'].map((name) => binder.column(name, { name: time.type.name }));
  binder.windowPositions.set(labels[0].id, position);
  return labels;
}

export function labelRows(
  input: Plan,
  { windows, time }: WindowSpecification,
  labels: readonly PlanColumn[],
  keys: readonly number[],
): Window {
  const partitioned = windows.kind === 'session' ? { ...windows, partitionBy: [...new Set(keys)] } : windows;
  return { kind: 'window', input, windows: partitioned, time: time.id, columns: [...input.columns, ...labels] };
}
