import { SqlError } from '../../sql/errors.ts';
import type { Values } from '../../sql/plan/plan.ts';
import { evaluate } from '../codegen/row-loop.ts';
import { Emitter } from './emitter.ts';
import type { Operator, OperatorContext, OperatorKind } from './operator.ts';

function create(node: Values, context: OperatorContext): Operator {
  const begin = (): void => {
    const emitter = new Emitter(context, node.columns);
    for (const row of node.rows) {
      let values;
      try {
        values = row.map((expression) => evaluate(expression, context.evaluation));
      } catch (error) {
        if (!(error instanceof SqlError)) throw error;
        context.fail(error, [], [], 1);
        continue;
      }
      emitter.emit(values, 1);
    }
    emitter.flush();
  };
  return { inputs: [], begin };
}

export const values: OperatorKind<Values> = {
  name: 'Values',
  layout: 1,
  partitioning: () => 'single',
  blocks: () => false,
  accepts: (node) => node.kind === 'values',
  create,
};
