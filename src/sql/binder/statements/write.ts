/** INSERT, UPDATE and DELETE, as statements and within WITH. */
import { SqlError, SqlState } from '../../errors.ts';
import type { QualifiedName, SelectItem } from '../../parser/ast.ts';
import type { StatementOf } from '../../parser/statement-ast.ts';
import { type Effects, type WritableDefinition, type Write, WRITTEN_ROWS } from '../../plan/command.ts';
import { plainColumn, reference } from '../../plan/expressions.ts';
import { filter } from '../../plan/nodes.ts';
import { objectsIn } from '../../plan/plain-data.ts';
import type { Plan, PlanColumn, Scan } from '../../plan/plan.ts';
import { KIND_NAMES, type RelationDefinition } from '../../plan/relation.ts';
import { requirePrivilege } from '../access/checks.ts';
import { readsRow, WriteGuard } from '../access/writing.ts';
import type { Binder } from '../binder.ts';
import { settle } from '../expressions/coerce.ts';
import { bindCondition } from '../expressions/expression.ts';
import type { Site } from '../expressions/site.ts';
import { type Environment, outermost } from '../queries/environment.ts';
import { joinFromList } from '../queries/from.ts';
import { planQuery } from '../queries/planning.ts';
import { withCommonTables } from '../queries/query.ts';
import { bindSelectList, project } from '../queries/select-list.ts';
import { newRow, rangeOf, refuseSystemRelation, requireRelation, scanUnchecked } from '../relations.ts';
import { type Range, Scope } from '../scope.ts';
import { bindAssignments } from './assignments.ts';
import { effectsOf } from './effects.ts';
import { bindInsertedRows, planLiterals } from './insert.ts';
import { bindOnConflict } from './on-conflict.ts';

type WriteStatement = StatementOf<Write['kind']>;

export function requireWritable(binder: Binder, name: QualifiedName): WritableDefinition {
  const target = requireRelation(binder.context.catalog, name);
  if (target.kind === 'table' || target.kind === 'stream') return target;
  refuseSystemRelation(target, name.position);
  const code = target.kind === 'plainView' ? SqlState.FeatureNotSupported : SqlState.WrongObjectType;
  throw new SqlError(code, `cannot change ${KIND_NAMES[target.kind]} "${target.name}"`, {
    position: name.position,
    hint: 'Write to the tables or streams that its query reads.',
  });
}

/** Lets the statement have writes in its WITH. Call the result once it is bound, with its own write if it has one. */
export function allowWrites(binder: Binder): (own?: Write) => Effects {
  const writes: Write[] = [];
  binder.bindWrite = (statement, environment): (() => Plan) | undefined => {
    const write = bindWithin(statement as WriteStatement, environment);
    const relation = writes.push(write) - 1;
    const columns = write.returning?.plan.columns;
    return columns && ((): Scan => ({ kind: 'scan', relation, name: write.target.name, part: 'given', columns: newRow(binder, columns) }));
  };
  return (own) => {
    const { catalog, permissions } = binder.context;
    for (const { table } of binder.locks) requirePrivilege(permissions, 'update', catalog.get(table) as RelationDefinition);
    return effectsOf(catalog, binder.locks, writes, own);
  };
}

export function bindWrite(binder: Binder, statement: WriteStatement): Write & { readonly effects: Effects } {
  const effects = allowWrites(binder);
  const write = bindWithin(statement, outermost(binder));
  return { effects: effects(write), ...write };
}

function bindWithin(statement: WriteStatement, outer: Environment): Write {
  const { binder } = outer;
  const { kind, alias } = statement;
  const target = requireWritable(binder, statement.target);
  if (target.kind === 'stream' && kind !== 'insert') {
    throw new SqlError(SqlState.WrongObjectType, `cannot ${kind === 'update' ? 'update' : 'delete from'} stream "${target.name}"`, {
      position: statement.target.position,
      detail: 'A stream only ever gains rows.',
      hint: 'Keep rows that change in a table.',
    });
  }
  requirePrivilege(binder.context.permissions, kind, target);
  const aliased = (range: Range): Range => (alias === undefined ? range : { ...range, schema: undefined, name: alias, hiddenName: target.name });
  const bindRows = (environment: Environment): Bound =>
    statement.kind === 'insert' ? bindInsert(statement, target, aliased, environment) : bindChange(statement, target, aliased, environment);
  const { rows, returning, ...rest } = withCommonTables(statement.with, outer, bindRows, statement);
  return { kind, target, query: planLiterals(binder, rows) ?? planQuery(binder, rows), returning: returning && planQuery(binder, returning), ...rest };
}

interface Bound extends Pick<Write, 'onConflict' | 'mayRepeat'> {
  readonly rows: Plan;
  readonly returning?: Plan;
}

type Aliased = (range: Range) => Range;

function bindInsert(statement: StatementOf<'insert'>, target: WritableDefinition, aliased: Aliased, environment: Environment): Bound {
  const { binder } = environment;
  const proposed = bindInsertedRows(statement, target, environment);
  const onConflict = statement.onConflict && bindOnConflict(statement.onConflict, target, aliased, environment);
  const row = newRow(binder, target.columns);
  const site: Site = { binder, scope: new Scope([aliased(rangeOf(target, row))]), clause: 'RETURNING', environment };
  const returning = statement.returning && bindReturning(statement.returning, site, target, row, []).plan;
  const namesKey = (statement.onConflict?.keys ?? statement.onConflict?.constraint) !== undefined;
  const guard = new WriteGuard(binder, target, 'insert', () => namesKey || readsRow(returning, row));
  return { rows: guard.checkNewRows(proposed, proposed.columns), onConflict, returning };
}

function bindChange(statement: StatementOf<'update' | 'delete'>, target: WritableDefinition, aliased: Aliased, environment: Environment): Bound {
  const { binder } = environment;
  const { scan, range } = scanUnchecked(binder, target);
  const { plan, scope } = joinFromList({ plan: scan, scope: new Scope([aliased(range)]) }, statement.from, environment);
  const site: Site = { binder, scope, clause: 'UPDATE', environment };
  const input = filter(plan, statement.where ? [bindCondition(statement.where, { ...site, clause: 'WHERE' })] : []);
  const old = scan.columns;
  const returning = statement.returning && bindReturning(statement.returning, { ...site, clause: 'RETURNING' }, target, old, plan.columns.slice(old.length));
  const assigned = statement.kind === 'update' ? bindAssignments(statement.assignments, target, old, site) : [];
  const others = returning?.others ?? [];
  const expressions = [...old.map(reference), ...assigned, ...others.map(reference)];
  const updated = statement.kind === 'update' ? newRow(binder, target.columns) : undefined;
  const changed = assigned.filter((value, index) => plainColumn(value) !== old[index].id);
  const guard = new WriteGuard(binder, target, statement.kind, () => readsRow([input, changed, returning?.plan], old));
  const rows: Plan = { kind: 'project', input: guard.hideOldRows(input, scan), expressions, columns: [...old, ...(updated ?? []), ...others] };
  return { rows: updated ? guard.checkNewRows(rows, updated) : rows, returning: returning?.plan, mayRepeat: statement.from.length > 0 };
}

/** Also gives those of the `joined` columns that it reads. */
function bindReturning(
  items: readonly SelectItem[], site: Site, target: WritableDefinition, row: readonly PlanColumn[], joined: readonly PlanColumn[],
): { plan: Plan; others: PlanColumn[] } {
  const outputs = bindSelectList(items, site).map((output) => ({ ...output, value: settle(site.binder, output) }));
  const read = new Set(joined.length === 0 ? [] : objectsIn(outputs).flatMap((node) => (node.kind === 'column' ? [node.id] : [])));
  const others = joined.filter(({ id }) => read.has(id));
  const scan: Scan = { kind: 'scan', relation: WRITTEN_ROWS, name: target.name, part: 'given', columns: [...row, ...others] };
  return { plan: project(site.binder, scan, outputs), others };
}
