/** UNION, INTERSECT and EXCEPT, in terms of UNION ALL and counting. */
import { SqlError, SqlState } from '../../errors.ts';
import { resolveAggregate, resolveTableFunction } from '../../functions/registry.ts';
import type { SetBody, SetStep } from '../../parser/ast.ts';
import type { Expression } from '../../plan/expression.ts';
import { BOOL, constant, reference, sameType } from '../../plan/expressions.ts';
import { filter, select } from '../../plan/nodes.ts';
import type { Plan } from '../../plan/plan.ts';
import type { DataType } from '../../types/type.ts';
import type { Binder } from '../binder.ts';
import { applyOperator } from '../expressions/calls.ts';
import { checkComparable, coerce, commonTypeOf, INT8 } from '../expressions/coerce.ts';
import type { Operand } from '../expressions/site.ts';
import type { Environment } from './environment.ts';
import { project } from './select-list.ts';
import type { BoundQuery } from './select.ts';
import { extend } from './source.ts';

/** One side of an operation. An operand is a column of `plan`, or the literal behind it if that has no type yet. */
interface Arm {
  readonly plan: Plan;
  readonly operands: readonly Operand[];
}

export function armOf({ plan, positions, untyped }: Omit<BoundQuery, 'order'>): Arm {
  return {
    plan,
    operands: plan.columns.map((column, i) => ({ value: untyped?.[i] ?? reference(column), position: positions[i] })),
  };
}

export function bindSetOperation({ first, steps }: SetBody, environment: Environment): Omit<BoundQuery, 'order'> {
  const { binder, bindQuery } = environment;
  const bound = bindQuery(first, environment, 'open');
  const { positions } = bound;
  // The result so far is the union of `arms`, which all have `types` after the first step.
  let arms = [armOf(bound)];
  let types = arms[0].operands.map(({ value }) => value.type);
  let distinct = false;
  let { depth } = environment;
  const merged = (): Plan => {
    const union = unionOf(
      binder,
      arms.map(({ plan }) => plan),
      types,
    );
    return distinct ? distinctRows(binder, union) : union;
  };
  for (const step of steps) {
    const isUnion = step.operator === 'UNION';
    if (arms.length > 1 && (!isUnion || (step.all && distinct))) arms = [armOf({ plan: merged(), positions })];
    if (arms.length === 1) binder.reachDepth(++depth);
    const right = armOf(bindQuery(step.query, environment, 'open'));
    const left = {
      ...arms[0],
      operands: arms[0].operands.map((operand, i) => ({ ...operand, value: { ...operand.value, type: types[i] } })),
    };
    const common = commonTypes(left, right, step.operator, !isUnion || !step.all);
    const converted = (arm: Arm): Arm => armOf({ plan: convert(binder, arm, common), positions });
    if (common.some(({ name }, index) => name !== types[index].name)) arms = arms.map(converted);
    types = common;
    distinct = isUnion && !step.all;
    arms.push(converted(right));
    if (!isUnion) arms = [armOf({ plan: subtractOrIntersect(binder, step, arms[0].plan, arms[1].plan, types), positions })];
  }
  return { plan: merged(), positions };
}

export function commonTypes(left: Arm, right: Arm, operator: string, compares: boolean): DataType[] {
  if (left.operands.length !== right.operands.length) {
    const position = right.operands.at(0)?.position;
    throw new SqlError(SqlState.SyntaxError, `each ${operator} query must have the same number of columns`, { position });
  }
  return left.operands.map((operand, index) => {
    const other = right.operands[index];
    const { type } = operand.value;
    const common = type.name !== 'unknown' && sameType(type, other.value.type) ? type : commonTypeOf([operand, other], operator);
    if (compares) checkComparable(common, 'equality', operand.position);
    return common;
  });
}

export function convert(binder: Binder, { plan, operands }: Arm, types: readonly DataType[]): Plan {
  if (operands.every(({ value }, index) => value.type.name === types[index].name)) return plan;
  const outputs = plan.columns.map(({ name }, index) => ({
    name,
    value: coerce(binder, operands[index], types[index], 'implicit'),
  }));
  return project(binder, plan, outputs);
}

export function unionOf(binder: Binder, inputs: readonly Plan[], types: readonly DataType[]): Plan {
  if (inputs.length === 1) return inputs[0];
  return { kind: 'union', inputs, columns: inputs[0].columns.map(({ name }, index) => binder.column(name, types[index])) };
}

export function distinctRows(binder: Binder, input: Plan): Plan {
  const { columns } = input;
  if (columns.length > 0) return { kind: 'aggregate', input, keys: columns.map(reference), calls: [], columns };
  // Without a key there would be a row even for no input.
  return select(distinctRows(binder, project(binder, input, [{ name: 'present', value: constant(true, BOOL) }])), []);
}

/** Counts the copies of each row on either side, and gives as many as the operation leaves. */
function subtractOrIntersect(
  binder: Binder,
  { operator, all }: SetStep,
  left: Plan,
  right: Plan,
  types: readonly DataType[],
): Plan {
  // Postgres lets no recursion read itself through these sides.
  if (operator !== 'UNION' && all) binder.origins.set(left, operator);
  if (operator !== 'UNION' && (all || operator === 'EXCEPT')) binder.origins.set(right, operator);
  const sides = [left, right].map((side) => extend(binder, side, [{ name: 'is_left', value: constant(side === left, BOOL) }]).plan);
  const input = unionOf(binder, sides, [...types, BOOL]);
  const columns = input.columns.slice(0, -1);
  const isLeft = reference(input.columns[columns.length]);
  const tests: Expression[] = [isLeft, { kind: 'not', arg: isLeft, type: BOOL }];
  const calls = tests.map((test) => ({ fn: resolveAggregate('count', []).id, args: [], distinct: false, filter: test }));
  const counts = ['left_count', 'right_count'].map((name) => binder.column(name, INT8));
  const counted: Plan = { kind: 'aggregate', input, keys: columns.map(reference), calls, columns: [...columns, ...counts] };

  const [inLeft, inRight] = counts.map(reference);
  const versusZero = (count: Expression, test: '=' | '>'): Expression => ({
    kind: 'compare',
    operator: test,
    left: count,
    right: constant(0, INT8),
    type: BOOL,
  });
  if (!all)
    return select(filter(counted, [versusZero(inLeft, '>'), versusZero(inRight, operator === 'EXCEPT' ? '=' : '>')]), columns);
  const copies: Expression =
    operator === 'EXCEPT'
      ? applyOperator(
          binder,
          '-',
          [inLeft, inRight].map((value) => ({ value, position: 1 })),
          1,
        )
      : { kind: 'least', args: [inLeft, inRight], type: INT8 };
  const series = { fn: resolveTableFunction('generate_series', ['int8', 'int8']).id, args: [constant(1, INT8), copies] };
  const repeated = [...counted.columns, binder.column('copy', INT8)];
  return select({ kind: 'unnest', input: counted, calls: [series], ordinality: false, outer: false, columns: repeated }, columns);
}
