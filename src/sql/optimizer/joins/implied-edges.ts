import type { ColumnId, Expression } from '../../plan/expression.ts';
import { comparison } from '../../plan/expressions.ts';
import type { Edge, InputSet } from './graph.ts';

/** A class has an edge for every pair of its columns. */
const MAX_CLASS = 8;

interface EqualClass {
  readonly members: Map<ColumnId, { readonly column: Expression; readonly input: InputSet }>;
  readonly edges: Edge[];
}

/** `a = b AND b = c` also lets the inputs of `a` and `c` be joined first. */
export function withImpliedEdges(edges: readonly Edge[]): Edge[] {
  const classes = classesOf(edges).filter(({ members }) => {
    const inputs = new Set([...members.values()].map(({ input }) => input));
    return members.size > 2 && members.size <= MAX_CLASS && inputs.size === members.size;
  });
  const replaced = new Set(classes.flatMap((found) => found.edges));
  const pairs = classes.flatMap(({ members }, equalClass) =>
    [...members.values()].flatMap((a, index, all) =>
      all.slice(index + 1).map((b): Edge => ({
        condition: comparison('=', a.column, b.column),
        needs: a.input | b.input,
        sides: [a.input, b.input],
        equalClass,
      })),
    ),
  );
  return [...pairs, ...edges.filter((edge) => !replaced.has(edge))];
}

function classesOf(edges: readonly Edge[]): EqualClass[] {
  let classes: EqualClass[] = [];
  for (const edge of edges) {
    const { condition, sides } = edge;
    if (!sides || condition.kind !== 'compare' || condition.operator !== '=') continue;
    const { left, right } = condition;
    if (left.kind !== 'column' || right.kind !== 'column') continue;
    const touched = classes.filter(({ members }) => members.has(left.id) || members.has(right.id));
    const members = new Map(touched.flatMap((found) => [...found.members]));
    members.set(left.id, { column: left, input: sides[0] }).set(right.id, { column: right, input: sides[1] });
    classes = [
      ...classes.filter((found) => !touched.includes(found)),
      { members, edges: [...touched.flatMap((found) => found.edges), edge] },
    ];
  }
  return classes;
}
