/** VALUES has no input to join a subquery or a domain to, so those of its rows that need one become projections. */
import type { Expression } from '../../plan/expression.ts';
import { comparison, constant, reference } from '../../plan/expressions.ts';
import { withNewIds } from '../../plan/nodes.ts';
import { hasSubquery } from '../../plan/operands.ts';
import type { Plan, PlanColumn, Project, Values } from '../../plan/plan.ts';
import type { RuleContext } from '../rule.ts';

const UNIT: Values = { kind: 'values', rows: [[]], columns: [] };

/** One row of no columns, as a SELECT without FROM reads. */
export function isUnit(plan: Plan): boolean {
  return plan.kind === 'values' && plan.rows.length === 1 && plan.columns.length === 0;
}

/** Numbers the rows, and chooses each value by its row's number. */
export function asProjection({ rows, columns }: Values, { nextId }: RuleContext): Project {
  if (rows.length === 1) return { kind: 'project', input: UNIT, expressions: rows[0], columns };
  const number: PlanColumn = { id: nextId(), name: 'row', type: { name: 'int4' } };
  const numbers = rows.map((_, index) => constant(index, number.type));
  const expressions = columns.map(({ type }, column): Expression => {
    const branches = rows.map((row, index) => ({ when: comparison('=', reference(number), numbers[index]), result: row[column] }));
    return { kind: 'case', branches, otherwise: constant(null, type), type };
  });
  return {
    kind: 'project',
    input: { kind: 'values', rows: numbers.map((value) => [value]), columns: [number] },
    expressions,
    columns,
  };
}

/** Gives each row that has a subquery a projection of its own. */
export function splitAtSubqueries(values: Values, context: RuleContext): Plan {
  if (values.rows.length === 1) return asProjection(values, context);
  const runs: { rows: (readonly Expression[])[]; isPlain: boolean }[] = [];
  for (const row of values.rows) {
    const isPlain = !row.some(hasSubquery);
    const last = runs.at(-1);
    if (isPlain && last?.isPlain) last.rows.push(row);
    else runs.push({ rows: [row], isPlain });
  }
  const inputs = runs.map(({ rows }): Plan => ({ kind: 'values', rows, columns: withNewIds(values.columns, context.nextId) }));
  return { kind: 'union', inputs, columns: values.columns };
}
