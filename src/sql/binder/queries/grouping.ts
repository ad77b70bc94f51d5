import { SqlError, SqlState } from '../../errors.ts';
import type { Position } from '../../parser/ast.ts';
import type { Expression } from '../../plan/expression.ts';
import { mapOperands, readsAny, reference, sameExpression } from '../../plan/expressions.ts';
import type { AggregateCall, Plan, PlanColumn } from '../../plan/plan.ts';
import type { DataType } from '../../types/type.ts';
import type { Binder } from '../binder.ts';
import type { Scope } from '../scope.ts';
import type { GroupWindow } from './group-window.ts';

/**
 * The keys and aggregates of one SELECT.
 *
 * Expressions are first bound over the input's columns, with a new column for each aggregate in them. Once all keys
 * are known, `regroup` puts them in terms of the groups.
 */
export class Grouping {
  readonly window?: GroupWindow;
  private readonly binder: Binder;
  private readonly scope: Scope;
  private readonly keys: { readonly value: Expression; readonly column: PlanColumn }[] = [];
  private readonly calls: { readonly call: AggregateCall; readonly column: PlanColumn }[] = [];

  constructor(binder: Binder, scope: Scope, window: GroupWindow | undefined) {
    this.binder = binder;
    this.scope = scope;
    this.window = window;
  }

  get hasAggregates(): boolean {
    return this.calls.length > 0;
  }

  add(call: AggregateCall, name: string, type: DataType): Expression {
    const known = this.calls.find((entry) => sameCall(entry.call, call));
    const column = known?.column ?? this.binder.column(name, type);
    if (!known) this.calls.push({ call, column });
    return reference(column);
  }

  addKey(value: Expression, name: string, position: Position): void {
    const aggregates = this.calls.map(({ column }) => column);
    if (readsAny(value, aggregates))
      throw new SqlError(SqlState.GroupingError, 'aggregate functions are not allowed in GROUP BY', { position });
    if (readsAny(value, this.window?.labels ?? [])) {
      throw new SqlError(SqlState.GroupingError, 'the start or end of a window in GROUP BY cannot be another key', { position });
    }
    if (!this.keyColumn(value)) this.keys.push({ value, column: this.binder.column(name, value.type) });
  }

  regroup(expression: Expression): Expression {
    if (expression.kind === 'constant') return expression;
    const key = this.keyColumn(expression);
    if (key) return reference(key);
    if (expression.kind !== 'column') return mapOperands(expression, (operand) => this.regroup(operand));
    const range = this.scope.rangeOf(expression.id);
    // What no range holds is an aggregate or a label.
    if (!range) return expression;
    const name = this.scope.qualifiedName(expression.id);
    if (range.primaryKey?.every((id) => this.keys.some(({ value }) => value.kind === 'column' && value.id === id))) {
      const column = this.binder.column(range.columns.find(({ id }) => id === expression.id)?.name ?? name, expression.type);
      this.keys.push({ value: expression, column });
      return reference(column);
    }
    const message = `column "${name}" must appear in the GROUP BY clause or be used in an aggregate function`;
    throw new SqlError(SqlState.GroupingError, message, { position: this.binder.referencePositions.get(expression) });
  }

  /** To be called after every `regroup`, which may add keys. */
  aggregate(rows: Plan): Plan {
    const written = this.keys.map(({ value }) => value);
    const keyColumns = this.keys.map(({ column }) => column);
    const { plan: input, keys } = this.window?.apply(
      rows,
      written,
      keyColumns.map(({ name }) => name),
    ) ?? { plan: rows, keys: written };
    const labels = this.window?.labels ?? [];
    return {
      kind: 'aggregate',
      input,
      keys: [...keys, ...labels.map(reference)],
      calls: this.calls.map(({ call }) => call),
      columns: [...keyColumns, ...labels, ...this.calls.map(({ column }) => column)],
    };
  }

  private keyColumn(expression: Expression): PlanColumn | undefined {
    return this.keys.find(({ value }) => sameExpression(value, expression))?.column;
  }
}

function sameCall(a: AggregateCall, b: AggregateCall): boolean {
  const same = (x?: Expression, y?: Expression): boolean => (x && y ? sameExpression(x, y) : x === y);
  return a.fn === b.fn && a.distinct === b.distinct && a.args.every((arg, i) => same(arg, b.args[i])) && same(a.filter, b.filter);
}
