import type { PlanMode } from '../../plan/plan.ts';
import { readsFeedback } from '../../plan/walk.ts';
import type { Estimator } from './estimate.ts';
import { type Edge, edgesBetween, type InputSet, isKeyBetween, isWithin, type JoinGraph, type JoinTree, setOf } from './graph.ts';

/** Up to this many inputs, every order is tried. */
const MAX_EXACT = 7;
/** Keeping a row costs this many times as much as passing one. */
const STORING = 3;

interface Candidate {
  readonly tree: JoinTree;
  readonly set: InputSet;
  readonly rows: number;
  readonly cost: number;
  /** It has the rows of a recursion, which come in rounds and so cannot be the side that is kept. */
  readonly isFedBack: boolean;
}

type Combine = (a: Candidate, b: Candidate, edges: readonly Edge[]) => Candidate;

/**
 * A bounded join keeps its right input, so the smaller goes there. A continuous one keeps both, and a change to either
 * costs the pairs that it makes, so there the cost is that of storing every intermediate result.
 */
export function cheapestOrder({ inputs, edges }: JoinGraph, estimator: Estimator, mode: PlanMode): JoinTree {
  const estimates = inputs.map((input) => estimator.of(input));
  const columns = new Map(estimates.flatMap((estimate) => [...estimate.columns]));
  const shares = new Map(edges.map((edge) => [edge, estimator.share(edge.condition, columns)]));
  const leaves = estimates.map(({ rows }, index) => ({
    tree: index,
    set: setOf(index),
    rows,
    cost: 0,
    isFedBack: readsFeedback(inputs[index]),
  }));

  const combine: Combine = (a, b, between) => {
    const swaps = b.isFedBack || (!a.isFedBack && mode === 'bounded' && a.rows < b.rows);
    const [left, right] = swaps ? [b, a] : [a, b];
    const keys = between.filter((edge) => isKeyBetween(edge, a.set, b.set));
    const passing = (tests: readonly Edge[]): number =>
      tests.reduce((rows, edge) => rows * (shares.get(edge) ?? 1), a.rows * b.rows);
    const work = left.rows * (mode === 'bounded' ? 1 : STORING) + right.rows * STORING + passing(keys);
    const rows = Math.max(1, passing(between));
    return { tree: [left.tree, right.tree], set: a.set | b.set, rows, cost: a.cost + b.cost + work, isFedBack: left.isFedBack };
  };
  return (leaves.length <= MAX_EXACT ? exhaustive(leaves, edges, combine) : greedy(leaves, edges, combine)).tree;
}

/** The cheapest way to join each set of inputs, from those for its subsets. It has a cross product only if all ways do. */
function exhaustive(leaves: readonly Candidate[], edges: readonly Edge[], combine: Combine): Candidate {
  const best: (Candidate & { readonly crosses: number })[] = [];
  leaves.forEach((leaf, index) => (best[1 << index] = { ...leaf, crosses: 0 }));
  for (let set = 3; set < 1 << leaves.length; set++) {
    // The first part has the set's first input, so that equal costs leave the order as written.
    for (let second = (set - 1) & set; second > 0; second = (second - 1) & set) {
      if (second & set & -set) continue;
      const [a, b] = [best[set ^ second], best[second]];
      const between = edgesBetween(edges, a.set, b.set);
      const crosses = a.crosses + b.crosses + Number(between.length === 0);
      const known = best.at(set);
      if (known && known.crosses < crosses) continue;
      const candidate = combine(a, b, between);
      if (!known || crosses < known.crosses || candidate.cost <= known.cost) best[set] = { ...candidate, crosses };
    }
  }
  return best[best.length - 1];
}

/** Joins the two connected trees that make the fewest rows, until there is one. */
function greedy(leaves: readonly Candidate[], allEdges: readonly Edge[], combine: Combine): Candidate {
  let trees = [...leaves];
  let edges = allEdges;
  const pairsWith = (a: Candidate, others: readonly Candidate[]): Candidate[] => {
    const touching = edges.filter(({ needs }) => (needs & a.set) !== 0n);
    return others.flatMap((b) => {
      const between = edgesBetween(touching, a.set, b.set);
      return between.length > 0 ? [combine(a, b, between)] : [];
    });
  };
  let pairs = trees.flatMap((tree, index) => pairsWith(tree, trees.slice(index + 1)));
  while (trees.length > 1) {
    const [smallest, next] = trees.toSorted((a, b) => a.rows - b.rows);
    const joined = pairs.length > 0 ? pairs.reduce((a, b) => (b.rows < a.rows ? b : a)) : combine(smallest, next, []);
    const isApart = ({ set }: Candidate): boolean => (set & joined.set) === 0n;
    trees = trees.filter(isApart);
    edges = edges.filter(({ needs }) => !isWithin(needs, joined.set));
    pairs = [...pairs.filter(isApart), ...pairsWith(joined, trees)];
    trees.push(joined);
  }
  return trees[0];
}
