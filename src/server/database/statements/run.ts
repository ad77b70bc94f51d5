import { explain } from '../../../dataflow/graph/explain.ts';
import { resultColumns } from '../../../sql/binder/bind.ts';
import type { Command, ResultColumn } from '../../../sql/plan/command.ts';
import type { Row } from '../../../sql/types/value.ts';
import type { Outcome } from '../api.ts';
import { startLoad } from '../load.ts';
import { startQuery } from '../reads.ts';
import type { Settings } from '../settings.ts';
import type { StatementContext } from '../statement-context.ts';
import { drop, KIND_NAMES } from './drop.ts';
import { copyOutcome, rowsOf, rowsOutcome } from './outcomes.ts';
import { listingColumns, listRelations } from './show-relations.ts';
import { subscribe, subscribeColumns } from './subscribe.ts';
import { write } from './write.ts';

const textColumns = (...names: string[]): ResultColumn[] => names.map((name) => ({ name, type: { name: 'text' } }));
const done = (tag: string): Outcome => ({ kind: 'done', tag });

/** The columns of the rows that a command gives, if it gives any. */
export function columnsOf(command: Command, settings: Settings): readonly ResultColumn[] | undefined {
  switch (command.kind) {
    case 'subscribe':
      return command.copy ? undefined : subscribeColumns(command.query);
    case 'explain':
      return textColumns('QUERY PLAN');
    case 'show':
      return command.name === 'all' ? textColumns('name', 'setting', 'description') : textColumns(settings.describe(command.name)[0][0]);
    case 'showRelations':
      return listingColumns(command.relationKind);
    case 'showCreate':
      return textColumns('sql');
    default:
      return resultColumns(command);
  }
}

/** The name of a command that writes, for the error of a read-only transaction. */
export function writingVerbOf(command: Command): string | undefined {
  switch (command.kind) {
    case 'insert':
    case 'update':
    case 'delete':
      return command.kind.toUpperCase();
    case 'create':
    case 'drop':
      return `${command.kind} ${KIND_NAMES[command.relationKind]}`.toUpperCase();
    case 'copyIn':
      return 'COPY FROM';
    case 'advanceWatermark':
      return 'ALTER STREAM';
    default:
      return undefined;
  }
}

export async function run(command: Command, context: StatementContext, settings: Settings): Promise<Outcome> {
  const { engine, transaction, execution } = context;
  const listing = (rows: readonly Row[], tag: string): Outcome => rowsOutcome(columnsOf(command, settings) ?? [], [rows], () => tag, context);
  switch (command.kind) {
    case 'select':
      return rowsOutcome(command.query.plan.columns, rowsOf(await startQuery(command.query.plan, context)), (count) => `SELECT ${count}`, context);
    case 'insert':
    case 'update':
    case 'delete':
      return write(command, context);
    case 'subscribe':
      return subscribe(command, context);
    case 'copyIn': {
      const { target, columns, options } = command;
      const load = startLoad(target, { kind: 'copy', options, columns }, context);
      return { kind: 'copyIn', binary: options.format === 'binary', width: columns.length, load };
    }
    case 'copyOut':
      return copyOutcome(command.query.plan.columns, rowsOf(await startQuery(command.query.plan, context)), command.options, context);
    case 'create':
      if (command.definition) await transaction.create(command.definition, execution);
      return done(writingVerbOf(command) as string);
    case 'drop':
      await drop(command.relations, command.cascade, context);
      return done(writingVerbOf(command) as string);
    case 'advanceWatermark':
      transaction.writeStream(command.stream).addWatermark(command.stream.id, command.to);
      return done('ALTER STREAM');
    case 'explain':
      return listing(explain(command.query, command.layers).map((line) => [line]), 'EXPLAIN');
    case 'checkpoint':
      await engine.checkpointer.take();
      return done('CHECKPOINT');
    case 'set':
      settings.set(command.name, command.value, command.local);
      return done('SET');
    case 'reset':
      if (command.name === undefined) settings.resetAll();
      else settings.set(command.name, undefined, false);
      return done('RESET');
    case 'show':
      return listing(command.name === 'all' ? settings.describe() : [[settings.describe(command.name)[0][1]]], 'SHOW');
    case 'showRelations':
      return listing(await listRelations(command.relationKind, context), 'SHOW');
    case 'showCreate':
      return listing([[command.relation.sql]], 'SHOW');
    case 'begin':
    case 'commit':
    case 'rollback':
      throw new Error('the session begins and ends transactions itself');
  }
}
