import type { Expression } from '../../../sql/plan/expression.ts';
import type { PlanColumn } from '../../../sql/plan/plan.ts';
import { compareExactly } from '../../../sql/types/compare.ts';
import type { EvalContext } from '../../../sql/types/type.ts';
import type { Value } from '../../../sql/types/value.ts';
import { type CompiledLoop, RowLoop } from '../../codegen/row-loop.ts';
import { type Measure, ROWS } from './group.ts';
import type { Partial } from './partial.ts';

/** Finds the partial for a row. `key` holds its keys, and is used again for the next row. */
export type Locate = (key: Value[], row: number) => Partial;

/** Generates the loop that evaluates each row's keys and arguments and adds it to its partial. */
export function compileAccumulation(
  input: readonly PlanColumn[], keys: readonly Expression[], measures: readonly Measure[], context: EvalContext,
): CompiledLoop<Locate> {
  const loop = new RowLoop(input, context);
  const { writer } = loop;
  const evaluations = keys.map((key, i) => `key[${i}] = ${writer.write(key)};`);
  const updates = measures.map(({ call, method, count, state, isBagged }, i) => {
    const value = writer.variable();
    const arg = call.args.length > 0 ? writer.write(call.args[0]) : 'true';
    evaluations.push(`${value} = ${call.filter ? `${writer.write(call.filter)} === true ? ${arg} : null` : arg};`);
    if (isBagged) return `if (${value} !== null) partial.addToBag(${i}, ${value}, weight);`;
    const held = `group[${state}]`;
    const update = method.kind === 'summation'
      ? `${held} = ${writer.reference(method.add)} /* ${encodeURIComponent(call.fn)} */ (${held}, ${value}, weight);`
      : `if (${held} === null || ${writer.reference(compareExactly)}(${value}, ${held}) ${method.kind === 'least' ? '<' : '>'} 0) ${held} = ${value};`;
    return `if (${value} !== null) { group[${count}] += weight; ${update} }`;
  });
  return loop.compile({
    before: `const key = [${keys.map(() => 'null').join()}], weights = batch.weights;`,
    body: `${evaluations.join('\n')}
      const partial = argument(key, i), group = partial.group, weight = weights === undefined ? 1 : weights[i];
      group[${ROWS}] += weight;
      ${updates.join('\n')}`,
  });
}
