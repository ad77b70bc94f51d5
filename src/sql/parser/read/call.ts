/** Calls, with the clauses of aggregates and window functions. */
import type { FuncCall, Node, WindowDef } from 'libpg-query';
import { SqlError, SqlState } from '../../errors.ts';
import type { Call, Expr, FrameClause, FrameEdge, OrderItem, OverClause } from '../ast.ts';
import type { Reader } from './reader.ts';

type ReadExpr = (reader: Reader, node: Node | undefined) => Expr;

const CALL_FIELDS = [
  'funcname',
  'args',
  'agg_star',
  'agg_distinct',
  'agg_filter',
  'agg_order',
  'agg_within_group',
  'over',
  'funcformat',
];

/** The bits of Postgres's `frameOptions`. Each bit of a frame's end is the next after that of its start. */
const FRAME = {
  written: 0x1,
  rows: 0x4,
  groups: 0x8,
  startCurrent: 0x200,
  startPreceding: 0x800,
  startFollowing: 0x2000,
  excludeCurrentRow: 0x8000,
  excludeGroup: 0x10000,
  excludeTies: 0x20000,
};

export function readCall(reader: Reader, node: FuncCall, read: ReadExpr): Call {
  const name = reader.qualifiedName(reader.strings(node.funcname), reader.position(node));
  reader.allow(node, CALL_FIELDS);
  const { args = [] } = node;
  return {
    kind: 'call',
    ...name,
    args: args.map((arg) => read(reader, 'NamedArgExpr' in arg ? arg.NamedArgExpr.arg : arg)),
    names: args.some((arg) => 'NamedArgExpr' in arg) ? readArgumentNames(reader, args) : undefined,
    star: node.agg_star ?? false,
    distinct: node.agg_distinct ?? false,
    orderBy: readOrderBy(reader, node.agg_order, read),
    withinGroup: node.agg_within_group ?? false,
    filter: node.agg_filter && read(reader, node.agg_filter),
    over: node.over && readOverClause(reader, node.over, read),
  };
}

function readArgumentNames(reader: Reader, args: readonly Node[]): (string | undefined)[] {
  const names: (string | undefined)[] = [];
  for (const arg of args) {
    const name = 'NamedArgExpr' in arg ? arg.NamedArgExpr.name : undefined;
    if (name === undefined ? names.at(-1) !== undefined : names.includes(name)) {
      const message = name ? `argument name "${name}" used more than once` : 'positional argument cannot follow named argument';
      throw new SqlError(SqlState.SyntaxError, message, { position: reader.positionWithin(arg) });
    }
    names.push(name);
  }
  return names;
}

export function readOrderBy(reader: Reader, nodes: readonly Node[] | undefined, read: ReadExpr): OrderItem[] {
  return (nodes ?? []).map((node) => {
    if (!('SortBy' in node)) throw reader.unknown(node);
    const { node: key, sortby_dir: direction, sortby_nulls: nulls, useOp } = node.SortBy;
    const value = read(reader, key);
    const operator = reader.strings(useOp).join('.');
    if (useOp && operator !== '<' && operator !== '>') {
      const position = reader.position(node.SortBy);
      throw new SqlError(SqlState.WrongObjectType, `operator ${operator} is not a valid ordering operator`, { position });
    }
    const descending = direction === 'SORTBY_DESC' || operator === '>';
    return { value, descending, nullsFirst: nulls === 'SORTBY_NULLS_DEFAULT' ? descending : nulls === 'SORTBY_NULLS_FIRST' };
  });
}

export function readOverClause(reader: Reader, node: WindowDef, read: ReadExpr): OverClause {
  const name = node.name ?? node.refname;
  return {
    position: reader.position(node),
    base: name === undefined ? undefined : { name, copies: node.name === undefined },
    partitionBy: (node.partitionClause ?? []).map((key) => read(reader, key)),
    orderBy: readOrderBy(reader, node.orderClause, read),
    frame: readFrame(reader, node, read),
  };
}

function readFrame(
  reader: Reader,
  { frameOptions = 0, startOffset, endOffset }: WindowDef,
  read: ReadExpr,
): FrameClause | undefined {
  const has = (bit: number): boolean => (frameOptions & bit) !== 0;
  if (!has(FRAME.written)) return undefined;
  const edge = (shift: number, offset: Node | undefined): FrameEdge => {
    if (has(FRAME.startPreceding << shift)) return { kind: 'preceding', offset: read(reader, offset) };
    if (has(FRAME.startFollowing << shift)) return { kind: 'following', offset: read(reader, offset) };
    return { kind: has(FRAME.startCurrent << shift) ? 'current' : 'unbounded' };
  };
  return {
    unit: has(FRAME.rows) ? 'rows' : has(FRAME.groups) ? 'groups' : 'range',
    start: edge(0, startOffset),
    end: edge(1, endOffset),
    exclude: has(FRAME.excludeCurrentRow)
      ? 'currentRow'
      : has(FRAME.excludeGroup)
        ? 'group'
        : has(FRAME.excludeTies)
          ? 'ties'
          : 'none',
  };
}
