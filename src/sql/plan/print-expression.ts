import { aggregateById, functionById } from '../functions/registry.ts';
import { definitionOf, typeToSql } from '../types/catalog.ts';
import type { DataType, EvalContext } from '../types/type.ts';
import type { Value } from '../types/value.ts';
import type { ColumnId, Expression } from './expression.ts';
import type { AggregateCall } from './plan.ts';

type Namer = (id: ColumnId) => string;

const IN_UTC: EvalContext = { timeZone: 'UTC', now: 0, clock: () => 0, random: () => 0 };

/** Close to SQL, for people to read. */
export function printExpression(expression: Expression, nameOf: Namer): string {
  const print = (operand: Expression): string => printExpression(operand, nameOf);
  const enclose = (operand: Expression): string => (needsParentheses(operand) ? `(${print(operand)})` : print(operand));
  switch (expression.kind) {
    case 'constant':
      return printConstant(expression.value, expression.type);
    case 'column':
      return nameOf(expression.id);
    case 'call': {
      const { name } = functionById(expression.fn);
      const { args } = expression;
      if (name === 'cast') return `${enclose(args[0])}::${typeToSql(expression.type)}`;
      if (!isOperator(name)) return `${name}(${args.map(print).join(', ')})`;
      return args.length === 1 ? `${name}${enclose(args[0])}` : args.map(enclose).join(` ${name} `);
    }
    case 'relabel':
      return `${enclose(expression.arg)}::${typeToSql(expression.type)}`;
    case 'compare':
      return `${enclose(expression.left)} ${expression.operator.toUpperCase()} ${enclose(expression.right)}`;
    case 'in':
      return `${enclose(expression.arg)} IN (${expression.list.map(print).join(', ')})`;
    case 'and':
    case 'or':
      return expression.args.map(enclose).join(` ${expression.kind.toUpperCase()} `);
    case 'coalesce':
    case 'least':
    case 'greatest':
      return `${expression.kind}(${expression.args.map(print).join(', ')})`;
    case 'not':
      return `NOT ${enclose(expression.arg)}`;
    case 'isNull':
      return `${enclose(expression.arg)} IS NULL`;
    case 'case': {
      const branches = expression.branches.map(({ when, result }) => `WHEN ${print(when)} THEN ${print(result)}`);
      return `CASE ${branches.join(' ')} ELSE ${print(expression.otherwise)} END`;
    }
    case 'tryCast':
      return `TRY_CAST(${print(expression.arg)} AS ${typeToSql(expression.type)})`;
  }
}

export function printCall({ fn, args: [arg], distinct, filter }: AggregateCall, nameOf: Namer): string {
  const call = `${aggregateById(fn).name}(${distinct ? 'DISTINCT ' : ''}${arg ? printExpression(arg, nameOf) : '*'})`;
  return filter ? `${call} FILTER (WHERE ${printExpression(filter, nameOf)})` : call;
}

function isOperator(name: string): boolean {
  return !/^\w/.test(name);
}

function needsParentheses(expression: Expression): boolean {
  if (expression.kind === 'call') return isOperator(functionById(expression.fn).name);
  return ['compare', 'in', 'and', 'or', 'not', 'isNull'].includes(expression.kind);
}

function printConstant(value: Value, type: DataType): string {
  if (value === null) return 'NULL';
  if (typeof value === 'boolean') return String(value);
  const definition = definitionOf(type);
  const text = definition.format(value, IN_UTC);
  if (definition.category === 'number') return text;
  const quoted = `'${text.replaceAll("'", "''")}'`;
  return definition.category === 'string' ? quoted : `${type.name.toUpperCase()} ${quoted}`;
}
