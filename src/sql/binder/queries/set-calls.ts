import type { ColumnId, Expression } from '../../plan/expression.ts';
import { readsAny } from '../../plan/expressions.ts';
import type { Plan, PlanColumn } from '../../plan/plan.ts';
import type { Binder } from '../binder.ts';
import type { SetCall } from '../expressions/calls.ts';
import { sameExpressions } from '../expressions/sort-keys.ts';

interface Entry {
  readonly fn: string;
  args: readonly Expression[];
  readonly columns: readonly PlanColumn[];
  /** How deep other such calls nest in its arguments. Calls of one level advance in step. */
  readonly level: number;
  /** A key of GROUP BY reads it, so it runs before rows are grouped. */
  isEarly: boolean;
}

/** The set-returning functions of one select list. */
export class SetCalls {
  private readonly binder: Binder;
  private readonly entries: Entry[] = [];

  constructor(binder: Binder) {
    this.binder = binder;
  }

  add({ fn, args, columns }: SetCall, name: string): readonly PlanColumn[] {
    const known = this.entries.find((entry) => entry.fn === fn && sameExpressions(entry.args, args));
    if (known) return known.columns;
    const level = Math.max(-1, ...this.readBy(args).map((inner) => inner.level)) + 1;
    const named = columns.map((column) => this.binder.column(column.name ?? name, column.type));
    this.entries.push({ fn, args, columns: named, level, isEarly: false });
    return named;
  }

  /** Moves the calls that `key` reads below the grouping, and gives their arguments. */
  runEarly(key: Expression): Expression[] {
    return this.readBy([key]).flatMap((entry) => {
      entry.isEarly = true;
      return [...entry.args, ...entry.args.flatMap((arg) => this.runEarly(arg))];
    });
  }

  isEarly(id: ColumnId): boolean {
    return this.entries.some(({ isEarly, columns }) => isEarly && columns.some((column) => column.id === id));
  }

  regroup(map: (expression: Expression) => Expression): void {
    for (const entry of this.entries) if (!entry.isEarly) entry.args = entry.args.map(map);
  }

  apply(rows: Plan, phase: 'early' | 'late'): Plan {
    const entries = this.entries.filter(({ isEarly }) => isEarly === (phase === 'early'));
    const levels = [...new Set(entries.map(({ level }) => level))].sort((a, b) => a - b);
    return levels.reduce((input, level): Plan => {
      const peers = entries.filter((entry) => entry.level === level);
      const columns = [...input.columns, ...peers.flatMap((entry) => entry.columns)];
      return {
        kind: 'unnest',
        input,
        calls: peers.map(({ fn, args }) => ({ fn, args })),
        ordinality: false,
        outer: false,
        columns,
      };
    }, rows);
  }

  private readBy(expressions: readonly Expression[]): Entry[] {
    return this.entries.filter(({ columns }) => expressions.some((expression) => readsAny(expression, columns)));
  }
}
