import type { Alias as AliasNode, Node, SelectStmt, WithClause } from 'libpg-query';
import type { Alias, CommonTable, Expr, FromItem, OrderItem, QueryExpr, SelectBody, SelectItem } from '../ast.ts';
import type { QueryStatement } from '../statement-ast.ts';
import { readExpr, readExprs, readOptionalExpr } from './expression.ts';
import { featureName } from './feature-names.ts';
import { readExpressionAt } from './fragment.ts';
import type { Reader } from './reader.ts';
import { readTableFunction } from './table-function.ts';

const SELECT_FIELDS = [
  'withClause',
  'distinctClause',
  'targetList',
  'fromClause',
  'whereClause',
  'groupClause',
  'havingClause',
  'valuesLists',
  'sortClause',
  'limitCount',
  'limitOffset',
  'limitOption',
  'op',
];

/** A statement's outermost query, which claims the EMIT and SUBSCRIBE that were lifted. */
export function readQueryStatement(reader: Reader, node: Node | undefined): QueryStatement {
  const { emitOnClose, subscribe } = reader.lifted;
  reader.lifted.emitOnClose = undefined;
  const query = { ...readQuery(reader, node), emitOnClose };
  if (!subscribe) return { kind: 'select', query };
  return { kind: 'subscribe', query, after: subscribe.after && readExpressionAt(reader, subscribe.after) };
}

export function readQuery(reader: Reader, node: Node | undefined): QueryExpr {
  if (!node || !('SelectStmt' in node)) throw reader.refuse('a statement other than a query in this place', node);
  const select = node.SelectStmt;
  if (select.op && select.op !== 'SETOP_NONE') throw reader.refuse(featureName(select.op), select.rarg);
  if (select.limitOption === 'LIMIT_OPTION_WITH_TIES') throw reader.refuse('WITH TIES', select.limitCount);
  reader.allow(select, SELECT_FIELDS);
  return reader.nested(() => ({
    with: readWith(reader, select.withClause),
    body: select.valuesLists
      ? { kind: 'values', rows: select.valuesLists.map((row) => readExprs(reader, reader.list(row))) }
      : readSelectBody(reader, select),
    orderBy: (select.sortClause ?? []).map((item) => readOrderItem(reader, item)),
    limit: readOptionalExpr(reader, select.limitCount),
    offset: readOptionalExpr(reader, select.limitOffset),
  }));
}

export function readWith(reader: Reader, clause: WithClause | undefined): CommonTable[] {
  if (!clause) return [];
  reader.position(clause);
  reader.allow(clause, ['ctes']);
  return (clause.ctes ?? []).map((node) => {
    if (!('CommonTableExpr' in node)) throw reader.unknown(node);
    const table = node.CommonTableExpr;
    const position = reader.position(table);
    // [NOT] MATERIALIZED changes no result while a query can read a table only once.
    reader.allow(table, ['ctename', 'aliascolnames', 'ctequery', 'ctematerialized']);
    return {
      name: table.ctename ?? '',
      columns: reader.strings(table.aliascolnames),
      query: readQuery(reader, table.ctequery),
      position,
    };
  });
}

function readSelectBody(reader: Reader, select: SelectStmt): SelectBody {
  const { distinctClause, fromClause = [] } = select;
  if (distinctClause?.some((node) => Object.keys(node).length > 0)) throw reader.refuse('DISTINCT ON', distinctClause);
  if (fromClause.length > 1) throw reader.refuse('more than one relation in FROM', fromClause[1]);
  return {
    kind: 'select',
    distinct: distinctClause !== undefined,
    items: readSelectItems(reader, select.targetList),
    from: fromClause.length > 0 ? readFromItem(reader, fromClause[0]) : undefined,
    where: readOptionalExpr(reader, select.whereClause),
    groupBy: select.groupClause?.flatMap((node) => readGroupKeys(reader, node)),
    having: readOptionalExpr(reader, select.havingClause),
  };
}

export function readSelectItems(reader: Reader, nodes: readonly Node[] = []): SelectItem[] {
  return nodes.map((node) => {
    if (!('ResTarget' in node)) throw reader.unknown(node);
    reader.allow(node.ResTarget, ['name', 'val']);
    return { value: readExpr(reader, node.ResTarget.val), alias: node.ResTarget.name };
  });
}

function readGroupKeys(reader: Reader, node: Node): readonly Expr[] {
  if ('GroupingSet' in node && node.GroupingSet.kind === 'GROUPING_SET_EMPTY') return [];
  const key = readExpr(reader, node);
  return key.kind === 'row' ? key.args : [key];
}

function readOrderItem(reader: Reader, node: Node): OrderItem {
  if (!('SortBy' in node)) throw reader.unknown(node);
  const { node: key, sortby_dir: direction, sortby_nulls: nulls } = node.SortBy;
  const value = readExpr(reader, key);
  reader.allow(node.SortBy, ['node', 'sortby_dir', 'sortby_nulls']);
  const descending = direction === 'SORTBY_DESC';
  return { value, descending, nullsFirst: nulls === 'SORTBY_NULLS_DEFAULT' ? descending : nulls === 'SORTBY_NULLS_FIRST' };
}

function readFromItem(reader: Reader, node: Node): FromItem {
  if ('RangeVar' in node) {
    const relation = reader.relationName(node.RangeVar);
    return { kind: 'relation', relation, alias: readAlias(reader, node.RangeVar.alias), position: relation.position };
  }
  if ('RangeSubselect' in node) {
    const { subquery, alias } = node.RangeSubselect;
    reader.allow(node.RangeSubselect, ['subquery', 'alias']);
    return { kind: 'subquery', query: readQuery(reader, subquery), alias: readAlias(reader, alias), position: reader.position({}) };
  }
  if ('RangeFunction' in node) {
    const item = readTableFunction(reader, node.RangeFunction, (subquery) => readQuery(reader, subquery));
    return { ...item, alias: readAlias(reader, node.RangeFunction.alias) };
  }
  if ('JoinExpr' in node) throw reader.refuse('JOIN', node.JoinExpr.rarg);
  throw reader.unknown(node);
}

function readAlias(reader: Reader, alias: AliasNode | undefined): Alias | undefined {
  return alias && { name: alias.aliasname ?? '', columns: reader.strings(alias.colnames) };
}
