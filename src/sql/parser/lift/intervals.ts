import type { Tokens } from './tokens.ts';

/** The units that Flink takes after an interval's number, and Postgres only inside its quotes. */
export const FLINK_UNITS = '(?:second|minute|hour|day|month|year)s|(?:microsecond|millisecond|week)s?';

const IS_FLINK_UNIT = new RegExp(`^(?:${FLINK_UNITS})$`);
const IS_QUOTED_NUMBER = /^'[+-]?\d+(?:\.\d+)?'$/;

/** Turns `INTERVAL '10' MINUTES` into `INTERVAL '10minutes'`, except where Postgres reads the word as a column's name. */
export function liftIntervalUnit(tokens: Tokens, index: number): void {
  const [number, unit] = [tokens.word(index + 1), tokens.word(index + 2)];
  if (!IS_QUOTED_NUMBER.test(number) || !IS_FLINK_UNIT.test(unit) || isInSelectList(tokens, index)) return;
  tokens.mask(index + 1, index + 3, `${number.slice(0, -1)}${unit}'`);
}

function isInSelectList(tokens: Tokens, index: number): boolean {
  for (let at = index - 1, depth = 0; at >= 0 && depth >= 0; at--) {
    const word = tokens.word(at);
    if (word === ')' || word === '(') depth += word === ')' ? 1 : -1;
    if (depth > 0) continue;
    if (word === 'select' || word === 'returning') return true;
    if ((word === 'from' || word === 'where') && !['.', 'as', 'distinct'].includes(tokens.word(at - 1))) return false;
  }
  return false;
}
