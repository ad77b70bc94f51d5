/** The keys and indexes that a scan could read, and the stretch of each that a filter leaves. */
import type { Comparison, Expression } from '../plan/expression.ts';
import { reference, sameExpression, substitute } from '../plan/expressions.ts';
import type { Access, KeyBound, Scan } from '../plan/plan.ts';
import type { RelationId, Statistics } from '../plan/relation.ts';
import { compareValues } from '../types/compare.ts';
import type { Value } from '../types/value.ts';
import type { RuleContext } from './rule.ts';

interface PathKey {
  /** In terms of the scan's columns. */
  readonly value: Expression;
  /** The relation's column that it is, if it is one. */
  readonly column: number | undefined;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
  readonly canBeNull: boolean;
}

export interface AccessPath {
  readonly index?: RelationId;
  readonly name: string;
  readonly keys: readonly PathKey[];
  readonly isUnique: boolean;
}

export interface Choice {
  readonly access: Access;
  readonly isNarrowed: boolean;
  /** Each prefix finds one row at most. */
  readonly isPoint: boolean;
  /** Of the relation's rows. */
  share(statistics: Statistics | undefined): number;
}

const MOST_PREFIXES = 10_000;
/** Guesses, where there are no statistics. */
const EQUAL_SHARE = 0.005;
const RANGE_SHARE = 0.05;
const MIRRORED: Partial<Record<Comparison, Comparison>> = { '=': '=', '<': '>', '<=': '>=', '>': '<', '>=': '<=' };

/** A relabelling without a modifier changes no value. */
export function withoutRelabel(expression: Expression): Expression {
  return expression.kind === 'relabel' && expression.type.modifier === undefined ? withoutRelabel(expression.arg) : expression;
}

/** A partial index counts only if each part of its predicate is among `conjuncts`. */
export function accessPathsOf(scan: Scan, conjuncts: readonly Expression[], { catalog }: RuleContext): AccessPath[] {
  const relation = scan.part === 'rows' ? catalog.get(scan.relation) : undefined;
  if (!relation) return [];
  const columns = new Map(scan.columns.map((column, index) => [index, reference(column)]));
  const keyOf = (stored: Expression, descending: boolean, nullsFirst: boolean): PathKey => {
    const column = stored.kind === 'column' ? stored.id : undefined;
    return { value: substitute(stored, columns), column, descending, nullsFirst, canBeNull: column === undefined || !relation.columns[column].notNull };
  };
  const paths: AccessPath[] = [];
  if (relation.kind === 'table' && relation.primaryKey && relation.key.every((column) => columns.has(column))) {
    const keys = relation.key.map((id) => keyOf({ kind: 'column', id, type: relation.columns[id].type }, false, false));
    paths.push({ name: relation.primaryKey.name, keys, isUnique: true });
  }
  for (const { id, name, keys, predicate, unique, dependencies } of catalog.indexesOf(relation.id)) {
    // A plain view's scan may be older than a column that the index reads.
    if (!dependencies[0].columns.every((column) => columns.has(column))) continue;
    const needed = predicate ? [substitute(predicate.value, columns)].flatMap((each) => (each.kind === 'and' ? each.args : [each])) : [];
    if (!needed.every((part) => conjuncts.some((conjunct) => sameExpression(part, conjunct)))) continue;
    paths.push({ index: id, name, keys: keys.map((key) => keyOf(key.value, key.descending, key.nullsFirst)), isUnique: unique !== undefined });
  }
  return paths;
}

/** The conjunct as `key operator constant`, or `key IN (constants)`. */
function restriction(conjunct: Expression, key: Expression): { operator: Comparison; values: Value[] } | undefined {
  const isKey = (operand: Expression): boolean => sameExpression(withoutRelabel(operand), key);
  const constants = (list: readonly Expression[]): Value[] | undefined =>
    list.every((item) => item.kind === 'constant') ? list.map(({ value }) => value).filter((value) => value !== null) : undefined;
  if (conjunct.kind === 'in' && isKey(conjunct.arg)) {
    const values = constants(conjunct.list);
    return values && { operator: '=', values };
  }
  if (conjunct.kind !== 'compare' || !MIRRORED[conjunct.operator]) return undefined;
  const [operator, other] = isKey(conjunct.left) ? [conjunct.operator, conjunct.right] : [MIRRORED[conjunct.operator], conjunct.left];
  const values = isKey(conjunct.left) || isKey(conjunct.right) ? constants([other]) : undefined;
  return operator && values?.length === 1 ? { operator, values } : undefined;
}

export function narrow(path: AccessPath, conjuncts: readonly Expression[]): Choice {
  let prefixes: Value[][] = [[]];
  let low: KeyBound | undefined;
  let high: KeyBound | undefined;
  const counts: number[] = [];
  for (const key of path.keys) {
    const restrictions = conjuncts.flatMap((conjunct) => restriction(conjunct, key.value) ?? []);
    const equal = restrictions.find(({ operator, values }) => operator === '=' && values.length * prefixes.length <= MOST_PREFIXES);
    if (!equal) {
      for (const { operator, values: [value] } of restrictions) {
        const bound = { value, inclusive: operator.length === 2 };
        if (operator.startsWith('>') && (!low || compareValues(value, low.value) > 0)) low = bound;
        if (operator.startsWith('<') && (!high || compareValues(value, high.value) < 0)) high = bound;
      }
      break;
    }
    const values = equal.values.toSorted(compareValues).filter((value, i, all) => i === 0 || compareValues(value, all[i - 1]) !== 0);
    prefixes = prefixes.flatMap((prefix) => (key.descending ? values.toReversed() : values).map((value) => [...prefix, value]));
    counts.push(values.length);
  }
  const ranged = low || high ? path.keys[counts.length] : undefined;
  let [from, to] = ranged?.descending ? [high, low] : [low, high];
  // No comparison is true of NULL, so an open end stops short of the NULLs.
  if (ranged?.canBeNull && ranged.nullsFirst) from ??= { value: null, inclusive: false };
  else if (ranged?.canBeNull) to ??= { value: null, inclusive: false };
  return {
    access: { index: path.index, name: path.name, prefixes, from, to, backward: false },
    isNarrowed: counts.length > 0 || ranged !== undefined,
    isPoint: path.isUnique && counts.length === path.keys.length,
    share(statistics): number {
      const of = ({ column }: PathKey): Statistics['columns'][number] | undefined => (column === undefined ? undefined : statistics?.columns[column]);
      const equalShare = counts.reduce((share, count, i) => share * Math.min(1, count / (of(path.keys[i])?.distinct || 1 / EQUAL_SHARE)), 1);
      const sample = ranged && of(ranged)?.sample;
      if (!sample?.length) return equalShare * (ranged ? RANGE_SHARE : 1);
      const within = sample.filter((value) => (!low || compareValues(value, low.value) >= 0) && (!high || compareValues(value, high.value) <= 0));
      return (equalShare * (within.length + 0.5)) / (sample.length + 1);
    },
  };
}
