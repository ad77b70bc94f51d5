import { SqlError, SqlState } from '../sql/errors.ts';
import { factsOf } from '../sql/plan/facts.ts';
import type { Plan, PlanMode, Scan } from '../sql/plan/plan.ts';
import type { CatalogReader } from '../sql/plan/relation.ts';
import type { EvalContext } from '../sql/types/type.ts';
import type { MapState } from '../storage/state/keyed-state.ts';
import type { StateSpace } from '../storage/state/state-space.ts';
import { buildJobGraph, type JobVertex } from './graph/job-graph.ts';
import type { Operator, OperatorContext, OperatorKind, Receiver } from './operators/operator.ts';

/** Slots below the first operator's belong to the job and its owner. */
const SLOTS_PER_NODE = 16;
const LAYOUTS_SLOT = SLOTS_PER_NODE - 1;

export type JobSink = Pick<OperatorContext, 'output' | 'late' | 'fail'>;

export interface JobOptions {
  readonly plan: Plan;
  readonly mode: PlanMode;
  readonly catalog: CatalogReader;
  readonly evaluation: EvalContext;
  readonly space: StateSpace;
  readonly sink: JobSink;
}

export interface JobInput {
  readonly scan: Scan;
  readonly receiver: Receiver;
  /** False once a LIMIT has all that it needs from here. */
  isWanted(): boolean;
}

/** A plan's operators, wired together. Ad-hoc queries, views, subscriptions and sinks are all jobs. */
export class Job {
  readonly inputs: JobInput[] = [];
  readonly #options: JobOptions;
  readonly #layouts: MapState<string>;
  /** Inputs first. */
  readonly #operators: Operator[] = [];

  constructor(options: JobOptions) {
    this.#options = options;
    this.#layouts = options.space.map(LAYOUTS_SLOT);
    this.#open(buildJobGraph(options.plan, options.mode).at(-1) as JobVertex, options.sink.output, () => true);
  }

  begin(): void {
    for (const operator of this.#operators) operator.begin?.();
  }

  finishStep(): void {
    for (const operator of this.#operators) operator.finishStep?.();
  }

  *drain(): Iterable<void> {
    for (const operator of this.#operators) if (operator.drain) yield* operator.drain();
  }

  #open(vertex: JobVertex, output: Receiver, isWanted: () => boolean): void {
    const { mode, catalog, evaluation, space, sink } = this.#options;
    const node = vertex.nodes.at(-1) as Plan;
    if (!vertex.operator) {
      this.inputs.push({ scan: node as Scan, receiver: output, isWanted });
      return;
    }
    if (space.durable) this.#checkLayout(vertex.planIndex, vertex.operator);
    const base = (vertex.planIndex + 1) * SLOTS_PER_NODE;
    let hasStopped = false;
    const operator = vertex.operator.create(node, {
      mode,
      evaluation,
      inputFacts: vertex.inputs.map(({ from }) => factsOf(from.nodes.at(-1) as Plan, catalog, mode)),
      state: {
        map: (slot) => space.map(base + slot),
        orderedMap: (slot, compare) => space.orderedMap(base + slot, compare),
        value: (slot, initial) => space.value(base + slot, initial),
      },
      output,
      late: 'reportsLate' in node && node.reportsLate ? sink.late : (): void => {},
      fail: sink.fail,
      stopInputs: () => void (hasStopped = true),
      isWanted,
    });
    for (const [i, { from }] of vertex.inputs.entries()) this.#open(from, operator.inputs[i], () => !hasStopped && isWanted());
    this.#operators.push(operator);
  }

  #checkLayout(planIndex: number, { name, layout }: OperatorKind): void {
    const expected = `${name} ${layout}`;
    const stored = this.#layouts.get([planIndex]);
    if (stored === undefined) this.#layouts.set([planIndex], expected);
    else if (stored !== expected) throw new SqlError(SqlState.ObjectNotInPrerequisiteState, `its state was written by operator ${stored}, not ${expected}`);
  }
}
