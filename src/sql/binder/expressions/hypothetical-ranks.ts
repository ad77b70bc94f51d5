/** `rank(15) WITHIN GROUP (ORDER BY x)` and its kin count the rows that would come before a given one. */
import { SqlError, SqlState } from '../../errors.ts';
import type { Call, Expr, OrderItem, Position } from '../../parser/ast.ts';

export function isHypotheticalRank({ name, withinGroup }: Call): boolean {
  return withinGroup && ['rank', 'dense_rank', 'percent_rank', 'cume_dist'].includes(name);
}

function sortsBefore({ value, descending, nullsFirst }: OrderItem, given: Expr, position: Position): Expr {
  const isNull = (arg: Expr, holds: boolean): Expr => ({ kind: 'is', arg, test: 'null', negated: !holds, position });
  const byValue: Expr = { kind: 'operator', operator: descending ? '>' : '<', left: value, right: given, position };
  const byNulls: Expr = { kind: 'and', args: [isNull(value, nullsFirst), isNull(given, !nullsFirst)], position };
  return { kind: 'or', args: [byValue, byNulls], position };
}

/** The same value, spelled with filtered counts. */
export function spellAsCounts(call: Call): Expr {
  const { name, args, orderBy, filter, position } = call;
  if (args.length !== orderBy.length) {
    throw new SqlError(SqlState.UndefinedFunction, `${name} needs one argument for each value that it orders by`, { position });
  }
  const all = (...conditions: Expr[]): Expr => ({ kind: 'and', args: conditions, position });
  const precedes = orderBy.reduceRight<Expr>((onTie, item, index) => {
    const ties: Expr = { kind: 'isDistinct', left: item.value, right: args[index], negated: true, position };
    return { kind: 'or', args: [sortsBefore(item, args[index], position), all(ties, onTie)], position };
  }, { kind: 'boolean', value: name === 'cume_dist', position });

  const total: Call = { ...call, name: 'count', args: [], star: true, orderBy: [], withinGroup: false };
  const before: Call = { ...total, filter: filter ? all(filter, precedes) : precedes };
  const one: Expr = { kind: 'number', text: '1', position };
  const next = (left: Expr): Expr => ({ kind: 'operator', operator: '+', left, right: one, position });
  const share = (arg: Expr, right: Expr): Expr => {
    const left: Expr = { kind: 'cast', arg, type: { name: 'float8', modifiers: [], position }, orNull: false, position };
    return { kind: 'operator', operator: '/', left, right, position };
  };
  if (name === 'percent_rank') return share(before, { kind: 'greatest', args: [total, one], position });
  if (name === 'cume_dist') return share(next(before), next(total));
  const row: Expr = { kind: 'row', args: orderBy.map(({ value }) => value), explicit: true, position };
  return next(name === 'rank' ? before : { ...before, args: [row], star: false, distinct: true });
}
