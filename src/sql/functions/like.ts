/** LIKE takes the earliest match of each stretch between `%` signs and never goes back, so it costs at most text × pattern. */
import { SqlError, SqlState } from '../errors.ts';
import { characterCount, offsetAfter, widthAt } from '../types/code-points.ts';
import type { PaddedText } from '../types/composite.ts';
import { withPadding } from '../types/text-types.ts';
import { cachedByText, scalar } from './define.ts';
import type { ScalarFunction } from './function.ts';
import { lower } from './text-functions.ts';
import { WorkBudget } from './work-budget.ts';

interface Stretch {
  /** Literal text, with one `_` between each piece and the next. */
  readonly pieces: string[];
  characters: number;
}

const MAX_PATTERN_LENGTH = 100_000;
const MAX_STEPS = 100_000_000;

export function checkPatternLength(pattern: string): void {
  if (pattern.length > MAX_PATTERN_LENGTH) {
    throw new SqlError(SqlState.ProgramLimitExceeded, `pattern is longer than ${MAX_PATTERN_LENGTH} characters`);
  }
}

const compile = cachedByText((pattern): Stretch[] => {
  checkPatternLength(pattern);
  const stretches: Stretch[] = [{ pieces: [''], characters: 0 }];
  for (const [token] of pattern.matchAll(/\\?./gsu)) {
    const stretch = stretches[stretches.length - 1];
    if (token === '\\') throw new SqlError(SqlState.InvalidEscapeSequence, 'LIKE pattern must not end with escape character');
    if (token === '%') {
      stretches.push({ pieces: [''], characters: 0 });
      continue;
    }
    stretch.characters++;
    if (token === '_') stretch.pieces.push('');
    else stretch.pieces[stretch.pieces.length - 1] += token[0] === '\\' ? token.slice(1) : token;
  }
  return stretches;
});

/** Where the stretch ends if it starts at `offset`, or −1. */
function matchAt(text: string, offset: number, { pieces }: Stretch): number {
  for (let index = 0; index < pieces.length; index++) {
    if (index > 0) offset += widthAt(text, offset);
    if (offset > text.length || !text.startsWith(pieces[index], offset)) return -1;
    offset += pieces[index].length;
  }
  return offset;
}

function matchFrom(text: string, offset: number, stretch: Stretch, budget: WorkBudget | undefined): number {
  for (; offset <= text.length; offset += widthAt(text, offset)) {
    offset = text.indexOf(stretch.pieces[0], offset);
    if (offset < 0) break;
    budget?.spend(stretch.characters);
    const end = matchAt(text, offset, stretch);
    if (end >= 0) return end;
  }
  return -1;
}

function like(text: string, pattern: string): boolean {
  const stretches = compile(pattern);
  let offset = matchAt(text, 0, stretches[0]);
  if (stretches.length === 1) return offset === text.length;
  const budget = text.length * pattern.length > MAX_STEPS ? new WorkBudget('matching a LIKE pattern', MAX_STEPS) : undefined;
  for (let index = 1; index < stretches.length - 1
    && offset >= 0; index++) offset = matchFrom(text, offset, stretches[index], budget);
  if (offset < 0) return false;
  const last = stretches[stretches.length - 1];
  const isLiteral = last.pieces.length === 1;
  const start = isLiteral ? text.length - last.pieces[0].length : offsetAfter(text, characterCount(text) - last.characters);
  return start >= offset && matchAt(text, start, last) === text.length;
}

const ilike = (text: string, pattern: string): boolean => like(lower(text), lower(pattern));

export function checkEscape(escape: string): void {
  if (characterCount(escape) <= 1) return;
  throw new SqlError(SqlState.InvalidEscapeSequence, 'invalid escape string', {
    hint: 'Escape string must be empty or one character.',
  });
}

/** Rewrites a pattern so that its escape character is the backslash. */
function likeEscape(pattern: string, escape: string): string {
  checkEscape(escape);
  checkPatternLength(pattern);
  if (escape === '\\') return pattern;
  let result = '';
  let isEscaped = false;
  for (const character of pattern) {
    const escapes: boolean = character === escape && !isEscaped;
    result += escapes ? '\\' : character === '\\' && !isEscaped ? '\\\\' : character;
    isEscaped = escapes;
  }
  return result;
}

/** A pattern operator and its negation. Unlike other functions, they see the padding of a CHARACTER(n). */
export function patternOperators(symbol: string, test: (text: string, pattern: string) => boolean): ScalarFunction[] {
  return [
    scalar(symbol, ['text', 'text'], 'bool', test),
    scalar(`!${symbol}`, ['text', 'text'], 'bool', (text: string, pattern: string) => !test(text, pattern)),
    scalar(symbol, ['bpchar', 'text'], 'bool', (text: PaddedText, pattern: string) => test(withPadding(text), pattern)),
    scalar(`!${symbol}`, ['bpchar', 'text'], 'bool', (text: PaddedText, pattern: string) => !test(withPadding(text), pattern)),
  ];
}

export const likeFunctions: readonly ScalarFunction[] = [
  ...patternOperators('~~', like),
  ...patternOperators('~~*', ilike),
  scalar('~~', ['bytea', 'bytea'], 'bool', like),
  scalar('!~~', ['bytea', 'bytea'], 'bool', (bytes: string, pattern: string) => !like(bytes, pattern)),
  scalar('like_escape', ['text', 'text'], 'text', likeEscape),
];
