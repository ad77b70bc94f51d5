/** Building, walking and comparing expressions. */
import { SqlError, SqlState } from '../errors.ts';
import { compareExactly } from '../types/compare.ts';
import type { DataType } from '../types/type.ts';
import type { Value } from '../types/value.ts';
import type { ColumnId, Expression } from './expression.ts';
import type { PlanColumn } from './plan.ts';

export const BOOL: DataType = { name: 'bool' };

export function constant(value: Value, type: DataType): Expression {
  return { kind: 'constant', value, type };
}

export function reference({ id, type }: PlanColumn): Expression {
  return { kind: 'column', id, type };
}

export function conjunctsOf(predicate: Expression): readonly Expression[] {
  return predicate.kind === 'and' ? predicate.args.flatMap(conjunctsOf) : [predicate];
}

export function conjunction(conjuncts: readonly Expression[]): Expression {
  return conjuncts.length === 1 ? conjuncts[0] : { kind: 'and', args: conjuncts, type: BOOL };
}

/** The `cast` of a TRY_CAST is no operand: it reads no column of the row, and its failure is not the row's. */
export function operandsOf(expression: Expression): readonly Expression[] {
  switch (expression.kind) {
    case 'constant':
    case 'column':
      return [];
    case 'compare':
      return [expression.left, expression.right];
    case 'in':
      return [expression.arg, ...expression.list];
    case 'case':
      return [...expression.branches.flatMap(({ when, result }) => [when, result]), expression.otherwise];
    default:
      return 'args' in expression ? expression.args : [expression.arg];
  }
}

export function mapOperands(expression: Expression, map: (operand: Expression) => Expression): Expression {
  switch (expression.kind) {
    case 'constant':
    case 'column':
      return expression;
    case 'compare':
      return { ...expression, left: map(expression.left), right: map(expression.right) };
    case 'in':
      return { ...expression, arg: map(expression.arg), list: expression.list.map((item) => map(item)) };
    case 'case': {
      const branches = expression.branches.map(({ when, result }) => ({ when: map(when), result: map(result) }));
      return { ...expression, branches, otherwise: map(expression.otherwise) };
    }
    default:
      if ('args' in expression) return { ...expression, args: expression.args.map((arg) => map(arg)) };
      return { ...expression, arg: map(expression.arg) };
  }
}

export function someNode(expression: Expression, test: (node: Expression) => boolean): boolean {
  return test(expression) || operandsOf(expression).some((operand) => someNode(operand, test));
}

/** Each column that `expressions` read, as many times as they do. */
export function columnsRead(expressions: readonly Expression[], found: ColumnId[] = []): ColumnId[] {
  for (const expression of expressions) {
    if (expression.kind === 'column') found.push(expression.id);
    else columnsRead(operandsOf(expression), found);
  }
  return found;
}

export function readsAny(expression: Expression, columns: readonly PlanColumn[]): boolean {
  return someNode(expression, (node) => node.kind === 'column' && columns.some(({ id }) => id === node.id));
}

export function substitute(expression: Expression, replacements: ReadonlyMap<ColumnId, Expression>): Expression {
  if (expression.kind === 'column') return replacements.get(expression.id) ?? expression;
  return mapOperands(expression, (operand) => substitute(operand, replacements));
}

export function sameType(a: DataType, b: DataType): boolean {
  return a.name === b.name && a.modifier === b.modifier;
}

export function sameExpression(a: Expression, b: Expression): boolean {
  if (a.kind !== b.kind || !sameType(a.type, b.type)) return false;
  if (a.kind === 'constant' && b.kind === 'constant') return compareExactly(a.value, b.value) === 0;
  if (distinguisher(a) !== distinguisher(b)) return false;
  const [left, right] = [operandsOf(a), operandsOf(b)];
  return left.length === right.length && left.every((operand, index) => sameExpression(operand, right[index]));
}

/** What tells a node from others of its kind and type, beside its operands. */
function distinguisher(expression: Expression): unknown {
  switch (expression.kind) {
    case 'column':
      return expression.id;
    case 'call':
      return expression.fn;
    case 'compare':
      return expression.operator;
    case 'relabel':
      return expression.explicit;
    default:
      return undefined;
  }
}

const MAX_EXPANDED_SIZE = 250_000;

/** For an expression built by copying its parts, which can double its size at each level of nesting. */
export function checkExpandedSize(expression: Expression): Expression {
  let size = 0;
  if (someNode(expression, () => ++size > MAX_EXPANDED_SIZE)) {
    const detail = `With its repeated parts written out, it has more than ${MAX_EXPANDED_SIZE} terms.`;
    throw new SqlError(SqlState.StatementTooComplex, 'expression is too complex', { detail });
  }
  return expression;
}
