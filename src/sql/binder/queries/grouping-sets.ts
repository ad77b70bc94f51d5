/** GROUPING SETS, ROLLUP and CUBE: an aggregate for each set, all over one input. */
import { SqlError, SqlState } from '../../errors.ts';
import type { Expr, GroupItem } from '../../parser/ast.ts';
import { constant, outerReferencesOf, reference } from '../../plan/expressions.ts';
import type { Aggregate, Plan, PlanColumn } from '../../plan/plan.ts';
import { withFreshIds } from '../../plan/renumber.ts';
import { nodesOf, rewriteUpwards } from '../../plan/walk.ts';
import type { Binder } from '../binder.ts';

/** The indexes of some keys. */
type KeySet = readonly number[];

/** As in Postgres. */
const MAX_SETS = 4096;
const MAX_CUBE = 12;

/** The sets that a GROUP BY stands for. `indexOf` is called once for each key, in the order they are written. */
export function expandSets(items: readonly GroupItem[], distinct: boolean, indexOf: (key: Expr) => number | undefined): KeySet[] {
  const expand = (item: GroupItem): KeySet[] => {
    if (item.kind === 'list') return [item.keys.map(indexOf).filter((index) => index !== undefined)];
    if (item.kind === 'cube' && item.items.length > MAX_CUBE) {
      throw new SqlError(SqlState.TooManyColumns, `CUBE is limited to ${MAX_CUBE} elements`, { position: item.position });
    }
    const parts = item.items.flatMap(expand);
    checkCount(parts.length);
    if (item.kind === 'sets') return parts;
    if (item.kind === 'cube') return product(parts.map((part) => [part, []]));
    return [...parts.map((_, dropped) => parts.slice(0, parts.length - dropped).flat()), []];
  };
  const sets = product(items.map(expand)).map((set) => [...new Set(set)].sort((a, b) => a - b));
  return distinct ? [...new Map(sets.map((set) => [set.join(), set])).values()] : sets;
}

function product(factors: readonly (readonly KeySet[])[]): KeySet[] {
  checkCount(factors.reduce((count, { length }) => count * length, 1));
  return factors.reduce<KeySet[]>((sets, factor) => sets.flatMap((set) => factor.map((more) => [...set, ...more])), [[]]);
}

function checkCount(count: number): void {
  if (count > MAX_SETS) throw new SqlError(SqlState.StatementTooComplex, `too many grouping sets present (maximum ${MAX_SETS})`);
}

/** `whole` groups by every key. The result has its columns, NULL for a key outside a row's set, and then those of `masks`. */
export function aggregateSets(
  binder: Binder,
  whole: Aggregate,
  sets: readonly KeySet[],
  masks: readonly { readonly column: PlanColumn; readonly keys: KeySet }[],
): Plan {
  const columns = [...whole.columns, ...masks.map(({ column }) => column)];
  const branch = (set: KeySet, input: Plan): Plan => {
    const isKept = (index: number): boolean => index >= whole.keys.length || set.includes(index);
    const keys = whole.keys.filter((_, index) => isKept(index));
    const expressions = [
      ...whole.columns.map((column, index) => (isKept(index) ? reference(column) : constant(null, column.type))),
      ...masks.map((mask) =>
        constant(
          mask.keys.reduce((bits, key) => bits * 2 + Number(!set.includes(key)), 0),
          mask.column.type,
        ),
      ),
    ];
    return {
      kind: 'project',
      input: { ...whole, input, keys, columns: whole.columns.filter((_, i) => isKept(i)) },
      expressions,
      columns,
    };
  };
  const { input } = whole;
  if (sets.length === 1) return branch(sets[0], input);
  const fresh = (plan: Plan): Plan => withFreshIds(plan, () => binder.nextId());
  if (outerReferencesOf(input).size > 0 || nodesOf(input).some(({ kind }) => kind === 'feedback')) {
    return { kind: 'union', inputs: sets.map((set) => fresh(branch(set, input))), columns };
  }
  // Each branch is renumbered over a stand-in, so that the input itself is not copied.
  const id = binder.nextId();
  const standIn: Plan = { kind: 'values', rows: [], columns: input.columns };
  const share = (node: Plan): Plan | undefined =>
    node.kind === 'values' ? { kind: 'shared', id, input, columns: node.columns } : undefined;
  return { kind: 'union', inputs: sets.map((set) => rewriteUpwards(fresh(branch(set, standIn)), share)), columns };
}
