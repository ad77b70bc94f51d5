/** CREATE and DROP of streams and sinks, which Postgres's grammar reads as those of tables and views. */
import { SqlError, SqlState } from '../../errors.ts';
import type { Lifted } from './lifted.ts';
import type { Tokens } from './tokens.ts';

const UNSUPPORTED_STATEMENTS = ['create or replace materialized view', 'create secret', 'drop secret', 'alter sink'];

export function liftDefinition(tokens: Tokens, start: number, lifted: Lifted): void {
  const unsupported = UNSUPPORTED_STATEMENTS.find((words) => tokens.matches(start, ...words.split(' ')));
  if (unsupported) throw tokens.notSupported(unsupported.toUpperCase(), start);
  const verb = tokens.word(start);
  const kind = tokens.word(start + 1);
  if (verb !== 'create' && verb !== 'drop') return;
  if (kind === 'stream' || kind === 'sink') {
    lifted.relationKind = kind;
    tokens.mask(start + 1, start + 2, kind === 'stream' ? 'TABLE' : 'VIEW');
  }
  if (verb === 'drop') return;
  const ifNotExists = tokens.matches(start + 2, 'if', 'not', 'exists');
  if (kind === 'sink' && ifNotExists) {
    lifted.ifNotExists = true;
    tokens.mask(start + 2, start + 5);
  }
  if (kind === 'stream' || kind === 'table') {
    const open = tokens.skipName(start + (ifNotExists ? 5 : 2));
    if (tokens.word(open) === '(') liftElements(tokens, open, lifted);
  }
}

function liftElements(tokens: Tokens, open: number, lifted: Lifted): void {
  const ends = [...tokens.inside(open).filter((index) => tokens.word(index) === ','), tokens.closer(open)];
  let from = open + 1;
  for (const to of ends) {
    if (tokens.matches(from, 'watermark', 'for')) liftWatermark(tokens, from, to, lifted);
    else if (tokens.word(from + 1) === 'as') {
      const what = tokens.word(from + 2) === 'proctime' ? 'PROCTIME()' : 'a computed column';
      throw tokens.notSupported(what, from + 2, 'For the time of arrival, declare a column as TIMESTAMPTZ DEFAULT now().');
    }
    from = to + 1;
  }
}

function liftWatermark(tokens: Tokens, from: number, to: number, lifted: Lifted): void {
  const position = tokens.position(from);
  if (lifted.relationKind !== 'stream') {
    throw new SqlError(SqlState.InvalidTableDefinition, 'a table cannot have a watermark', {
      position,
      hint: 'Use CREATE STREAM.',
    });
  }
  if (lifted.watermark) throw new SqlError(SqlState.InvalidTableDefinition, 'a stream can have only one watermark', { position });
  const hint = "Write WATERMARK FOR column AS column - INTERVAL '5' SECOND.";
  if (!tokens.isName(from + 2)) throw tokens.syntaxError(from + 2, hint);
  if (tokens.word(from + 3) !== 'as') throw tokens.syntaxError(from + 3, hint);
  lifted.watermark = { column: tokens.spanOf(from + 2, from + 3), value: tokens.fragmentOf(from + 4, to), position };
  // One of the commas beside the clause goes with it.
  if (tokens.word(from - 1) === ',') tokens.mask(from - 1, to);
  else tokens.mask(from, tokens.word(to) === ',' ? to + 1 : to);
}
