/**
 * Lift and mask: each clause that Postgres lacks is recorded and then overwritten with text of the same length, so
 * Postgres's grammar reads the rest and no position moves. None of our words is reserved: a clause is recognised only
 * by a run of tokens that plain SQL cannot hold.
 */
import { isWindowFunction } from '../window-functions.ts';
import { liftEmit, liftTryCast, liftWindowCall, refuseUnsupportedClause } from './clauses.ts';
import { liftDefinition } from './definitions.ts';
import { type Lifted, nothingLifted } from './lifted.ts';
import { liftSubscribe } from './subscribe.ts';
import type { Tokens } from './tokens.ts';

const OUR_WORDS =
  /\b(stream|sink|secret|watermark|subscribe|emit|tumble|hop|cumulate|session|count_window|try_cast|asof|system_time|match_recognize|proctime|show|materialized)\b/i;

/** Scanning costs more than parsing, so text without any of our words is spared it. */
export function mayNeedLifting(text: string): boolean {
  return OUR_WORDS.test(text);
}

export function lift(tokens: Tokens): Lifted {
  const lifted = nothingLifted();
  const start = skipExplain(tokens);
  liftDefinition(tokens, start, lifted);
  liftSubscribe(tokens, start, lifted);
  for (let index = start; index < tokens.length; index++) {
    const word = tokens.word(index);
    if (word === 'emit') liftEmit(tokens, index, lifted);
    else if (word === 'try_cast') liftTryCast(tokens, index, lifted);
    else if (isWindowFunction(word)) liftWindowCall(tokens, index);
    else refuseUnsupportedClause(tokens, index);
  }
  return lifted;
}

function skipExplain(tokens: Tokens): number {
  if (tokens.word(0) !== 'explain') return 0;
  if (tokens.word(1) === '(') return ['select', 'with', 'values', 'table', '('].includes(tokens.word(2)) ? 1 : tokens.closer(1) + 1;
  let index = 1;
  while (['analyze', 'analyse', 'verbose'].includes(tokens.word(index))) index++;
  return index;
}
