import { createHash } from 'node:crypto';
import { SqlError, SqlState } from '../errors.ts';
import { characterCount, isAsciiText, offsetAfter, widthAt } from '../types/code-points.ts';
import type { PaddedText } from '../types/composite.ts';
import { invalidParameter } from '../types/forms.ts';
import { checkInt4 } from '../types/integer.ts';
import { scalar, TOTAL, withOptional } from './define.ts';
import type { ScalarFunction } from './function.ts';
import { checkLength, concatenate, TextBuilder } from '../types/text-limits.ts';

function mapCharacters(text: string, map: (character: string) => string): string {
  const result = new TextBuilder();
  for (const character of text) result.add(map(character));
  return result.finish();
}

/** Case changes one character at a time and never into several, so ß stays ß. */
function changeCase(text: string, change: (text: string) => string): string {
  if (isAsciiText(text)) return change(text);
  return mapCharacters(text, (character) => {
    const changed = change(character);
    return changed.length === character.length ? changed : character === 'İ' ? 'i' : character;
  });
}

export const lower = (text: string): string => changeCase(text, (part) => part.toLowerCase());
const upper = (text: string): string => changeCase(text, (part) => part.toUpperCase());

function initcap(text: string): string {
  let inWord = false;
  return mapCharacters(text, (character) => {
    const changed = inWord ? lower(character) : upper(character);
    inWord = /[\p{Alphabetic}\d]/u.test(character);
    return changed;
  });
}

export function substring(text: string, start: number, count: number = Infinity): string {
  if (count < 0) throw new SqlError(SqlState.SubstringError, 'negative substring length not allowed');
  return text.slice(offsetAfter(text, start - 1), offsetAfter(text, start - 1 + count));
}

export function overlay(text: string, insert: string, start: number, count: number = characterCount(insert)): string {
  return concatenate(substring(text, 1, start - 1), insert + substring(text, checkInt4(start + count)));
}

function position(text: string, part: string): number {
  const offset = text.indexOf(part);
  return offset < 0 ? 0 : characterCount(text.slice(0, offset)) + 1;
}

function pad(text: string, length: number, fill: string, atStart: boolean): string {
  checkLength(length);
  const missing = length - characterCount(text);
  if (missing <= 0 || fill === '') return text.slice(0, offsetAfter(text, length));
  const size = characterCount(fill);
  const padding = repeat(fill, Math.floor(missing / size)) + fill.slice(0, offsetAfter(fill, missing % size));
  return atStart ? padding + text : text + padding;
}

function repeat(text: string, count: number): string {
  checkLength(text.length * count);
  return text.repeat(Math.max(count, 0));
}

const widthBefore = (text: string, end: number): number => (end >= 2 ? widthAt(text, end - 2) : 1);

export function trimStart(text: string, characters: string = ' '): string {
  const unwanted = new Set(characters);
  let start = 0;
  while (unwanted.has(text.slice(start, start + widthAt(text, start)))) start += widthAt(text, start);
  return text.slice(start);
}

export function trimEnd(text: string, characters: string = ' '): string {
  const unwanted = new Set(characters);
  let end = text.length;
  while (end > 0 && unwanted.has(text.slice(end - widthBefore(text, end), end))) end -= widthBefore(text, end);
  return text.slice(0, end);
}

function reverse(text: string): string {
  const result = new TextBuilder();
  for (let end = text.length; end > 0; end -= widthBefore(text, end)) result.add(text.slice(end - widthBefore(text, end), end));
  return result.finish();
}

function replace(text: string, from: string, to: string): string {
  if (from === '') return text;
  const result = new TextBuilder();
  let start = 0;
  for (let found = text.indexOf(from); found >= 0; found = text.indexOf(from, start)) {
    result.add(text.slice(start, found) + to);
    start = found + from.length;
  }
  result.add(text.slice(start));
  return result.finish();
}

function translate(text: string, from: string, to: string): string {
  const targets = to[Symbol.iterator]();
  const table = new Map<string, string>();
  for (const character of from) {
    const target = targets.next().value ?? '';
    if (!table.has(character)) table.set(character, target);
  }
  return mapCharacters(text, (character) => table.get(character) ?? character);
}

/** The field after the one that was last asked for. A query that takes a text apart asks for its fields in turn. */
const lastSplit = { text: '', separator: '', field: 1, start: 0 };
const LONGEST_REMEMBERED = 1 << 16;

function splitPart(text: string, separator: string, field: number): string {
  if (field === 0) throw invalidParameter('field position must not be zero');
  if (separator === '') return Math.abs(field) === 1 ? text : '';
  if (field < 0) {
    for (let at = text.indexOf(separator); at >= 0; at = text.indexOf(separator, at + separator.length)) field++;
    field += 2;
    if (field < 1) return '';
  }
  const last = lastSplit;
  const goesOn = last.field <= field && last.text === text && last.separator === separator;
  let start = goesOn ? last.start : 0;
  for (let passed = goesOn ? last.field : 1; passed < field; passed++) {
    const found = text.indexOf(separator, start);
    if (found < 0) return '';
    start = found + separator.length;
  }
  const end = text.indexOf(separator, start);
  if (end < 0) return text.slice(start);
  if (text.length <= LONGEST_REMEMBERED) [last.text, last.separator, last.field, last.start] = [text, separator, field + 1, end + separator.length];
  return text.slice(start, end);
}

function chr(code: number): string {
  if (code < 0) throw invalidParameter('character number must be positive');
  if (code === 0) throw new SqlError(SqlState.ProgramLimitExceeded, 'null character not permitted');
  if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) {
    throw new SqlError(SqlState.ProgramLimitExceeded, `requested character not valid for encoding: ${code}`);
  }
  return String.fromCodePoint(code);
}

function normalize(text: string, form: string = 'NFC'): string {
  if (!/^NFK?[CD]$/i.test(form)) throw invalidParameter(`invalid normalization form: ${form}`);
  // One character may become eighteen.
  checkLength(text.length * 4);
  return text.normalize(form.toUpperCase());
}

export const textFunctions: readonly ScalarFunction[] = [
  scalar('||', ['text', 'text'], 'text', concatenate),
  scalar('||', ['any', 'text'], 'text', concatenate, { printsArguments: true }),
  scalar('||', ['text', 'any'], 'text', concatenate, { printsArguments: true }),
  // `||` casts its operand, and only for a boolean does that differ from printing it.
  scalar('||', ['bool', 'text'], 'text', (a: boolean, b: string) => concatenate(String(a), b)),
  scalar('||', ['text', 'bool'], 'text', (a: string, b: boolean) => concatenate(a, String(b))),
  ...['length', 'char_length', 'character_length'].map((name) => scalar(name, ['text'], 'int4', characterCount, TOTAL)),
  scalar('octet_length', ['text'], 'int4', (text: string) => Buffer.byteLength(text), TOTAL),
  scalar('octet_length', ['bpchar'], 'int4', ({ text, padding }: PaddedText) => Buffer.byteLength(text) + padding, TOTAL),
  scalar('bit_length', ['text'], 'int4', (text: string) => checkInt4(Buffer.byteLength(text) * 8)),
  scalar('lower', ['text'], 'text', lower),
  scalar('upper', ['text'], 'text', upper),
  scalar('initcap', ['text'], 'text', initcap),
  ...['substring', 'substr'].flatMap((name) => withOptional(name, ['text', 'int4', 'int4'], 2, 'text', substring)),
  ...withOptional('overlay', ['text', 'text', 'int4', 'int4'], 3, 'text', overlay),
  scalar('left', ['text', 'int4'], 'text', (text: string, count: number) =>
    text.slice(0, offsetAfter(text, count < 0 ? characterCount(text) + count : count)), TOTAL),
  scalar('right', ['text', 'int4'], 'text', (text: string, count: number) =>
    text.slice(offsetAfter(text, count < 0 ? -count : characterCount(text) - count)), TOTAL),
  ...['position', 'strpos'].map((name) => scalar(name, ['text', 'text'], 'int4', position, TOTAL)),
  ...['starts_with', '^@'].map((name) =>
    scalar(name, ['text', 'text'], 'bool', (text: string, start: string) => text.startsWith(start), TOTAL)),
  ...withOptional('lpad', ['text', 'int4', 'text'], 2, 'text', (text: string, length: number, fill: string = ' ') =>
    pad(text, length, fill, true)),
  ...withOptional('rpad', ['text', 'int4', 'text'], 2, 'text', (text: string, length: number, fill: string = ' ') =>
    pad(text, length, fill, false)),
  ...withOptional('ltrim', ['text', 'text'], 1, 'text', trimStart, TOTAL),
  ...withOptional('rtrim', ['text', 'text'], 1, 'text', trimEnd, TOTAL),
  ...withOptional('btrim', ['text', 'text'], 1, 'text', (text: string, characters?: string) =>
    trimEnd(trimStart(text, characters), characters), TOTAL),
  scalar('repeat', ['text', 'int4'], 'text', repeat),
  scalar('reverse', ['text'], 'text', reverse),
  scalar('replace', ['text', 'text', 'text'], 'text', replace),
  scalar('translate', ['text', 'text', 'text'], 'text', translate),
  scalar('split_part', ['text', 'text', 'int4'], 'text', splitPart),
  scalar('ascii', ['text'], 'int4', (text: string) => text.codePointAt(0) ?? 0, TOTAL),
  scalar('chr', ['int4'], 'text', chr),
  scalar('md5', ['text'], 'text', (text: string) => createHash('md5').update(text).digest('hex'), TOTAL),
  ...withOptional('normalize', ['text', 'text'], 1, 'text', normalize),
  ...withOptional('is_normalized', ['text', 'text'], 1, 'bool', (text: string, form?: string) => normalize(text, form) === text),
];
