import { notSupported, SqlError, SqlState } from '../errors.ts';
import { startOf } from '../parser/ast.ts';
import type { Statement } from '../parser/statement-ast.ts';
import type { Command, LiveQuery, ResultColumn } from '../plan/command.ts';
import { Binder } from './binder.ts';
import type { BindContext } from './context.ts';
import { settleParameterTypes } from './parameters.ts';
import { planLiveQuery } from './queries/planning.ts';
import { bindCreate, bindDrop, bindShowCreate } from './statements/catalog.ts';
import { bindCopyQuery, bindCopyRelation } from './statements/copy.ts';
import { defineTable } from './statements/create-table.ts';
import { defineView } from './statements/create-view.ts';
import { bindExplain } from './statements/explain.ts';
import { bindAdHocQuery, bindSubscribe } from './statements/read.ts';
import { bindAdvanceWatermark } from './statements/watermark.ts';
import { bindWrite } from './statements/write.ts';

/** Resolves a statement's names, checks its types and plans its queries. */
export function bind(statement: Statement, context: BindContext): Command {
  const command = bindStatement(statement, context);
  settleParameterTypes(context);
  return command;
}

/** Binds a SELECT or a SUBSCRIBE to be followed as it changes. */
export function bindSubscription(statement: Statement, context: BindContext): LiveQuery {
  if (statement.kind !== 'select' && statement.kind !== 'subscribe') {
    throw new SqlError(SqlState.FeatureNotSupported, 'only a SELECT can be subscribed to', { position: statement.position });
  }
  if (statement.kind === 'subscribe' && statement.after) {
    throw notSupported('AFTER in the text of this subscription', {
      position: startOf(statement.after),
      hint: 'Send the position as "after".',
    });
  }
  const query = planLiveQuery(new Binder(context, 'continuous'), statement.query);
  settleParameterTypes(context);
  return query;
}

/** Of a SELECT, or of a write with RETURNING. */
export function resultColumns(command: Command): readonly ResultColumn[] | undefined {
  const plan = command.kind === 'select' ? command.query.plan : 'returning' in command ? command.returning : undefined;
  return plan?.columns.map(({ name, type }) => ({ name, type }));
}

function bindStatement(statement: Statement, context: BindContext): Command {
  const bounded = (): Binder => new Binder(context, 'bounded');
  switch (statement.kind) {
    case 'select':
      return { kind: 'select', query: bindAdHocQuery(bounded(), statement.query) };
    case 'subscribe':
      return bindSubscribe(context, statement);
    case 'insert':
    case 'update':
    case 'delete':
      return bindWrite(bounded(), statement);
    case 'copyRelation':
      return bindCopyRelation(bounded(), statement);
    case 'copyQuery':
      return bindCopyQuery(context, statement);
    case 'createTable': {
      const binder = new Binder(context, 'bounded', true);
      return bindCreate(binder, statement, () => defineTable(binder, statement));
    }
    case 'createView': {
      const binder = new Binder(context, 'continuous', true);
      return bindCreate(binder, statement, () => defineView(binder, statement).definition);
    }
    case 'drop':
      return bindDrop(bounded(), statement);
    case 'advanceWatermark':
      return bindAdvanceWatermark(bounded(), statement);
    case 'explain':
      return bindExplain(context, statement);
    case 'showCreate':
      return bindShowCreate(bounded(), statement);
    default: {
      // The rest name nothing in the catalog, so are commands as they stand.
      const { sql: _sql, position: _position, ...command } = statement;
      return command;
    }
  }
}
