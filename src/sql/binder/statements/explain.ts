import { notSupported, SqlError, SqlState } from '../../errors.ts';
import type { Statement, StatementOf } from '../../parser/statement-ast.ts';
import type { Command, ExplainLayer, Query } from '../../plan/command.ts';
import { Binder } from '../binder.ts';
import type { BindContext } from '../context.ts';
import { defineView } from './create-view.ts';
import { checkOptions, isOn } from './options.ts';
import { bindAdHocQuery, bindSubscribe } from './read.ts';
import { bindWrite } from './write.ts';

const LAYERS: readonly ExplainLayer[] = ['logical', 'optimized', 'job', 'execution'];
const UNSUPPORTED = [
  'analyze',
  'flink',
  'verbose',
  'costs',
  'settings',
  'buffers',
  'wal',
  'timing',
  'summary',
  'format',
  'generic_plan',
];

export function bindExplain(context: BindContext, { options, statement }: StatementOf<'explain'>): Command {
  const written = checkOptions(options, { owner: 'EXPLAIN', known: LAYERS, unsupported: UNSUPPORTED });
  const chosen = LAYERS.filter((layer) => isOn(written.get(layer)));
  const layers = chosen.length > 0 ? chosen : LAYERS.filter((layer) => !written.has(layer));
  if (layers.length === 0)
    throw new SqlError(SqlState.InvalidParameterValue, 'EXPLAIN has no layer to show', { position: options[0].position });
  return { kind: 'explain', layers, query: queryOf(context, statement) };
}

function queryOf(context: BindContext, statement: Statement): Query {
  switch (statement.kind) {
    case 'select':
      return bindAdHocQuery(new Binder(context, 'bounded'), statement.query);
    case 'subscribe':
      return bindSubscribe(context, statement).query;
    case 'insert':
    case 'update':
    case 'delete':
      return bindWrite(new Binder(context, 'bounded'), statement).query;
    case 'createView':
      return defineView(new Binder(context, 'continuous', true), statement).query;
    default:
      throw notSupported('EXPLAIN of this statement', { position: statement.position });
  }
}
