/** Translates PostgreSQL's regular expressions into RE2's spelling. */
import { notSupported, SqlError, SqlState } from '../errors.ts';
import { invalidParameter } from '../types/forms.ts';
import { checkPatternLength } from './like.ts';

interface Options {
  ignoresCase: boolean;
  dotStopsAtNewline: boolean;
  anchorsAtNewline: boolean;
  isExpanded: boolean;
  isLiteral: boolean;
}

export interface Translation {
  readonly tokens: readonly string[];
  readonly options: Readonly<Options>;
  readonly prefersLongest: boolean;
  readonly groupCount: number;
  /** It has a lookahead or a back reference, which RE2 lacks. */
  readonly needsBacktracking: boolean;
}

const MAX_REPEATS = 255;
const MAX_NESTING = 200;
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

export function invalidRegex(reason: string): SqlError {
  return new SqlError(SqlState.InvalidRegularExpression, `invalid regular expression: ${reason}`);
}

const isLookaround = (opener: number | string | undefined): boolean => typeof opener === 'string' && opener !== '(?:';
const codeToPattern = (code: number): string => `\\x{${code.toString(16)}}`;
const quote = (text: string): string => text.replace(/[^\p{L}\d]/gu, (character) => codeToPattern(character.codePointAt(0) ?? 0));

function escapedCharacter(token: string): string {
  const body = token.slice(1);
  const control = CONTROLS.get(body);
  if (control !== undefined) return codeToPattern(control);
  if (/^[xuU]./.test(body)) return codeToPattern(parseInt(body.slice(1), 16));
  if (/^(?:0|\d\d)/.test(body)) return codeToPattern(parseInt(body, 8));
  if (/^c./s.test(body)) return codeToPattern(body.charCodeAt(1) & 31);
  if (/^[a-z\d]?$/i.test(body)) throw invalidRegex('invalid escape \\ sequence');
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
  groupCount = 0;
  needsBacktracking = false;
  private readonly pattern: string;
  private readonly options: Options;
  private offset = 0;
  /** The parentheses that are open: a group's number, or else the token. */
  private readonly open: (number | string)[] = [];

  constructor(pattern: string, options: Options) {
    this.pattern = pattern;
    this.options = options;
  }

  translate(): string[] {
    const result: string[] = [];
    let canRepeat = false;
    for (let token = this.next(TOKEN); token !== undefined; token = this.next(TOKEN)) {
      if (token === '(?#') this.next(/[^)]*\)?/y);
      else if (this.options.isExpanded && token === '#') this.next(/[^\n]*/y);
      else if (!this.options.isExpanded || !/^\s$/.test(token)) {
        const isQuantifier = /^(?:[*+?]|\{\d)/.test(token);
        if (isQuantifier && !canRepeat) throw invalidRegex('quantifier operand invalid');
        const endsLookaround = token === ')' && isLookaround(this.open.at(-1));
        result.push(isQuantifier ? this.quantifier(token) : this.atom(token));
        canRepeat = !isQuantifier && !endsLookaround && !/^(?:[(|^$]|\\[AZyYmM]$)/.test(token);
      }
    }
    if (this.open.length > 0) throw invalidRegex('parentheses () not balanced');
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
    if (token[0] === '{' && (!bounds || Number(bounds[3] || bounds[1]) > MAX_REPEATS)) {
      throw invalidRegex('invalid repetition count(s)');
    }
    if (bounds?.[3] && Number(bounds[3]) < Number(bounds[1])) throw invalidRegex('invalid repetition count(s)');
    if ((!bounds || bounds[2]) && !this.open.some(isLookaround)) this.prefersLongest ??= token.length === 1 || !token.endsWith('?');
    return token;
  }

  private atom(token: string): string {
    if (token[0] === '[') return this.bracket(token === '[^');
    if (token[0] === '\\') return this.escape(token);
    if (token[0] === '(') return this.parenthesis(token);
    if (token === ')' && this.open.pop() === undefined) throw invalidRegex('parentheses () not balanced');
    if (token === '|' && this.open.length === 0) this.prefersLongest = true;
    return ')|^$.'.includes(token) ? token : quote(token);
  }

  /** Nothing inside a lookaround captures. */
  private parenthesis(token: string): string {
    if (!/^\((?:\?(?::|<?[=!]))?$/.test(token)) throw invalidRegex('quantifier operand invalid');
    if (this.open.length === MAX_NESTING) throw invalidRegex('regular expression is too complex');
    const opener = token === '(' && this.open.some(isLookaround) ? '(?:' : token;
    this.needsBacktracking ||= token === '(?=' || token === '(?!';
    this.open.push(opener === '(' ? ++this.groupCount : opener);
    return opener;
  }

  private backReference(group: number): string {
    if (group > this.groupCount || this.open.includes(group) || this.open.some(isLookaround)) {
      throw invalidRegex('invalid backreference number');
    }
    this.needsBacktracking = true;
    return `\\${group}`;
  }

  private escape(token: string): string {
    const letter = token.slice(1);
    if (/^[1-9]$/.test(letter)) return this.backReference(Number(letter));
    const members = SHORTHANDS.get(letter.toLowerCase());
    if (members !== undefined) return `[${letter < 'a' ? '^' : ''}${members}]`;
    return CONSTRAINTS.get(letter) ?? escapedCharacter(token);
  }

  private bracket(isNegated: boolean): string {
    let members = '';
    for (let token = this.next(IN_BRACKET); token !== ']' || members === ''; token = this.next(IN_BRACKET)) {
      if (token === undefined) throw invalidRegex('brackets [] not balanced');
      if (token === '[.' || token === '[=') throw notSupported('a collating element in a regular expression');
      if (token.startsWith('[:')) {
        const named = CLASSES.get(token.slice(2, -2));
        if (named === undefined) throw invalidRegex('invalid character class');
        members += named;
      } else if (/^\\[DSW]$/.test(token) || token === '-') members += token;
      else members += token[0] === '\\' ? (SHORTHANDS.get(token.slice(1)) ?? escapedCharacter(token)) : quote(token);
    }
    return isNegated ? `[^${this.options.dotStopsAtNewline ? '\\n' : ''}${members.replace(/^-/, '\\-')}]` : `[${members}]`;
  }
}

export function translateRegex(pattern: string, flags: string): Translation {
  checkPatternLength(pattern);
  const options = { ignoresCase: false, dotStopsAtNewline: false, anchorsAtNewline: false, isExpanded: false, isLiteral: false };
  applyFlags(options, flags, (flag) => invalidParameter(`invalid regular expression option: "${flag}"`));
  const [prefix, literalFlag, embedded = ''] = (options.isLiteral ? null : PREFIX.exec(pattern)) ?? [''];
  applyFlags(options, literalFlag ? 'q' : embedded, () => invalidRegex('invalid embedded option'));
  const body = pattern.slice(prefix.length);
  const translator = new Translator(body, options);
  const tokens = options.isLiteral ? Array.from(body, quote) : translator.translate();
  const { prefersLongest = true, groupCount, needsBacktracking } = translator;
  return { tokens, options, prefersLongest, groupCount, needsBacktracking };
}
