import { SqlError, SqlState } from '../../sql/errors.ts';
import { invalidJson } from '../../sql/types/json-scanner.ts';
import {
  BACKSLASH, CLOSE_BRACE, CLOSE_BRACKET, COLON, COMMA, CR, DOT, isDigit, LF, MINUS, OPEN_BRACE, OPEN_BRACKET, PLUS, QUOTE, SPACE,
  standsAt, TAB, ZERO,
} from './ascii.ts';

export const JSON_NULL = Buffer.from('null');
const LITERALS = [JSON_NULL, Buffer.from('true'), Buffer.from('false')];
const SIMPLE_ESCAPES = Buffer.from('"\\/bfnrt');
const LETTER_E = 0x65;
const LETTER_U = 0x75;
const LOWER_CASE = 0x20;

export function isJsonSpace(byte: number): boolean {
  return byte === SPACE || byte === LF || byte === CR || byte === TAB;
}

/** The contents of a string that a cursor has passed. The positions include its quotes. */
export function jsonString(bytes: Buffer, start: number, end: number): string {
  const text = bytes.toString('utf8', start + 1, end - 1);
  return text.includes('\\') ? (JSON.parse(`"${text}"`) as string) : text;
}

/** Checks JSON by RFC 8259 as it moves over it, and makes no values. After an error, `at` is where it lies. */
export class JsonCursor {
  at: number;
  readonly #bytes: Buffer;

  constructor(bytes: Buffer, start: number) {
    this.#bytes = bytes;
    this.at = start;
  }

  /** Moves to the next token and returns its first byte, or −1 at the end. */
  peek(): number {
    const bytes = this.#bytes;
    while (this.at < bytes.length && isJsonSpace(bytes[this.at])) this.at++;
    return this.at < bytes.length ? bytes[this.at] : -1;
  }

  take(byte: number): boolean {
    const found = this.peek() === byte;
    if (found) this.at++;
    return found;
  }

  expect(byte: number, expected: string): void {
    if (!this.take(byte)) throw this.unexpected(expected);
  }

  unexpected(expected: string, hint?: string): SqlError {
    const [token] = /^(\w+|.)/su.exec(this.#bytes.toString('utf8', this.at, this.at + 24)) ?? [];
    return invalidJson(`Expected ${expected}, but ${token ? `found ${JSON.stringify(token)}` : 'the input ended'}.`, hint);
  }

  /** Passes a key and its colon, and returns the position after the key. */
  skipKey(): number {
    if (this.peek() !== QUOTE) throw this.unexpected('a key in double quotes');
    this.#skipString();
    const end = this.at;
    this.expect(COLON, '":"');
    return end;
  }

  /** Keeps its own stack, so that any depth is safe. */
  skipValue(): void {
    let closers: Uint8Array | undefined;
    let depth = 0;
    do {
      if (depth > 0 && closers![depth - 1] === CLOSE_BRACE) this.skipKey();
      const first = this.peek();
      if (first === OPEN_BRACE || first === OPEN_BRACKET) {
        const closer = first === OPEN_BRACE ? CLOSE_BRACE : CLOSE_BRACKET;
        this.at++;
        if (!this.take(closer)) {
          closers ??= new Uint8Array(32);
          if (depth === closers.length) closers = Buffer.concat([closers], depth * 2);
          closers[depth++] = closer;
          continue;
        }
      } else {
        this.#skipScalar(first);
      }
      while (depth > 0 && !this.take(COMMA)) {
        const closer = closers![--depth];
        this.expect(closer, closer === CLOSE_BRACE ? '"," or "}"' : '"," or "]"');
      }
    } while (depth > 0);
  }

  #skipScalar(first: number): void {
    if (first === QUOTE) return this.#skipString();
    if (first === MINUS || isDigit(first)) return this.#skipNumber();
    const literal = LITERALS.find((candidate) => standsAt(this.#bytes, this.at, candidate));
    if (!literal) throw this.unexpected('a JSON value');
    this.at += literal.length;
  }

  #skipNumber(): void {
    const bytes = this.#bytes;
    if (bytes[this.at] === MINUS) this.at++;
    if (bytes[this.at] === ZERO && isDigit(bytes[this.at + 1])) throw invalidJson('A number may not have a leading zero.');
    this.#skipDigits();
    if (bytes[this.at] === DOT) {
      this.at++;
      this.#skipDigits();
    }
    if ((bytes[this.at] | LOWER_CASE) === LETTER_E) {
      this.at += bytes[this.at + 1] === PLUS || bytes[this.at + 1] === MINUS ? 2 : 1;
      this.#skipDigits();
    }
  }

  #skipDigits(): void {
    if (!isDigit(this.#bytes[this.at])) throw this.unexpected('a digit');
    while (isDigit(this.#bytes[this.at])) this.at++;
  }

  #skipString(): void {
    const bytes = this.#bytes;
    for (let at = this.at + 1; ; at = this.at) {
      while (at < bytes.length && bytes[at] !== QUOTE && bytes[at] !== BACKSLASH && bytes[at] >= SPACE) at++;
      this.at = at;
      if (bytes[at] === QUOTE) break;
      if (bytes[at] === BACKSLASH) this.#skipEscape();
      else if (at === bytes.length || bytes[at] === LF) throw invalidJson('A string is not closed on its line.');
      else throw invalidJson(`Character with value 0x${bytes[at].toString(16).padStart(2, '0')} must be escaped.`);
    }
    this.at++;
  }

  #skipEscape(): void {
    const bytes = this.#bytes;
    const letter = bytes[++this.at];
    if (letter !== LETTER_U) {
      if (!SIMPLE_ESCAPES.some((known) => known === letter)) throw this.unexpected('an escape sequence after "\\"');
      this.at++;
      return;
    }
    const unit = this.#takeCodeUnit();
    if (unit === 0) {
      throw new SqlError(SqlState.UntranslatableCharacter, 'unsupported Unicode escape sequence', {
        detail: '\\u0000 cannot be converted to text.',
      });
    }
    if (unit < 0xd800 || unit > 0xdfff) return;
    const mayPair = unit < 0xdc00 && bytes[this.at] === BACKSLASH && bytes[++this.at] === LETTER_U;
    if (mayPair && (this.#takeCodeUnit() & 0xfc00) === 0xdc00) return;
    throw invalidJson('Unicode surrogates must come in pairs, high before low.');
  }

  /** Passes the `u` and the digits of an escape. */
  #takeCodeUnit(): number {
    const digits = this.#bytes.toString('latin1', this.at + 1, this.at + 5);
    if (!/^[\da-f]{4}$/i.test(digits)) throw invalidJson('"\\u" must be followed by four hexadecimal digits.');
    this.at += 5;
    return Number.parseInt(digits, 16);
  }
}
