/** ORDER BY, DISTINCT ON, LIMIT and OFFSET. */
import { notSupported, SqlError, SqlState } from '../../errors.ts';
import { type Expr, type QueryExpr, type SelectBody, startOf } from '../../parser/ast.ts';
import type { OrderKey } from '../../plan/command.ts';
import { referencesOf, sameExpression, someNode } from '../../plan/expressions.ts';
import type { Plan, SortKey } from '../../plan/plan.ts';
import { checkComparable, coerceArgument, INT8, settle } from '../expressions/coerce.ts';
import { columnNameOf } from '../expressions/column-name.ts';
import { valueOf } from '../expressions/constants.ts';
import { bindOperand } from '../expressions/expression.ts';
import { rowLevel, type Site } from '../expressions/site.ts';
import { findOutput, type Output } from './select-list.ts';

/** Keys are indexes into the outputs. Those that are not selected become `hidden` outputs, after the others. */
export interface Ordering {
  readonly order: readonly OrderKey[];
  readonly distinctOn?: readonly number[];
  readonly hidden: readonly Output[];
}

export function bindOrdering(query: QueryExpr, body: SelectBody, visible: readonly Output[], site: Site): Ordering {
  const outputs = [...visible];
  const addOutput = (key: Expr, clause: string): number => {
    const operand = bindOperand(key, { ...site, clause });
    const { position } = operand;
    const value = settle(site.binder, operand);
    if (query.body.kind === 'setOperation' && value.kind !== 'column') {
      const detail = 'Only result column names can be used, not expressions or functions.';
      throw new SqlError(SqlState.FeatureNotSupported, 'invalid UNION/INTERSECT/EXCEPT ORDER BY clause', { position, detail });
    }
    const index = outputs.findIndex((output) => sameExpression(output.value, value));
    if (index >= 0) return index;
    if (body.distinct) {
      const message = 'for SELECT DISTINCT, ORDER BY expressions must appear in select list';
      throw new SqlError(SqlState.InvalidColumnReference, message, { position });
    }
    return outputs.push({ position, value, name: columnNameOf(key) }) - 1;
  };
  const indexOf = (key: Expr, clause: string): number => {
    const index = findOutput(key, visible, clause) ?? addOutput(key, clause);
    checkComparable(outputs[index].value.type, clause === 'ORDER BY' ? 'ordering' : 'equality', startOf(key));
    return index;
  };
  const order = query.orderBy.map(({ value, descending, nullsFirst }) => ({
    column: indexOf(value, 'ORDER BY'),
    descending,
    nullsFirst,
  }));
  const distinctOn = body.distinctOn?.map((key) => indexOf(key, 'DISTINCT ON'));
  if (body.distinctOn && distinctOn) checkDistinctOn(body.distinctOn, distinctOn, order);
  return { order, distinctOn, hidden: outputs.slice(visible.length) };
}

/** No other key of ORDER BY may come before one of DISTINCT ON. */
function checkDistinctOn(written: readonly Expr[], distinctOn: readonly number[], order: readonly OrderKey[]): void {
  const firstOther = order.findIndex(({ column }) => !distinctOn.includes(column));
  if (firstOther < 0) return;
  const late = distinctOn.findIndex((key) => !order.slice(0, firstOther).some(({ column }) => column === key));
  if (late < 0) return;
  const message = 'SELECT DISTINCT ON expressions must match initial ORDER BY expressions';
  throw new SqlError(SqlState.InvalidColumnReference, message, { position: startOf(written[late]) });
}

function sortKeys({ columns }: Plan, order: readonly OrderKey[]): SortKey[] {
  return order.map((key) => ({ ...key, column: columns[key.column].id }));
}

export function firstOfEach(input: Plan, distinctOn: readonly number[], order: readonly OrderKey[]): Plan {
  const { columns } = input;
  const keys = sortKeys(
    input,
    order.filter(({ column }) => !distinctOn.includes(column)),
  );
  return {
    kind: 'sort',
    input,
    keys,
    offset: 0,
    limit: 1,
    partitionBy: [...new Set(distinctOn)].map((key) => columns[key].id),
    columns,
  };
}

/** What sorts and cuts the rows, if anything must. */
export function bindSort(
  site: Site,
  query: QueryExpr,
  order: readonly OrderKey[],
  keepsOrder: boolean,
): ((input: Plan) => Plan) | undefined {
  const offset = bindCount(site, query.offset, 'OFFSET') ?? 0;
  const limit = bindCount(site, query.limit, 'LIMIT');
  if (query.withTies && query.limit?.kind === 'null') {
    throw new SqlError(SqlState.InvalidRowCountInLimitClause, 'row count cannot be null in FETCH FIRST ... WITH TIES clause');
  }
  if (limit === undefined && offset === 0 && (order.length === 0 || !keepsOrder)) return undefined;
  const cut = limit === undefined ? {} : { limit, ...(query.withTies && { withTies: true }) };
  return (input) => ({ kind: 'sort', input, keys: sortKeys(input, order), offset, ...cut, columns: input.columns });
}

function bindCount(site: Site, expr: Expr | undefined, clause: 'LIMIT' | 'OFFSET'): number | undefined {
  if (!expr) return undefined;
  const position = startOf(expr);
  const count = coerceArgument(site.binder, bindOperand(expr, rowLevel(site, clause)), INT8, clause);
  const own = referencesOf([count]).find(({ id }) => site.scope.rangeOf(id));
  if (own) {
    const message = `argument of ${clause} must not contain variables`;
    throw new SqlError(SqlState.InvalidColumnReference, message, { position: site.binder.referencePositions.get(own) });
  }
  if (referencesOf([count]).length > 0 || someNode(count, ({ kind }) => kind === 'subquery')) {
    throw notSupported(`a subquery or an outer column in ${clause}`, { position, hint: 'Filter on row_number() instead.' });
  }
  const value = valueOf(site.binder, { value: count, position });
  if (value === null) return undefined;
  if (Number(value) >= 0) return Math.min(Number(value), Number.MAX_SAFE_INTEGER);
  const code = clause === 'LIMIT' ? SqlState.InvalidRowCountInLimitClause : SqlState.InvalidRowCountInResultOffsetClause;
  throw new SqlError(code, `${clause} must not be negative`, { position });
}
