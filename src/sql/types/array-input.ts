/** Reads an array's text form: `{1,2}`, `{{"a b",NULL},{c,d}}` or `[0:1]={1,2}`. */
import { SqlError, SqlState } from '../errors.ts';
import { checkDimensionCount, checkShape, subscriptError } from './array-shape.ts';
import { checkItemCount, SqlArray } from './composite.ts';
import { isSpace } from './forms.ts';
import type { Value } from './value.ts';

const BOUNDS = /\[(?:([+-]?\d+):)?([+-]?\d+)]/y;
const UNEVEN = 'Multidimensional arrays must have sub-arrays with matching dimensions.';

class ArrayReader {
  private readonly text: string;
  private readonly parseElement: (text: string) => Value;
  private readonly items: Value[] = [];
  private readonly lengths: number[] = [];
  private dimensions: number | undefined;
  private at = 0;

  constructor(text: string, parseElement: (text: string) => Value) {
    this.text = text;
    this.parseElement = parseElement;
  }

  read(): SqlArray {
    const [lengths, lowerBounds] = this.bounds();
    if (this.peek() !== '{') throw this.malformed('Array value must start with "{" or dimension information.');
    this.list(0);
    if (this.peek() !== '') throw this.malformed('Junk after closing right brace.');
    if (lengths.length === 0) return new SqlArray(this.items, this.lengths);
    if (lengths.join() !== this.lengths.join()) throw this.malformed('Specified array dimensions do not match array contents.');
    return new SqlArray(this.items, lengths, lowerBounds);
  }

  private bounds(): [lengths: number[], lowerBounds: number[]] {
    const lengths: number[] = [];
    const lowerBounds: number[] = [];
    while (this.peek() === '[') {
      BOUNDS.lastIndex = this.at;
      const [token, lower = '1', upper] = BOUNDS.exec(this.text) ?? [];
      if (token === undefined) throw this.malformed('"[" must introduce explicitly-specified array dimensions.');
      if (Number(upper) < Number(lower)) throw subscriptError('upper bound cannot be less than lower bound');
      lengths.push(Number(upper) - Number(lower) + 1);
      lowerBounds.push(Number(lower) + 0);
      checkShape(lengths, lowerBounds);
      this.at += token.length;
    }
    if (lengths.length > 0) this.expect('=');
    return [lengths, lowerBounds];
  }

  private list(dimension: number): void {
    checkDimensionCount(dimension + 1);
    this.at++;
    let length = 0;
    for (; this.peek() !== '}'; length++) {
      if (length > 0) this.expect(',');
      if (this.peek() === '{') this.list(dimension + 1);
      else if ((this.dimensions ??= dimension + 1) === dimension + 1) checkItemCount(this.items.push(this.element()));
      else throw this.malformed(UNEVEN);
    }
    this.at++;
    if (length === 0) this.dimensions ??= dimension + 1;
    if ((this.lengths[dimension] ??= length) !== length || this.lengths.length !== this.dimensions) throw this.malformed(UNEVEN);
  }

  private element(): Value {
    const { text } = this;
    const isQuoted = text[this.at] === '"';
    const stops = isQuoted ? '"' : '"{},';
    const start = isQuoted ? ++this.at : this.at;
    let end = start;
    while (this.at < text.length && !stops.includes(text[this.at])) {
      const code = text.charCodeAt(this.at);
      this.at += code === 92 ? 2 : 1;
      if (isQuoted || !isSpace(code)) end = this.at;
    }
    if (isQuoted) this.expect('"');
    else if (end === start || this.at >= text.length) throw this.unexpected();
    const written = text.slice(start, end);
    return !isQuoted && /^null$/i.test(written) ? null : this.parseElement(written.replace(/\\(.)/gs, '$1'));
  }

  private peek(): string {
    while (isSpace(this.text.charCodeAt(this.at))) this.at++;
    return this.text.charAt(this.at);
  }

  private expect(character: string): void {
    if (this.peek() !== character) throw this.unexpected();
    this.at++;
  }

  private unexpected(): SqlError {
    return this.malformed(this.at < this.text.length ? `Unexpected "${this.text[this.at]}" character.` : 'Unexpected end of input.');
  }

  private malformed(detail: string): SqlError {
    return new SqlError(SqlState.InvalidTextRepresentation, `malformed array literal: "${this.text}"`, { detail });
  }
}

export function parseArray(text: string, parseElement: (text: string) => Value): SqlArray {
  return new ArrayReader(text, parseElement).read();
}
