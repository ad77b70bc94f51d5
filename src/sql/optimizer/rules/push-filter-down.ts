import { isHarmless, isHarmlessCall } from '../../plan/effects.ts';
import type { ColumnId, Expression } from '../../plan/expression.ts';
import { columnsRead, conjunctsOf, reference, substitute } from '../../plan/expressions.ts';
import { filter } from '../../plan/nodes.ts';
import type { Plan } from '../../plan/plan.ts';
import { expressionsOf, mapInputs } from '../../plan/walk.ts';
import { hasOneSpelling } from '../../types/compare.ts';

/**
 * Moves conjuncts below the nodes that only pass their columns on, so rejected rows cost less.
 *
 * A filter never passes what can fail or can call a row late, since the rows that it rejects would no longer be reported.
 */
export function pushFilterDown(node: Plan): Plan | undefined {
  if (node.kind !== 'filter' || !isHarmless(node.predicate)) return undefined;
  return push(conjunctsOf(node.predicate), node.input);
}

function push(conjuncts: readonly Expression[], node: Plan): Plan {
  const passed = conjuncts.length > 0 ? columnsPassedOn(node) : undefined;
  if (!passed) return filter(node, conjuncts);
  const canMove = (conjunct: Expression): boolean => columnsRead([conjunct]).every((id) => passed.has(id));
  const moved = conjuncts.filter(canMove).map((conjunct) => substitute(conjunct, passed));
  const staying = conjuncts.filter((conjunct) => !canMove(conjunct));
  const below = mapInputs(node, (input) => push(moved, input));
  return filter(below, staying);
}

/** The columns that a filter may as well test below `node`, as its input has them. Undefined if no filter may pass. */
function columnsPassedOn(node: Plan): Map<ColumnId, Expression> | undefined {
  if (!('input' in node) || !expressionsOf(node).every(isHarmless)) return undefined;
  const wholeInput = (): Map<ColumnId, Expression> => new Map(node.input.columns.map((column) => [column.id, reference(column)]));
  const plainColumns = (expressions: readonly Expression[], test: (column: Expression) => boolean): Map<ColumnId, Expression> =>
    new Map(expressions.flatMap((item, index) => (item.kind === 'column' && test(item) ? [[node.columns[index].id, item]] : [])));
  switch (node.kind) {
    case 'project':
      return plainColumns(node.expressions, () => true);
    case 'window':
      // Taking a row away can split a session.
      return node.windows.kind === 'session' || node.timing ? undefined : wholeInput();
    case 'sort':
      return node.limit === undefined && node.offset === 0 ? wholeInput() : undefined;
    case 'aggregate':
      // Without keys there is a row even for no input.
      if (node.keys.length === 0 || node.window || !node.calls.every(isHarmlessCall)) return undefined;
      // 1.0 and 1.00 are one group, which a filter on the rows could split.
      return plainColumns(node.keys, ({ type }) => hasOneSpelling(type));
    default:
      return undefined;
  }
}
