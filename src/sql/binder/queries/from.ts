import { SqlError, SqlState } from '../../errors.ts';
import type { Alias, FromItem, Position } from '../../parser/ast.ts';
import { select } from '../../plan/nodes.ts';
import type { Plan, PlanColumn } from '../../plan/plan.ts';
import type { RelationDefinition } from '../../plan/relation.ts';
import { requireRelation, scanRelation, wrongKind } from '../relations.ts';
import { type Range, Scope } from '../scope.ts';
import type { BindSubquery, Environment } from './environment.ts';
import { bindWindowSpecification, labelRows, newLabels, requirePlainColumn } from './windows.ts';

export interface Source {
  readonly plan: Plan;
  readonly scope: Scope;
}

interface Item {
  readonly plan: Plan;
  readonly range: Range;
}

export function bindFrom(item: FromItem | undefined, environment: Environment, bindSubquery: BindSubquery): Source {
  if (!item) return { plan: { kind: 'values', rows: [[]], columns: [] }, scope: new Scope() };
  const { plan, range } = bindItem(item, environment, bindSubquery);
  if (!item.alias) return { plan, scope: new Scope([range]) };
  const columns = renameColumns(range.columns, item.alias, 'table', item.position);
  const scope = new Scope([{ ...range, name: item.alias.name, hiddenName: range.name, columns }]);
  return { plan: item.kind === 'subquery' && item.alias.columns.length > 0 ? select(plan, columns) : plan, scope };
}

export function renameColumns(columns: readonly PlanColumn[], alias: Alias, what: string, position: Position): PlanColumn[] {
  if (alias.columns.length > columns.length) {
    const message = `${what} "${alias.name}" has ${columns.length} columns available but ${alias.columns.length} columns specified`;
    throw new SqlError(SqlState.InvalidColumnReference, message, { position });
  }
  return columns.map((column, index) => ({ ...column, name: alias.columns[index] ?? column.name }));
}

function bindItem(item: FromItem, environment: Environment, bindSubquery: BindSubquery): Item {
  const { binder, depth, commonTable } = environment;
  const { catalog } = binder.context;
  switch (item.kind) {
    case 'relation': {
      const { schema, name } = item.relation;
      const plan = schema === undefined ? commonTable(name)?.(depth) : undefined;
      if (plan) return { plan, range: { name, columns: plan.columns } };
      return scanRelation(binder, checkReadable(requireRelation(catalog, item.relation), item.position));
    }
    case 'subquery': {
      const plan = bindSubquery(item.query, environment);
      return { plan, range: { columns: plan.columns } };
    }
    case 'viewPart': {
      const view = requireRelation(catalog, item.view);
      if (view.kind !== 'view' && view.kind !== 'sink')
        throw wrongKind(view, 'materialized view', { position: item.view.position });
      const { plan, range } = scanRelation(binder, view, item.part);
      return { plan, range: { ...range, name: item.part === 'late' ? 'late_rows' : 'view_errors' } };
    }
    case 'window':
      return bindWindow(item, bindItem(item.input, environment, bindSubquery), environment);
  }
}

export function checkReadable(relation: RelationDefinition, position: Position): RelationDefinition {
  if (relation.kind !== 'sink') return relation;
  throw new SqlError(SqlState.WrongObjectType, `cannot read from sink "${relation.name}"`, {
    position,
    hint: 'A sink keeps no rows. Make a materialized view of its query.',
  });
}

function bindWindow({ call, partitionBy }: FromItem & { readonly kind: 'window' }, input: Item, { binder }: Environment): Item {
  const scope = new Scope([input.range]);
  const specification = bindWindowSpecification(binder, call, scope);
  const partition = partitionBy.map((key) => requirePlainColumn(key, scope, 'a key of PARTITION BY').id);
  const labels = newLabels(binder, specification, call.position);
  // Over a windowed view, the new labels hide the old.
  const kept = input.range.columns.filter(({ name }) => !labels.some((label) => label.name === name));
  return {
    plan: labelRows(input.plan, specification, labels, partition),
    range: { name: input.range.name ?? call.name, columns: [...kept, ...labels] },
  };
}
