/** Reads the SQL/JSON path language. */
import { notSupported, SqlError, SqlState } from '../errors.ts';
import type { JsonNode } from './composite.ts';
import { unquoteJson } from './json-scanner.ts';
import { parseDecimal } from './numeric-type.ts';

export type Accessor =
  | { readonly kind: 'member'; readonly key: string }
  | { readonly kind: 'members' | 'elements' }
  | { readonly kind: 'descendants'; readonly from: number; readonly to: number }
  | { readonly kind: 'subscripts'; readonly ranges: readonly (readonly [PathValue, PathValue?])[] }
  | { readonly kind: 'filter'; readonly test: PathPredicate }
  | { readonly kind: 'method'; readonly name: string };

export type PathValue =
  | { readonly kind: 'root' | 'current' | 'last' }
  | { readonly kind: 'literal'; readonly node: JsonNode }
  | { readonly kind: 'variable'; readonly name: string }
  | { readonly kind: 'access'; readonly target: PathExpression; readonly accessor: Accessor }
  | { readonly kind: 'sign'; readonly operator: string; readonly operand: PathValue }
  | { readonly kind: 'arithmetic'; readonly operator: string; readonly left: PathValue; readonly right: PathValue };

export type PathPredicate =
  | { readonly kind: 'compare'; readonly operator: string; readonly left: PathValue; readonly right: PathValue }
  | { readonly kind: 'like_regex'; readonly operand: PathValue; readonly pattern: string; readonly flags: string }
  | { readonly kind: 'exists'; readonly operand: PathValue }
  | { readonly kind: 'and' | 'or'; readonly left: PathPredicate; readonly right: PathPredicate }
  | { readonly kind: 'not' | 'unknown'; readonly operand: PathPredicate };

export type PathExpression = PathValue | PathPredicate;

export interface JsonPath {
  readonly isStrict: boolean;
  readonly body: PathExpression;
}

/** It bounds the depth of the tree too, so the tree may be walked by recursion. */
const MAX_TOKENS = 1000;
const WORD = String.raw`[^\s?%$.[\]{}()|&!=<>@#,*:+/\\"-]+`;
const TOKEN = new RegExp(
  String.raw`\$?"(?:[^"\\]|\\.)*"|(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?|\$?${WORD}|\*\*|&&|\|\||[=!<>]=|<>|\S`, 'gs',
);
const METHODS = ['abs', 'ceiling', 'double', 'floor', 'size', 'type'];
const MISSING_METHODS = /^(keyvalue|date(time)?|time(stamp)?(_tz)?|bigint|boolean|decimal|integer|number|string)$/;
const PREDICATES = ['compare', 'like_regex', 'exists', 'and', 'or', 'not', 'unknown'];

export const isPredicate = (expression: PathExpression): expression is PathPredicate => PREDICATES.includes(expression.kind);
const syntaxError = (message: string): SqlError => new SqlError(SqlState.SyntaxError, message);

/** A path's strings have JavaScript's escapes, which are more than JSON's. */
function unquote(token: string): string {
  const json = token.slice(1, -1).replace(/\\(?:x([\da-f]{2})|u\{([\da-f]{1,6})}|u[\da-f]{4}|(.))|[^]/gis,
    (all, byte, point, other) => {
    const code = parseInt((byte ?? point ?? (other === 'v' ? 'b' : '')) as string, 16);
    if (other === 'u' || other === 'x' || code > 0x10ffff) throw syntaxError('invalid escape sequence in jsonpath input');
    if (/^\\(?:[bfnrt]|u[^{])/.test(all)) return all;
    return JSON.stringify(Number.isNaN(code) ? (other ?? all) : String.fromCodePoint(code)).slice(1, -1);
  });
  return unquoteJson(`"${json}"`);
}

class Parser {
  private readonly tokens: readonly string[];
  private at = 0;
  private filters = 0;
  private subscripts = 0;

  constructor(tokens: readonly string[]) {
    this.tokens = tokens;
  }

  path(): JsonPath {
    const isStrict = this.take('strict', 'lax') === 'strict';
    const body = this.logical('||');
    if (this.at < this.tokens.length) throw this.unexpected();
    return { isStrict, body };
  }

  private logical(operator: '||' | '&&'): PathExpression {
    const operand = (): PathExpression => (operator === '||' ? this.logical('&&') : this.comparison());
    let left = operand();
    while (this.take(operator)) left = { kind: operator === '||'
      ? 'or' : 'and', left: this.predicate(left), right: this.predicate(operand()) };
    return left;
  }

  private comparison(): PathExpression {
    if (this.take('!')) return { kind: 'not', operand: this.predicate(this.primary()) };
    const left = this.arithmetic();
    if (this.take('is')) return this.expect('unknown', { kind: 'unknown', operand: this.predicate(left) });
    if (this.take('like_regex')) {
      return { kind: 'like_regex', operand: this.value(left), pattern: this.string(), flags: this.take('flag') ? this.flags() : '' };
    }
    const operator = this.take('==', '!=', '<>', '<', '<=', '>', '>=') ?? (this.take('starts') && this.expect('with', 'starts with'));
    if (!operator) return left;
    return { kind: 'compare', operator: operator.replace('==', '=').replace('!=', '<>'), left: this.value(left),
      right: this.value(this.arithmetic()) };
  }

  private arithmetic(operators: readonly string[] = ['+', '-']): PathExpression {
    const operand = (): PathExpression => (operators.includes('+') ? this.arithmetic(['*', '/', '%']) : this.accessed());
    let left = operand();
    for (let operator = this.take(...operators); operator; operator = this.take(...operators)) {
      left = { kind: 'arithmetic', operator, left: this.value(left), right: this.value(operand()) };
    }
    return left;
  }

  private accessed(): PathExpression {
    const operator = this.take('+', '-');
    if (operator) return { kind: 'sign', operator, operand: this.value(this.accessed()) };
    let target = this.primary();
    for (let mark = this.take('.', '[', '?'); mark; mark = this.take('.', '[', '?')) {
      target = { kind: 'access', target, accessor: mark === '.' ? this.member() : mark === '[' ? this.elements() : this.filter() };
    }
    return target;
  }

  private primary(): PathExpression {
    if (this.take('(')) return this.expect(')', this.logical('||'));
    if (this.take('exists')) return { kind: 'exists', operand: this.value(this.primary()) };
    const token = this.tokens[this.at++] ?? '';
    if (token === '@' && this.filters === 0) throw syntaxError('@ is not allowed in root expressions');
    if (token === '$' || token === '@') return { kind: token === '$' ? 'root' : 'current' };
    if (token[0] === '$') return { kind: 'variable', name: token[1] === '"' ? unquote(token.slice(1)) : token.slice(1) };
    if (/^\.?\d/.test(token)) return { kind: 'literal', node: parseDecimal(token) };
    if (/^(true|false|null)$/.test(token)) return { kind: 'literal', node: JSON.parse(token) as boolean | null };
    this.at--;
    if (!this.take('last')) return { kind: 'literal', node: this.string() };
    if (this.subscripts === 0) throw syntaxError('LAST is allowed only in array subscripts');
    return { kind: 'last' };
  }

  private member(): Accessor {
    if (this.take('*')) return { kind: 'members' };
    if (this.take('**')) {
      if (!this.take('{')) return { kind: 'descendants', from: 0, to: Infinity };
      const from = this.level();
      return this.expect('}', { kind: 'descendants', from, to: this.take('to') ? this.level() : from });
    }
    const word = this.tokens[this.at] ?? '';
    if (!new RegExp(`^(?!\\d)${WORD}$`).test(word)) return { kind: 'member', key: this.string() };
    this.at++;
    if (!this.take('(')) return { kind: 'member', key: word };
    const name = word.toLowerCase();
    if (MISSING_METHODS.test(name)) throw notSupported(`the jsonpath method .${name}()`);
    if (!METHODS.includes(name)) throw this.unexpected();
    return this.expect(')', { kind: 'method', name });
  }

  private level(): number {
    if (this.take('last')) return Infinity;
    if (!/^\d+$/.test(this.tokens[this.at] ?? '')) throw this.unexpected();
    return Number(this.tokens[this.at++]);
  }

  private elements(): Accessor {
    if (this.take('*')) return this.expect(']', { kind: 'elements' });
    const ranges: [PathValue, PathValue?][] = [];
    this.subscripts++;
    do ranges.push([this.value(this.arithmetic()), this.take('to') ? this.value(this.arithmetic()) : undefined]);
    while (this.take(','));
    this.subscripts--;
    return this.expect(']', { kind: 'subscripts', ranges });
  }

  private filter(): Accessor {
    if (this.tokens[this.at] !== '(') throw this.unexpected();
    this.filters++;
    const test = this.predicate(this.primary());
    this.filters--;
    return { kind: 'filter', test };
  }

  private flags(): string {
    const flags = this.string();
    if (/[^imsxq]/.test(flags)) throw syntaxError('unrecognized flag character in LIKE_REGEX predicate');
    if (flags.includes('x') && !flags.includes('q')) throw notSupported('the "x" flag of LIKE_REGEX');
    return flags;
  }

  private string(): string {
    if (!/^"./s.test(this.tokens[this.at] ?? '')) throw this.unexpected();
    return unquote(this.tokens[this.at++]);
  }

  private value(expression: PathExpression): PathValue {
    if (isPredicate(expression)) throw this.unexpected();
    return expression;
  }

  private predicate(expression: PathExpression): PathPredicate {
    if (!isPredicate(expression)) throw this.unexpected();
    return expression;
  }

  private take(...tokens: string[]): string | undefined {
    const token = this.tokens[this.at]?.toLowerCase();
    if (!tokens.includes(token)) return undefined;
    this.at++;
    return token;
  }

  private expect<const Result>(token: string, result: Result): Result {
    if (!this.take(token)) throw this.unexpected();
    return result;
  }

  private unexpected(): SqlError {
    return syntaxError(`syntax error at ${this.at < this.tokens.length ? `or near "${this.tokens[this.at]}"` : 'end'} of jsonpath input`);
  }
}

export function parseJsonPath(text: string): JsonPath {
  const tokens = text.length > 100 * MAX_TOKENS ? undefined : (text.match(TOKEN) ?? []);
  if (tokens === undefined || tokens.length > MAX_TOKENS) throw new SqlError(SqlState.ProgramLimitExceeded, 'jsonpath is too long');
  if (tokens.length === 0) {
    throw new SqlError(SqlState.InvalidTextRepresentation, `invalid input syntax for type jsonpath: "${text}"`);
  }
  return new Parser(tokens).path();
}
