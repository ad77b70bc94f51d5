/** Translates PostgreSQL's regular expressions for RE2, which matches in linear time. */
import { createRequire } from 'node:module';
import type { RE2JS } from 're2js';
import { notSupported, SqlError, SqlState } from '../errors.ts';
import { invalidParameter } from '../types/forms.ts';
import { cachedByText } from './define.ts';
import { checkPatternLength } from './like.ts';

interface Options {
  ignoresCase: boolean;
  dotStopsAtNewline: boolean;
  anchorsAtNewline: boolean;
  isExpanded: boolean;
  isLiteral: boolean;
}

const MAX_REPEATS = 255;
const MAX_PROGRAM_SIZE = 50_000;
const CLASSES = new Map(Object.entries({
  alpha: '\\pL', alnum: '\\pL0-9', word: '\\pL0-9_', upper: '\\p{Lu}', lower: '\\p{Ll}', digit: '0-9', space: '\\t-\\r ',
  ...Object.fromEntries(['ascii', 'blank', 'cntrl', 'graph', 'print', 'punct', 'xdigit'].map((name) => [name, `[:${name}:]`])),
}));
const SHORTHANDS = new Map([['d', '0-9'], ['s', '\\t-\\r '], ['w', '\\pL0-9_']]);
const CONSTRAINTS = new Map(Object.entries({ A: '\\A', Z: '\\z', y: '\\b', Y: '\\B', m: '\\b(?<!\\w)', M: '\\b(?<=\\w)' }));
const CONTROLS = new Map(Object.entries({ a: 7, b: 8, B: 92, e: 27, f: 12, n: 10, r: 13, t: 9, v: 11 }));

const ESCAPE = String.raw`\\(?:x[\da-fA-F]+|u[\da-fA-F]{4}|U[\da-fA-F]{8}|0[0-7]{0,2}|[1-3][0-7]{2}|c.|.)`;
const BRACKET_ITEM = String.raw`\[:\w*:\]|${ESCAPE}`;
const TOKEN = new RegExp(String.raw`${ESCAPE}|\[\^?|\(\?<?.?|(?:[*+?]|\{\d[\d,]*\}?)\??|.`, 'suy');
/** `***=` makes the rest literal, and `(?i)` sets flags. */
const PREFIX = /^(?:\*\*\*(=)|(?:\*\*\*:)?(?:\(\?([a-z]+)\))?)/;
const IN_BRACKET = new RegExp(`${BRACKET_ITEM}|\\[[.=]|.`, 'suy');

function invalid(reason: string): SqlError {
  return new SqlError(SqlState.InvalidRegularExpression, `invalid regular expression: ${reason}`);
}

const codeToPattern = (code: number): string => `\\x{${code.toString(16)}}`;
const quote = (text: string): string => text.replace(/[^\p{L}\d]/gu, (character) => codeToPattern(character.codePointAt(0) ?? 0));

function escapedCharacter(token: string): string {
  const body = token.slice(1);
  const control = CONTROLS.get(body);
  if (control !== undefined) return codeToPattern(control);
  if (/^[xuU]./.test(body)) return codeToPattern(parseInt(body.slice(1), 16));
  if (/^(?:0|\d\d)/.test(body)) return codeToPattern(parseInt(body, 8));
  if (/^c./s.test(body)) return codeToPattern(body.charCodeAt(1) & 31);
  if (/^[a-z\d]?$/i.test(body)) throw invalid('invalid escape \\ sequence');
  return quote(body);
}

function applyFlags(options: Options, flags: string, refuse: (flag: string) => SqlError): void {
  for (const flag of flags) {
    if ('ic'.includes(flag)) options.ignoresCase = flag === 'i';
    else if ('xt'.includes(flag)) options.isExpanded = flag === 'x';
    else if (flag === 'q') options.isLiteral = true;
    else if ('be'.includes(flag)) throw notSupported(`regular expression option "${flag}"`);
    else if (!'mnpsw'.includes(flag)) throw refuse(flag);
    else [options.dotStopsAtNewline, options.anchorsAtNewline] = ['mnp'.includes(flag), 'mnw'.includes(flag)];
  }
}

class Translator {
  /** As in PostgreSQL, the first quantifier decides whether the whole match is the longest, unless `|` splits the pattern. */
  prefersLongest: boolean | undefined;
  private readonly pattern: string;
  private readonly options: Options;
  private offset = 0;
  private depth = 0;

  constructor(pattern: string, options: Options) {
    this.pattern = pattern;
    this.options = options;
  }

  translate(): string {
    let result = '';
    let canRepeat = false;
    for (let token = this.next(TOKEN); token !== undefined; token = this.next(TOKEN)) {
      if (token === '(?#') this.next(/[^)]*\)?/y);
      else if (this.options.isExpanded && token === '#') this.next(/[^\n]*/y);
      else if (!this.options.isExpanded || !/^\s$/.test(token)) {
        const isQuantifier = /^(?:[*+?]|\{\d)/.test(token);
        if (isQuantifier && !canRepeat) throw invalid('quantifier operand invalid');
        result += isQuantifier ? this.quantifier(token) : this.atom(token);
        canRepeat = !isQuantifier && !/^(?:[(|^$]|\\[AZyYmM]$)/.test(token);
      }
    }
    if (this.depth !== 0) throw invalid('parentheses () not balanced');
    return result;
  }

  private next(scanner: RegExp): string | undefined {
    scanner.lastIndex = this.offset;
    const token = scanner.exec(this.pattern)?.[0];
    this.offset += token?.length ?? 0;
    return token;
  }

  private quantifier(token: string): string {
    const bounds = /^\{(\d+)(,(\d*))?\}/.exec(token);
    if (token[0] === '{' && (!bounds || Number(bounds[3] || bounds[1]) > MAX_REPEATS)) throw invalid('invalid repetition count(s)');
    if (!bounds || bounds[2]) this.prefersLongest ??= token.length === 1 || !token.endsWith('?');
    return token;
  }

  private atom(token: string): string {
    if (token[0] === '[') return this.bracket(token === '[^');
    if (token[0] === '\\') return this.escape(token);
    if (/^\(\?[=!]/.test(token)) throw notSupported('lookahead in a regular expression');
    if (token[0] === '(' && !/^\((?:\?(?::|<[=!]))?$/.test(token)) throw invalid('quantifier operand invalid');
    if (token[0] === '(') this.depth++;
    if (token === ')' && --this.depth < 0) throw invalid('parentheses () not balanced');
    if (token === '|' && this.depth === 0) this.prefersLongest = true;
    return '()|^$.'.includes(token[0]) ? token : quote(token);
  }

  private escape(token: string): string {
    const letter = token.slice(1);
    if (/^[1-9]$/.test(letter)) throw notSupported('a back reference in a regular expression');
    const members = SHORTHANDS.get(letter.toLowerCase());
    if (members !== undefined) return `[${letter < 'a' ? '^' : ''}${members}]`;
    return CONSTRAINTS.get(letter) ?? escapedCharacter(token);
  }

  private bracket(isNegated: boolean): string {
    let members = '';
    for (let token = this.next(IN_BRACKET); token !== ']' || members === ''; token = this.next(IN_BRACKET)) {
      if (token === undefined) throw invalid('brackets [] not balanced');
      if (token === '[.' || token === '[=') throw notSupported('a collating element in a regular expression');
      if (token.startsWith('[:')) {
        const named = CLASSES.get(token.slice(2, -2));
        if (named === undefined) throw invalid('invalid character class');
        members += named;
      } else if (/^\\[DSW]$/.test(token) || token === '-') members += token;
      else members += token[0] === '\\' ? (SHORTHANDS.get(token.slice(1)) ?? escapedCharacter(token)) : quote(token);
    }
    return isNegated ? `[^${this.options.dotStopsAtNewline ? '\\n' : ''}${members.replace(/^-/, '\\-')}]` : `[${members}]`;
  }
}

let library: typeof RE2JS | undefined;

function compile(pattern: string, flags: string): RE2JS {
  checkPatternLength(pattern);
  const options = { ignoresCase: false, dotStopsAtNewline: false, anchorsAtNewline: false, isExpanded: false, isLiteral: false };
  applyFlags(options, flags, (flag) => invalidParameter(`invalid regular expression option: "${flag}"`));
  const [prefix, literalFlag, embedded = ''] = (options.isLiteral ? null : PREFIX.exec(pattern)) ?? [''];
  applyFlags(options, literalFlag ? 'q' : embedded, () => invalid('invalid embedded option'));
  const body = pattern.slice(prefix.length);
  const translator = new Translator(body, options);
  const source = options.isLiteral ? quote(body) : translator.translate();
  // Loaded on first use, to keep it out of start-up.
  library ??= (createRequire(import.meta.url)('re2js') as { RE2JS: typeof RE2JS }).RE2JS;
  const mode =
    (options.ignoresCase ? library.CASE_INSENSITIVE : 0) | (options.dotStopsAtNewline ? 0 : library.DOTALL) |
    (options.anchorsAtNewline ? library.MULTILINE : 0) | (translator.prefersLongest === false ? 0 : library.LONGEST_MATCH) |
    (source.includes('(?<') ? library.LOOKBEHINDS : 0);
  let regex: RE2JS;
  try {
    regex = library.compile(source, mode);
  } catch (error) {
    throw invalid(error instanceof Error ? error.message.replace(/^error parsing regexp: |: `.*$/gs, '') : String(error));
  }
  if (regex.programSize() > MAX_PROGRAM_SIZE) throw invalid('regular expression is too complex');
  return regex;
}

const compilerFor = cachedByText((flags) => cachedByText((pattern) => compile(pattern, flags)));

export function compileRegex(pattern: string, flags: string): RE2JS {
  return compilerFor(flags)(pattern);
}
