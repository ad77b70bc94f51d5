/** CREATE MATERIALIZED VIEW and CREATE SINK. */
import { notSupported, SqlError, SqlState } from '../../errors.ts';
import type { Option, StatementOf } from '../../parser/statement-ast.ts';
import type { Query } from '../../plan/command.ts';
import { factsOf } from '../../plan/facts.ts';
import { select } from '../../plan/nodes.ts';
import type { Plan } from '../../plan/plan.ts';
import type { ColumnDefinition, SinkDefinition, ViewDefinition } from '../../plan/relation.ts';
import { nodesOf, scansOf } from '../../plan/walk.ts';
import { parseValue } from '../../types/catalog.ts';
import type { Interval } from '../../types/value.ts';
import { at, type Binder } from '../binder.ts';
import { outermost } from '../queries/environment.ts';
import { planQuery } from '../queries/planning.ts';
import { bindQuery } from '../queries/query.ts';
import type { TimingClauses } from '../queries/timing.ts';
import { fixedDuration } from '../queries/windows.ts';
import { checkDistinctColumns, columnsOfPart } from '../relations.ts';
import { checkOptions, isOn, type OptionRules, textOf } from './options.ts';

const OPTIONS: Readonly<Record<'view' | 'sink', OptionRules>> = {
  view: {
    owner: 'a materialized view',
    known: ['allowed_lateness'],
    unsupported: ['retention', 'history', 'engine', 'parallelism', 'rebuild'],
  },
  sink: {
    owner: 'a sink',
    known: ['connector', 'append_only', 'allowed_lateness'],
    unsupported: ['format', 'path', 'brokers', 'topic', 'url', 'url_secret'],
  },
};

export function defineView(
  binder: Binder,
  statement: StatementOf<'createView'>,
): { definition: ViewDefinition | SinkDefinition; query: Query } {
  const { catalog, evaluation } = binder.context;
  const { relationKind: kind, sql } = statement;
  if (kind === 'sink') checkConnector(statement);
  const options = checkOptions(statement.options, OPTIONS[kind]);
  const lateness = bindLateness(binder, options.get('allowed_lateness'));
  const query = planQuery(binder, bindNamedColumns(binder, statement), { emitOnClose: statement.query.emitOnClose, lateness });
  // From the logical plan, so that what other views may rely on does not depend on the optimizer.
  const facts = factsOf(query.logical, catalog, 'continuous');
  const appendOnly = options.get('append_only');
  if (isOn(appendOnly) && !facts.appendOnly) {
    throw new SqlError(SqlState.InvalidObjectDefinition, 'the query of an append_only sink can take rows back', {
      position: appendOnly?.position,
      hint: 'Read only streams, and aggregate only by window, with EMIT ON WINDOW CLOSE and no allowed_lateness.',
    });
  }
  const common = {
    id: 0,
    name: statement.name.name,
    sql,
    columns: definitionsOf(query.plan.columns),
    plan: query.plan,
    facts,
    timeZone: evaluation.timeZone,
    lateColumns: definitionsOf(lateColumnsOf(binder, query.logical)),
  };
  return { definition: kind === 'view' ? { kind, ...common } : { kind, connector: 'blackhole', ...common }, query };
}

function definitionsOf(columns: readonly ColumnDefinition[]): ColumnDefinition[] {
  return columns.map(({ name, type }) => ({ name, type }));
}

function checkConnector({ options, name }: StatementOf<'createView'>): void {
  const option = options.find((candidate) => candidate.name === 'connector');
  const extras = { position: (option ?? name).position, hint: "Write WITH (connector = 'blackhole')." };
  if (!option) throw new SqlError(SqlState.InvalidParameterValue, 'a sink needs a connector', extras);
  const connector = textOf(option);
  if (['file', 'kafka', 'postgres', 'webhook'].includes(connector)) throw notSupported(`connector "${connector}"`, extras);
  if (connector !== 'blackhole')
    throw new SqlError(SqlState.InvalidParameterValue, `connector "${connector}" not recognized`, extras);
}

function bindLateness(binder: Binder, option: Option | undefined): TimingClauses['lateness'] {
  if (!option) return undefined;
  const { name, position } = option;
  const interval = at(position, () => parseValue(textOf(option), { name: 'interval' }, binder.context.evaluation));
  const micros = fixedDuration(interval as Interval, name, position);
  if (micros < 0) throw new SqlError(SqlState.InvalidParameterValue, `${name} cannot be negative`, { position });
  return { micros, position };
}

function bindNamedColumns(binder: Binder, { query, columns: names, name }: StatementOf<'createView'>): Plan {
  const { plan, positions } = bindQuery(query, outermost(binder));
  if (names.length > plan.columns.length) {
    throw new SqlError(SqlState.SyntaxError, 'too many column names were specified', { position: name.position });
  }
  const columns = plan.columns.map((column, index) => ({ ...column, name: names[index] ?? column.name }));
  checkDistinctColumns(columns.map((column, index) => ({ name: column.name, position: positions[index] })));
  return names.length === 0 ? plan : select(plan, columns);
}

function lateColumnsOf(binder: Binder, plan: Plan): readonly ColumnDefinition[] {
  for (const node of nodesOf(plan)) if ('reportsLate' in node && node.reportsLate) return node.input.columns;
  const scan = scansOf(plan).at(0);
  const relation = scan && binder.context.catalog.get(scan.relation);
  return relation ? columnsOfPart(relation, scan.part) : [];
}
