/** Reads JSON text: into a tree for jsonb, or into the text of each member for json. */
import { SqlError, SqlState } from '../errors.ts';
import { checkItemCount, JsonArray, type JsonNode, MAX_DEPTH, tooDeep } from './composite.ts';
import { jsonObjectOf } from './json-nodes.ts';
import { parseDecimal } from './numeric-type.ts';

export type JsonKind = 'object' | 'array' | 'string' | 'number' | 'boolean' | 'null';

const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?(?![\w\x80-\uffff])/y;
const WORD = /(?:true|false|null)(?![\w\x80-\uffff])/y;
const ESCAPE = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/y;
const TOKEN = /[\w.+\x80-\uffff-]{1,50}|./sy;
const KINDS: Readonly<Record<string,
  JsonKind | undefined>> = { '{': 'object', '[': 'array', '"': 'string', t: 'boolean', f: 'boolean', n: 'null' };

export function invalidJson(detail: string, hint?: string): SqlError {
  return new SqlError(SqlState.InvalidTextRepresentation, 'invalid input syntax for type json', { detail, hint });
}

/** The contents of a string token, which JSON lets hold what text cannot. */
export function unquoteJson(token: string): string {
  const text = JSON.parse(token) as string;
  if (text.includes('\0')) {
    throw new SqlError(SqlState.UntranslatableCharacter, 'unsupported Unicode escape sequence', {
      detail: '\\u0000 cannot be converted to text.',
    });
  }
  if (/\p{Surrogate}/u.test(text)) throw invalidJson('Unicode surrogates must come in pairs.');
  return text;
}

class Scanner {
  private readonly text: string;
  private at = 0;
  private depth = 0;
  private count = 0;

  constructor(text: string) {
    this.text = text;
  }

  node(): JsonNode {
    const kind = this.kind();
    if (kind === 'string') return unquoteJson(this.string());
    if (kind === 'number') return parseDecimal(this.token(NUMBER));
    if (kind === 'boolean' || kind === 'null') return JSON.parse(this.token(WORD)) as boolean | null;
    const keys: string[] = [];
    const items: JsonNode[] = [];
    this.members((key) => {
      checkItemCount((this.count += 4));
      if (kind === 'object') keys.push(unquoteJson(key));
      items.push(this.node());
    });
    return kind === 'array' ? new JsonArray(items) : jsonObjectOf(keys, items);
  }

  /** Passes one value, and returns its text. */
  skip(): string {
    const kind = this.kind();
    const start = this.at;
    if (kind === 'string') this.string();
    else if (kind === 'object' || kind === 'array') this.members(() => this.skip());
    else this.token(kind === 'number' ? NUMBER : WORD);
    return this.text.slice(start, this.at);
  }

  /** `read` takes each value of a container. It is given the key's token, which is empty in an array. */
  members(read: (key: string) => unknown): void {
    const close = this.peek() === '{' ? '}' : ']';
    if (++this.depth > MAX_DEPTH) throw tooDeep();
    this.at++;
    for (let first = true; this.peek() !== close; first = false) {
      if (!first) this.expect(',');
      const key = close === '}' ? this.string() : '';
      if (close === '}') this.expect(':');
      read(key);
    }
    this.at++;
    this.depth--;
  }

  kind(): JsonKind {
    return KINDS[this.peek()] ?? 'number';
  }

  end<Result>(result: Result): Result {
    if (this.peek() !== '') throw this.unexpected();
    return result;
  }

  private peek(): string {
    const { text } = this;
    for (let code = text.charCodeAt(this.at); code === 32 || code === 10 || code === 13
      || code === 9; ) code = text.charCodeAt(++this.at);
    return text.charAt(this.at);
  }

  private expect(character: string): void {
    if (this.peek() !== character) throw this.unexpected();
    this.at++;
  }

  private token(pattern: RegExp): string {
    pattern.lastIndex = this.at;
    if (!pattern.test(this.text)) throw this.unexpected();
    return this.text.slice(this.at, (this.at = pattern.lastIndex));
  }

  private string(): string {
    this.expect('"');
    const start = this.at - 1;
    for (let code = this.text.charCodeAt(this.at); code !== 34; code = this.text.charCodeAt(this.at)) {
      if (code === 92) this.token(ESCAPE);
      else if (code >= 32) this.at++;
      else if (code < 32) throw invalidJson(`Character with value 0x${code.toString(16).padStart(2, '0')} must be escaped.`);
      else throw this.unexpected();
    }
    return this.text.slice(start, ++this.at);
  }

  private unexpected(): SqlError {
    TOKEN.lastIndex = this.at;
    const token = TOKEN.exec(this.text);
    return invalidJson(token ? `Token "${token[0]}" is invalid.` : 'The input string ended unexpectedly.');
  }
}

export function parseJson(text: string): JsonNode {
  const scanner = new Scanner(text);
  return scanner.end(scanner.node());
}

/** Checks JSON text, and returns it without the white space around it. */
export function checkJson(text: string): string {
  const scanner = new Scanner(text);
  return scanner.end(scanner.skip());
}

export function kindOfJson(text: string): JsonKind {
  return new Scanner(text).kind();
}

/** The members of an object or an array as written, with repeated keys. An array's keys are empty. */
export function membersOfJson(text: string): [key: string, text: string][] {
  const scanner = new Scanner(text);
  const members: [string, string][] = [];
  scanner.members((key) => checkItemCount(4 * members.push([key && unquoteJson(key), scanner.skip()])));
  return scanner.end(members);
}
