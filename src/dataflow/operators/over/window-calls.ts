import type { Expression } from '../../../sql/plan/expression.ts';
import { sameExpression } from '../../../sql/plan/expressions.ts';
import type { Over, OverCall, PlanColumn } from '../../../sql/plan/plan.ts';
import type { EvalContext } from '../../../sql/types/type.ts';
import type { Value } from '../../../sql/types/value.ts';
import type { Batch } from '../../batch/batch.ts';
import { type CompiledLoop, indexOfColumn, RowLoop } from '../../codegen/row-loop.ts';
import { type OperatorContext, reportFailures } from '../operator.ts';
import { placeKeys } from '../row-order.ts';
import type { Evaluator, Place, WindowFunction } from './evaluator.ts';
import { type Framer, framerOf } from './frame.ts';
import { framedAggregate } from './framed-aggregates.ts';
import { lastValue, nthValue, shifted } from './neighbours.ts';
import type { Partition } from './partition.ts';
import { cumulativeDistribution, denseRank, ntile, percentRank, rank, rowNumber } from './ranks.ts';

function functionOf(call: OverCall, index: number, place: Place, framer: Framer, context: EvalContext): WindowFunction {
  switch (call.kind) {
    case 'row_number':
      return rowNumber(index);
    case 'rank':
      return rank(index);
    case 'dense_rank':
      return denseRank(index);
    case 'percent_rank':
      return percentRank;
    case 'cume_dist':
      return cumulativeDistribution;
    case 'ntile':
      return ntile(call.args, place);
    case 'lag':
    case 'lead':
      return shifted(call.args, call.kind === 'lag' ? -1 : 1, place);
    case 'first_value':
    case 'nth_value':
      return nthValue(call.args, call.frame, index, place, framer);
    case 'last_value':
      return lastValue(call.args[0], call.frame, index, place, framer);
    case 'aggregate':
      return framedAggregate(call.call, call.frame, index, place, framer, context);
  }
}

type Take = (row: Value[], index: number) => void;

/** The calls of an `Over`, for bounded and continuous jobs alike. They read input rows that have been widened with their arguments. */
export class WindowCalls {
  readonly #context: OperatorContext;
  readonly #inputColumns: readonly PlanColumn[];
  readonly #functions: readonly WindowFunction[];
  readonly #widen: CompiledLoop<Take>;

  constructor(node: Over, context: OperatorContext) {
    const { columns } = node.input;
    const values = columns.map(({ id, type }): Expression => ({ kind: 'column', id, type }));
    const args: Expression[] = [];
    const place: Place = (expression) => {
      if (expression.kind === 'column') return indexOfColumn(columns, expression.id);
      const known = expression.kind === 'constant' ? args.findIndex((value) => sameExpression(value, expression)) : -1;
      return columns.length + 1 + (known >= 0 ? known : args.push(expression) - 1);
    };
    const framer = framerOf(placeKeys(node.orderBy, columns), place);
    this.#context = context;
    this.#inputColumns = columns;
    this.#functions = node.calls.map((call, index) => functionOf(call, index, place, framer, context.evaluation));
    const loop = new RowLoop(columns, context.evaluation);
    const write = (expressions: Expression[]): string[] => expressions.map((expression) => loop.writer.write(expression));
    this.#widen = loop.compile({ before: '', body: `argument([${[...write(values), 0, ...write(args), 0].join()}], i);` });
  }

  /**
   * Shows each widened row to `take`, as a key of a `Ranking` with 0 for its turn and copy.
   * A row that fails is reported and left out.
   */
  widen(batch: Batch, take: Take): void {
    reportFailures(this.#context, this.#widen(batch, take), batch, this.#inputColumns);
  }

  evaluatorsOf(partition: Partition): Evaluator[] {
    return this.#functions.map((windowFunction) => windowFunction(partition));
  }
}
