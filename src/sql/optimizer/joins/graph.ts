/** A tree of inner joins, taken apart so that it can be put together in another order. */
import { isRisky, isVolatile } from '../../plan/effects.ts';
import type { ColumnId, Expression } from '../../plan/expression.ts';
import { columnsRead, conjunctsOf, reference, substitute } from '../../plan/expressions.ts';
import { conditionsOf, filter, keepsIds, narrow } from '../../plan/nodes.ts';
import type { Plan, Project } from '../../plan/plan.ts';
import { mapInputs, rewriteDownwards } from '../../plan/walk.ts';
import { equalitiesOf, joinOn } from './build.ts';
import { withImpliedEdges } from './implied-edges.ts';

/** Bit `i` stands for input `i`. */
export type InputSet = bigint;

export interface Edge {
  readonly condition: Expression;
  /** What must be joined before it is tested. */
  readonly needs: InputSet;
  /** What each side reads, if it can be a key. */
  readonly sides?: readonly [InputSet, InputSet];
  /** Set if it equates two of several columns that are all equal. A join needs only one edge of each such class. */
  readonly equalClass?: number;
}

export interface JoinGraph {
  readonly inputs: readonly Plan[];
  readonly edges: readonly Edge[];
  /** The order in which they were joined. */
  readonly written: JoinTree;
}

/** An input's index, or a left and a right. */
export type JoinTree = number | readonly [JoinTree, JoinTree];

export function setOf(tree: JoinTree): InputSet {
  return typeof tree === 'number' ? 1n << BigInt(tree) : setOf(tree[0]) | setOf(tree[1]);
}

export function isWithin(part: InputSet, whole: InputSet): boolean {
  return (part & whole) === part;
}

/** Those that a join of these two tests. */
export function edgesBetween(edges: readonly Edge[], left: InputSet, right: InputSet): Edge[] {
  const both = left | right;
  return edges
    .filter(({ needs }) => isWithin(needs, both) && !isWithin(needs, left) && !isWithin(needs, right))
    .filter(
      ({ equalClass }, index, all) => equalClass === undefined || all.findIndex((edge) => edge.equalClass === equalClass) === index,
    );
}

export function isKeyBetween({ sides }: Edge, left: InputSet, right: InputSet): boolean {
  return (
    sides !== undefined &&
    ((isWithin(sides[0], left) && isWithin(sides[1], right)) || (isWithin(sides[0], right) && isWithin(sides[1], left)))
  );
}

/** Joins each tree of inner joins in the order that `choose` gives. */
export function reorderJoins(plan: Plan, choose: (graph: JoinGraph) => JoinTree): Plan {
  return rewriteDownwards(plan, (node, visit) => {
    if (node.kind !== 'join' || node.type !== 'inner') return mapInputs(node, visit);
    const reader = new GraphReader(visit);
    const written = reader.read(node);
    const graph = { inputs: reader.inputs, edges: withImpliedEdges(reader.edges), written };
    const input = build(graph, choose(graph));
    const expressions = node.columns.map((column) => substitute(reference(column), reader.aliases));
    const project: Project = { kind: 'project', input, expressions, columns: node.columns };
    return keepsIds(project) ? narrow(input, node.columns) : project;
  });
}

function build(graph: JoinGraph, tree: JoinTree): Plan {
  const conditions = (edges: readonly Edge[]): Expression[] => edges.map(({ condition }) => condition);
  if (typeof tree === 'number')
    return filter(graph.inputs[tree], conditions(graph.edges.filter(({ needs }) => needs === setOf(tree))));
  const [left, right] = tree;
  return joinOn('inner', build(graph, left), build(graph, right), conditions(edgesBetween(graph.edges, setOf(left), setOf(right))));
}

function isPartOfGraph(node: Plan): boolean {
  if (node.kind === 'join') return node.type === 'inner';
  if (node.kind === 'project') return node.expressions.every(({ kind }) => kind === 'column') && isPartOfGraph(node.input);
  return node.kind === 'filter' && !isRisky(node.predicate) && !isVolatile(node.predicate) && isPartOfGraph(node.input);
}

class GraphReader {
  readonly inputs: Plan[] = [];
  readonly edges: Edge[] = [];
  /** The columns of projections between the joins, as columns of the inputs. */
  readonly aliases = new Map<ColumnId, Expression>();
  readonly #owners = new Map<ColumnId, InputSet>();
  readonly #visit: (input: Plan) => Plan;

  constructor(visit: (input: Plan) => Plan) {
    this.#visit = visit;
  }

  read(node: Plan): JoinTree {
    if (node.kind === 'join' && node.type === 'inner')
      return this.#connect([this.read(node.left), this.read(node.right)], conditionsOf(node));
    if (node.kind === 'filter' && isPartOfGraph(node)) return this.#connect(this.read(node.input), conjunctsOf(node.predicate));
    if (node.kind === 'project' && isPartOfGraph(node)) {
      const tree = this.read(node.input);
      node.columns.forEach(({ id }, index) => this.aliases.set(id, substitute(node.expressions[index], this.aliases)));
      return tree;
    }
    const index = this.inputs.push(this.#visit(node)) - 1;
    for (const { id } of node.columns) this.#owners.set(id, setOf(index));
    return index;
  }

  #connect(tree: JoinTree, conditions: readonly Expression[]): JoinTree {
    for (const original of conditions) {
      const condition = substitute(original, this.aliases);
      const reads = this.#inputsRead(condition);
      const sides = equalitiesOf(condition).map(({ left }) => this.#inputsRead(left));
      const isKey = sides.length > 0 && !sides.includes(0n) && (sides[0] & sides[1]) === 0n;
      // What could have gone lower, and has not, is guarded by the joins below it.
      const stays = reads === 0n || isVolatile(condition) || (!isKey && isRisky(condition));
      this.edges.push({ condition, needs: stays ? setOf(tree) : reads, ...(isKey && { sides: [sides[0], sides[1]] }) });
    }
    return tree;
  }

  #inputsRead(expression: Expression): InputSet {
    return columnsRead([expression]).reduce((set, id) => set | (this.#owners.get(id) ?? 0n), 0n);
  }
}
