import type { Matcher } from 're2js';
import { SqlError, SqlState } from '../errors.ts';
import { characterCount, offsetAfter, widthAt } from '../types/code-points.ts';
import { invalidParameter } from '../types/forms.ts';
import { scalar, withOptional } from './define.ts';
import type { ScalarFunction } from './function.ts';
import { checkEscape, checkPatternLength } from './like.ts';
import { compileRegex } from './regex-syntax.ts';
import { TextBuilder } from '../types/text-limits.ts';

function atLeast(minimum: number, name: string, value: number): void {
  if (value < minimum) throw invalidParameter(`invalid value for parameter "${name}": ${value}`);
}

function withoutGlobal(name: string, flags: string): string {
  if (flags.includes('g')) throw invalidParameter(`${name}() does not support the "global" option`);
  return flags;
}

/** Each match from character `start` on. The matcher is valid until the next. */
function* matches(text: string, pattern: string, flags: string, start: number): Generator<Matcher> {
  atLeast(1, 'start', start);
  const matcher = compileRegex(pattern, flags).matcher(text);
  if (start > 1 && start > characterCount(text) + 1) return;
  for (let offset = offsetAfter(text, start - 1); offset <= text.length && matcher.find(offset); ) {
    yield matcher;
    offset = matcher.end() + (matcher.end() === matcher.start() ? widthAt(text, matcher.end()) : 0);
  }
}

/** The bounds of one group of the nth match. */
function locate(text: string, pattern: string, start: number, nth: number, flags: string, group: number): number[] | undefined {
  atLeast(1, 'n', nth);
  atLeast(0, 'subexpr', group);
  for (const match of matches(text, pattern, flags, start)) {
    if (--nth > 0) continue;
    // In a pattern without groups, the whole match counts as the first.
    if (group === 1 && match.groupCount() === 0) group = 0;
    return group > match.groupCount() || match.start(group) < 0 ? undefined : [match.start(group), match.end(group)];
  }
  return undefined;
}

function regexpSubstr(
  text: string, pattern: string, start: number = 1, nth: number = 1, flags: string = '', group: number = 0,
): string | null {
  const bounds = locate(text, pattern, start, nth, withoutGlobal('regexp_substr', flags), group);
  return bounds ? text.slice(bounds[0], bounds[1]) : null;
}

function regexpInstr(
  text: string, pattern: string, start: number = 1, nth: number = 1, end: number = 0, flags: string = '', group: number = 0,
): number {
  if (end !== 0 && end !== 1) throw invalidParameter(`invalid value for parameter "endoption": ${end}`);
  const bounds = locate(text, pattern, start, nth, withoutGlobal('regexp_instr', flags), group);
  return bounds ? characterCount(text.slice(0, bounds[end])) + 1 : 0;
}

function regexpCount(text: string, pattern: string, start: number = 1, flags: string = ''): number {
  const found = matches(text, pattern, withoutGlobal('regexp_count', flags), start);
  let count = 0;
  while (!found.next().done) count++;
  return count;
}

function expand(piece: string, match: Matcher): string {
  if (piece === '\\\\') return '\\';
  const group = piece === '\\&' ? 0 : Number(piece[1]);
  return group > match.groupCount() ? '' : (match.group(group) ?? '');
}

/** `nth` 0 means every match. Without `nth`, the `g` flag decides. */
function regexpReplace(
  text: string, pattern: string, replacement: string, start: number = 1, nth?: number, flags: string = '',
): string {
  nth ??= flags.includes('g') ? 0 : 1;
  atLeast(0, 'n', nth);
  const pieces = replacement.split(/(\\[1-9&\\])/);
  const result = new TextBuilder();
  let copied = 0;
  let seen = 0;
  for (const match of matches(text, pattern, flags.replaceAll('g', ''), start)) {
    if (++seen < nth) continue;
    result.add(text.slice(copied, match.start()));
    for (const [index, piece] of pieces.entries()) result.add(index % 2 === 0 ? piece : expand(piece, match));
    copied = match.end();
    if (nth > 0) break;
  }
  result.add(text.slice(copied));
  return result.finish();
}

const SIMILAR = new Map(Object.entries({ '%': '.*', _: '.', '(': '(?:', '\\': '\\\\', '.': '\\.', '^': '\\^', $: '\\$' }));
/** What the first and second escaped quotes become. The part between them is the one that `substring` returns. */
const SIMILAR_QUOTES = ['){1,1}?(', '){1,1}(?:'];

/** Turns a pattern of SIMILAR TO into a regular expression. */
function similarToEscape(pattern: string, escape: string = '\\'): string {
  checkEscape(escape);
  checkPatternLength(pattern);
  let result = '';
  let quotes = 0;
  let isEscaped = false;
  let bracketDepth = 0;
  for (const character of pattern) {
    if (isEscaped && character === '"' && bracketDepth === 0) {
      if (quotes === 2) {
        const message = 'SQL regular expression may not contain more than two escape-double-quote separators';
        throw new SqlError(SqlState.InvalidUseOfEscapeCharacter, message);
      }
      result += SIMILAR_QUOTES[quotes++];
    } else if (isEscaped) result += `\\${character}`;
    else if (character !== escape) {
      const isFirstMember = character === ']' && bracketDepth === 1 && /\[\^?$/.test(result.slice(-2));
      result += bracketDepth > 0 && character !== '\\' ? character : (SIMILAR.get(character) ?? character);
      if (character === '[') bracketDepth++;
      if (character === ']' && bracketDepth > 0 && !isFirstMember) bracketDepth--;
    }
    isEscaped = !isEscaped && character === escape;
  }
  return `^(?:${result})$`;
}

const test = (text: string, pattern: string, flags: string): boolean => compileRegex(pattern, flags).test(text);
const firstGroup = (text: string, pattern: string): string | null => regexpSubstr(text, pattern, 1, 1, '', 1);

export const regexFunctions: readonly ScalarFunction[] = [
  scalar('~', ['text', 'text'], 'bool', (text: string, pattern: string) => test(text, pattern, '')),
  scalar('~*', ['text', 'text'], 'bool', (text: string, pattern: string) => test(text, pattern, 'i')),
  scalar('!~', ['text', 'text'], 'bool', (text: string, pattern: string) => !test(text, pattern, '')),
  scalar('!~*', ['text', 'text'], 'bool', (text: string, pattern: string) => !test(text, pattern, 'i')),
  ...withOptional('regexp_like', ['text', 'text', 'text'], 2, 'bool', (text: string, pattern: string, flags: string = '') =>
    test(text, pattern, withoutGlobal('regexp_like', flags))),
  ...withOptional('regexp_count', ['text', 'text', 'int4', 'text'], 2, 'int4', regexpCount),
  ...withOptional('regexp_substr', ['text', 'text', 'int4', 'int4', 'text', 'int4'], 2, 'text', regexpSubstr),
  ...withOptional('regexp_instr', ['text', 'text', 'int4', 'int4', 'int4', 'text', 'int4'], 2, 'int4', regexpInstr),
  ...withOptional('regexp_replace', ['text', 'text', 'text', 'int4', 'int4', 'text'], 3, 'text', regexpReplace),
  scalar('regexp_replace', ['text', 'text', 'text', 'text'], 'text', (text: string, pattern: string, replacement: string, flags: string) =>
    regexpReplace(text, pattern, replacement, 1, undefined, flags)),
  scalar('substring', ['text', 'text'], 'text', firstGroup),
  scalar('substring', ['text', 'text', 'text'], 'text', (text: string, pattern: string, escape: string) =>
    firstGroup(text, similarToEscape(pattern, escape))),
  ...withOptional('similar_to_escape', ['text', 'text'], 1, 'text', similarToEscape),
];
