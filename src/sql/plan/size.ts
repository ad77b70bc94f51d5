import { SqlError, SqlState } from '../errors.ts';
import type { Plan } from './plan.ts';
import { plansBelow } from './walk.ts';

/** A stored plan is a tree, in which shared rows are written out wherever they are read. */
const MAX_NODES = 50_000;
/** Plans are walked, and rows passed along them, by recursion. */
const MAX_DEPTH = 600;

interface Size {
  readonly nodes: number;
  readonly depth: number;
}

const sizes = new WeakMap<Plan, Size>();

export function checkPlanSize(plan: Plan): Plan {
  sizeOf(plan, 1);
  return plan;
}

export function nodeCount(plan: Plan): number {
  return sizeOf(plan, 1).nodes;
}

function sizeOf(plan: Plan, level: number): Size {
  let size = sizes.get(plan);
  if (level + (size?.depth ?? 1) - 1 > MAX_DEPTH) throw tooComplex(`Its plan is more than ${MAX_DEPTH} steps deep.`);
  if (size) return size;
  size = { nodes: 1, depth: 1 };
  for (const below of plansBelow(plan)) {
    const { nodes, depth } = sizeOf(below, level + 1);
    size = { nodes: size.nodes + nodes, depth: Math.max(size.depth, depth + 1) };
  }
  if (size.nodes > MAX_NODES) throw tooComplex(`With its repeated parts written out, its plan has more than ${MAX_NODES} steps.`);
  sizes.set(plan, size);
  return size;
}

function tooComplex(detail: string): SqlError {
  const hint = 'Keep a part of it in a table or a materialized view.';
  return new SqlError(SqlState.StatementTooComplex, 'query is too complex', { detail, hint });
}
