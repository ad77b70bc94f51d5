import { SqlError, SqlState } from '../../errors.ts';
import type { Expr, SelectItem } from '../../parser/ast.ts';
import type { Expression } from '../../plan/expression.ts';
import { sameExpression } from '../../plan/expressions.ts';
import type { Plan, Project } from '../../plan/plan.ts';
import type { Binder } from '../binder.ts';
import { columnNameOf } from '../expressions/column-name.ts';
import { bindOperand } from '../expressions/expression.ts';
import { expandRow } from '../expressions/records.ts';
import type { Operand, Site } from '../expressions/site.ts';

/** As in Postgres. */
const MAX_OUTPUTS = 1664;

export interface Output extends Operand {
  readonly name: string;
}

/** Literals and parameters may still be without a type. */
export function bindSelectList(items: readonly SelectItem[], site: Site): Output[] {
  const outputs: Output[] = [];
  for (const { value, alias } of items) {
    if (value.kind === 'star' || value.kind === 'fields') outputs.push(...expandRow(value, site, bindOperand));
    else outputs.push(bindOutput(value, alias, site));
    checkWidth(outputs.length, value.position);
  }
  return outputs;
}

function bindOutput(expr: Expr, alias: string | undefined, site: Site): Output {
  const operand = bindOperand(expr, site);
  // Only the plan knows the name of a subquery's column if it was selected as `*`.
  const { value } = operand;
  const isScalarQuery = expr.kind === 'subquery' && value.kind === 'subquery' && value.form === 'scalar';
  return { ...operand, name: alias ?? (isScalarQuery ? value.plan.columns[0].name : columnNameOf(expr)) };
}

export function checkWidth(width: number, position: number): void {
  if (width > MAX_OUTPUTS)
    throw new SqlError(SqlState.TooManyColumns, `target lists can have at most ${MAX_OUTPUTS} entries`, { position });
}

/** The index of the output that a key of GROUP BY or ORDER BY stands for, by its number or its bare name. */
export function findOutput(key: Expr, outputs: readonly Output[], clause: string): number | undefined {
  const { position } = key;
  if (key.kind === 'number' && /^-?\d+$/.test(key.text)) {
    const number = Number(key.text);
    if (number >= 1 && number <= outputs.length) return number - 1;
    throw new SqlError(SqlState.InvalidColumnReference, `${clause} position ${key.text} is not in select list`, { position });
  }
  if (['number', 'string', 'null', 'boolean'].includes(key.kind)) {
    throw new SqlError(SqlState.SyntaxError, `non-integer constant in ${clause}`, { position });
  }
  if (key.kind !== 'column' || key.qualifier.length > 0) return undefined;
  const [first, ...others] = outputs.filter(({ name }) => name === key.name);
  if (others.some(({ value }) => !sameExpression(value, first.value))) {
    throw new SqlError(SqlState.AmbiguousColumn, `${clause} "${key.name}" is ambiguous`, { position });
  }
  return first === undefined ? undefined : outputs.indexOf(first);
}

/** A column of the input that is only passed on keeps its id, the first time. */
export function project(
  binder: Binder,
  input: Plan,
  outputs: readonly { readonly name: string; readonly value: Expression }[],
): Project {
  const passable = new Set(input.columns.map(({ id }) => id));
  const columns = outputs.map(({ name, value }) => {
    if (value.kind !== 'column' || !passable.delete(value.id)) return binder.column(name, value.type);
    return { id: value.id, name, type: value.type };
  });
  return { kind: 'project', input, expressions: outputs.map(({ value }) => value), columns };
}
