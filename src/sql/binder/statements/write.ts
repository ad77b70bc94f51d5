/** INSERT, UPDATE and DELETE. */
import { SqlError, SqlState } from '../../errors.ts';
import { type Expr, type Position, type QualifiedName, startOf, type ValuesBody } from '../../parser/ast.ts';
import type { StatementOf } from '../../parser/statement-ast.ts';
import type { WritableDefinition, Write } from '../../plan/command.ts';
import type { Expression } from '../../plan/expression.ts';
import { constant, mapOperands, reference, substitute } from '../../plan/expressions.ts';
import { filter } from '../../plan/nodes.ts';
import type { Plan, PlanColumn } from '../../plan/plan.ts';
import type { ColumnDefinition } from '../../plan/relation.ts';
import type { Binder } from '../binder.ts';
import { coerceToColumn, settle } from '../expressions/coerce.ts';
import { bindCondition, bindOperand } from '../expressions/expression.ts';
import type { Site } from '../expressions/site.ts';
import { type Environment, outermost } from '../queries/environment.ts';
import type { Source } from '../queries/from.ts';
import { planQuery } from '../queries/planning.ts';
import { bindQuery, withCommonTables } from '../queries/query.ts';
import { bindSelectList, project } from '../queries/select-list.ts';
import { widthOf } from '../queries/values.ts';
import { KIND_NAMES, requireColumn, requireColumns, requireRelation, scanRelation } from '../relations.ts';
import { Scope } from '../scope.ts';

type WriteStatement = StatementOf<Write['kind']>;

export function requireWritable(binder: Binder, name: QualifiedName): WritableDefinition {
  const target = requireRelation(binder.context.catalog, name);
  if (target.kind === 'table' || target.kind === 'stream') return target;
  throw new SqlError(SqlState.WrongObjectType, `cannot change ${KIND_NAMES[target.kind]} "${target.name}"`, {
    position: name.position,
    hint: 'Write to the tables or streams that its query reads.',
  });
}

export function bindWrite(binder: Binder, statement: WriteStatement): Write {
  const { kind } = statement;
  const target = requireWritable(binder, statement.target);
  if (target.kind === 'stream' && kind !== 'insert') {
    throw new SqlError(SqlState.WrongObjectType, `cannot ${kind === 'update' ? 'update' : 'delete from'} stream "${target.name}"`, {
      position: statement.target.position,
      detail: 'A stream only ever gains rows.',
      hint: 'Keep rows that change in a table.',
    });
  }
  const rows = withCommonTables(statement.with, outermost(binder), (environment) =>
    statement.kind === 'insert' ? bindInsertedRows(statement, target, environment) : bindChangedRows(binder, statement, target),
  );
  const returning = bindReturning(binder, statement, target);
  return { kind, target, query: planQuery(binder, rows), ...(returning && { returning }) };
}

function scanTarget(binder: Binder, target: WritableDefinition, alias: string | undefined): Source {
  const { plan, range } = scanRelation(binder, target);
  return { plan, scope: new Scope([alias === undefined ? range : { ...range, name: alias, hiddenName: target.name }]) };
}

function bindReturning(binder: Binder, { returning, alias }: WriteStatement, target: WritableDefinition): Plan | undefined {
  if (!returning) return undefined;
  const { plan, scope } = scanTarget(binder, target, alias);
  const outputs = bindSelectList(returning, { binder, scope, clause: 'RETURNING' });
  return project(
    binder,
    plan,
    outputs.map((output) => ({ ...output, value: settle(binder, output) })),
  );
}

function newRow(binder: Binder, { columns }: WritableDefinition): PlanColumn[] {
  return columns.map(({ name, type }) => binder.column(name, type));
}

function defaultOf(binder: Binder, column: ColumnDefinition): Expression {
  return column.default ? withFreshIds(binder, column.default) : constant(null, column.type);
}

/** A stored expression's TRY_CASTs have ids from the statement that made it. */
function withFreshIds(binder: Binder, stored: Expression): Expression {
  const expression = mapOperands(stored, (operand) => withFreshIds(binder, operand));
  if (expression.kind !== 'tryCast') return expression;
  const input = binder.column('value', expression.arg.type);
  return { ...expression, id: input.id, cast: substitute(expression.cast, new Map([[expression.id, reference(input)]])) };
}

function bindAssigned(expr: Expr, column: ColumnDefinition, site: Site): Expression {
  return expr.kind === 'default' ? defaultOf(site.binder, column) : coerceToColumn(site.binder, bindOperand(expr, site), column);
}

function bindInsertedRows(statement: StatementOf<'insert'>, target: WritableDefinition, environment: Environment): Plan {
  const { binder } = environment;
  const { source } = statement;
  const listed = requireColumns(target, statement.columns);
  const columns = newRow(binder, target);
  const defaults = target.columns.map((column) => defaultOf(binder, column));
  const wholeRow = (values: readonly Expression[]): Expression[] => {
    const row = [...defaults];
    values.forEach((value, index) => (row[listed[index]] = value));
    return row;
  };
  if (!source) return { kind: 'values', rows: [defaults], columns };

  const targets = listed.map((index) => target.columns[index]);
  const { body } = source;
  if (body.kind === 'values' && source.with.length === 0 && source.orderBy.length === 0 && !source.limit && !source.offset) {
    return { kind: 'values', rows: bindInsertedValues(binder, statement, body, targets).map(wholeRow), columns };
  }
  const { plan, positions } = bindQuery(
    source,
    environment,
    targets.map(({ type }) => type),
  );
  checkCount(statement, positions, targets.length);
  const values = plan.columns.map((column, index) =>
    coerceToColumn(binder, { value: reference(column), position: positions[index] }, targets[index]),
  );
  return { kind: 'project', input: plan, expressions: wholeRow(values), columns };
}

/** Each value goes straight to its column's type, without first agreeing with the other rows. */
function bindInsertedValues(
  binder: Binder,
  statement: StatementOf<'insert'>,
  body: ValuesBody,
  targets: readonly ColumnDefinition[],
): Expression[][] {
  checkCount(statement, body.rows[0].slice(0, widthOf(body)).map(startOf), targets.length);
  const site: Site = { binder, scope: new Scope(), clause: 'VALUES' };
  return body.rows.map((row) => row.map((value, index) => bindAssigned(value, targets[index], site)));
}

function checkCount({ columns }: StatementOf<'insert'>, values: readonly Position[], targets: number): void {
  if (values.length > targets) {
    throw new SqlError(SqlState.SyntaxError, 'INSERT has more expressions than target columns', { position: values[targets] });
  }
  if (columns && values.length < targets) {
    throw new SqlError(SqlState.SyntaxError, 'INSERT has more target columns than expressions', {
      position: columns[values.length].position,
    });
  }
}

function bindChangedRows(binder: Binder, statement: StatementOf<'update' | 'delete'>, target: WritableDefinition): Plan {
  const { plan, scope } = scanTarget(binder, target, statement.alias);
  const old = filter(plan, statement.where ? [bindCondition(statement.where, { binder, scope, clause: 'WHERE' })] : []);
  if (statement.kind === 'delete') return old;
  const assigned = new Map<number, Expression>();
  for (const { column, value } of statement.assignments) {
    const index = requireColumn(target, column);
    if (assigned.has(index)) {
      throw new SqlError(SqlState.SyntaxError, `multiple assignments to same column "${column.name}"`, {
        position: column.position,
      });
    }
    assigned.set(index, bindAssigned(value, target.columns[index], { binder, scope, clause: 'UPDATE' }));
  }
  const before = old.columns.map(reference);
  const after = target.columns.map((_, index) => assigned.get(index) ?? before[index]);
  return { kind: 'project', input: old, expressions: [...before, ...after], columns: [...old.columns, ...newRow(binder, target)] };
}
