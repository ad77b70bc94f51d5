import type { Expression } from './expression.ts';

/**
 * The `cast` of a TRY_CAST is no operand: it reads no column of the row, and its failure is not the row's.
 * The `body` of a `let` and the `test` of a subquery are operands, though they also read columns that the row lacks.
 */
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
    case 'let':
      return [expression.arg, expression.body];
    case 'subquery':
      return expression.form === 'any' ? [expression.test] : [];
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
    case 'let':
      return { ...expression, arg: map(expression.arg), body: map(expression.body) };
    case 'subquery':
      return expression.form === 'any' ? { ...expression, test: map(expression.test) } : expression;
    default:
      if ('args' in expression) return { ...expression, args: expression.args.map((arg) => map(arg)) };
      return { ...expression, arg: map(expression.arg) };
  }
}

export function someNode(expression: Expression, test: (node: Expression) => boolean): boolean {
  return test(expression) || operandsOf(expression).some((operand) => someNode(operand, test));
}

export type Subquery = Extract<Expression, { readonly kind: 'subquery' }>;

export function hasSubquery(expression: Expression): boolean {
  return someNode(expression, ({ kind }) => kind === 'subquery');
}

/** Not those within the plans of others. */
export function subqueriesOf(expressions: readonly Expression[], found: Subquery[] = []): Subquery[] {
  for (const expression of expressions) {
    if (expression.kind === 'subquery') found.push(expression);
    subqueriesOf(operandsOf(expression), found);
  }
  return found;
}
