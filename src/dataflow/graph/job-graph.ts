import type { Plan, PlanMode } from '../../sql/plan/plan.ts';
import { inputsOf } from '../../sql/plan/walk.ts';
import { chainEndingAt } from '../operators/chain.ts';
import type { OperatorKind } from '../operators/operator.ts';
import { OPERATORS } from '../operators/operators.ts';

export interface JobEdge {
  readonly from: JobVertex;
  readonly partitioning: ReturnType<OperatorKind['partitioning']>;
  /** Over a blocking edge, nothing comes until its producer has read all of its input. */
  readonly exchange: 'pipelined' | 'blocking';
}

/** An operator, or a chain of stateless ones. */
export interface JobVertex {
  /** From 1, inputs first. */
  readonly id: number;
  /** The plan nodes that it runs, in the order that rows meet them. */
  readonly nodes: readonly Plan[];
  /** The place of its last node in the plan, from the top. State is stored under this, which no way of chaining changes. */
  readonly planIndex: number;
  /** Absent for a scan, whose rows come from outside the job. */
  readonly operator: OperatorKind | undefined;
  readonly inputs: readonly JobEdge[];
}

/** Inputs first, so the last vertex is the output. */
export type JobGraph = readonly JobVertex[];

export function buildJobGraph(plan: Plan, mode: PlanMode): JobGraph {
  const vertices: JobVertex[] = [];
  let visited = 0;
  const visit = (top: Plan): JobVertex => {
    const chained = chainEndingAt(top);
    const nodes = chained.length > 0 ? chained : [top];
    const planIndex = visited;
    visited += nodes.length;
    const operator = OPERATORS.find((kind) => kind.accepts(top, mode));
    if (!operator && top.kind !== 'scan') throw new Error(`no operator runs a ${mode} ${top.kind}`);
    const inputs = inputsOf(nodes[0]).map((input): JobEdge => {
      const from = visit(input);
      const isBlocking = mode === 'bounded' && from.operator?.blocks(input) === true;
      return { from, partitioning: operator?.partitioning(top) ?? 'forward', exchange: isBlocking ? 'blocking' : 'pipelined' };
    });
    const vertex = { id: vertices.length + 1, nodes, planIndex, operator, inputs };
    vertices.push(vertex);
    return vertex;
  };
  visit(plan);
  return vertices;
}
