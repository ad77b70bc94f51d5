import { expect, test } from 'vitest';
import { NativeRegex } from '../../../src/sql/functions/regex-native.ts';
import { translateRegex } from '../../../src/sql/functions/regex-syntax.ts';
import { type Match, Regex } from '../../../src/sql/functions/regex.ts';
import { functionById } from '../../../src/sql/functions/registry.ts';
import { seededRandom } from '../../support/database.ts';

const random = seededRandom(3);
const below = (limit: number) => Math.floor(random() * limit);
const pick = <T>(items: readonly T[]) => items[below(items.length)];
const some = (most: number, draw: () => string) => Array.from({ length: below(most + 1) }, draw).join('');

const ATOMS = ['a', 'b', 'B', '1', '&', 'é', '\u212a', '.', '[ab]', '[^a]', '[^&]', '\\d', '\\w', '\\s', '\\W', '\\n'];
const QUANTIFIERS = ['', '', '', '', '*', '+', '?', '{2}', '{0,2}', '{1,}', '{0}', '*?'];

function drawPiece(depth: number): string {
  if (depth === 2 || below(4) > 0) return below(30) === 0 ? pick(['|', '^', '$', '\\y']) : pick(ATOMS) + pick(QUANTIFIERS);
  return `${pick(['(', '(', '(?:'])}${some(2, () => drawPiece(depth + 1))})${below(8) === 0 ? '?' : ''}`;
}

const boundsOf = (match: Match) => Array.from({ length: match.groupCount() + 1 }, (_, group) => `${match.start(group)}-${match.end(group)}`).join();

test('a pattern matches the same once it is in much use', () => {
  for (let round = 0; round < 250; round++) {
    const pattern = pick(['', '', '^', '\\A']) + some(4, () => drawPiece(0)) + pick(['', '', '$', '\\Z']);
    const flags = pick(['', '', 'i', 'n']);
    const [fresh, used] = [0, 1].map(() => new Regex(translateRegex(pattern, flags)));
    for (let i = 0; i < 100; i++) used.test('');
    for (let i = 0; i < 15; i++) {
      const text = some(8, () => (below(40) === 0 ? 'é' : pick(['a', 'a', 'b', 'B', 'k', '1', '&', ' ', '\n'])));
      const outcome = (regex: Regex) => [regex.test(text), regex.first(text)?.end(), ...Array.from(regex.matches(text, 0), boundsOf)];
      expect(outcome(used), JSON.stringify([pattern, flags, text])).toEqual(outcome(fresh));
    }
  }
});

test.each([
  ['[?&]id=([^&]*)', true], ['^(\\d+)-(\\d{2,4})$', true], ['a*b*c', true],
  ['a*a', false], ['a*b?a', false], ['.*x', false], ['(a+)+', false], ['a|ab', false], ['a+?', false], ['(a)\\1', false],
])('only a pattern that never needs to go back runs natively: %s', (pattern, isNative) => {
  const characterTest = (token: string) => (code: number) => new RegExp(token.replaceAll('\\x{', '\\u{'), 'su').test(String.fromCharCode(code));
  expect(NativeRegex.of(translateRegex(pattern, ''), characterTest) !== undefined).toBe(isNative);
});

test.each([
  'YYYY-MM-DD', 'Dy IW "HH"', 'HH12', 'a.m.', 'PM J', 'HH24:MI', 'SS', 'SSSS', 'MS', 'FF2', 'DD TZH', 'OF', 'tz', '',
])('to_char with the constant template %j gives what it does with a variable one', (template) => {
  for (const [type, context] of [['timestamp', []], ['timestamptz', [{ timeZone: 'Australia/Lord_Howe' }]]] as const) {
    const { evaluate, prepare } = functionById(`to_char(${type},text)`);
    const prepared = prepare!([undefined, template]) ?? evaluate;
    // Around the epoch, a change of the zone's offset, and the end of exact doubles.
    for (const middle of [0, Date.UTC(2025, 3, 5, 15) * 1000, 2 ** 53 - 1e11]) {
      const times = [1, 1e3, 1e6, 6e7, 1.8e9, 4.32e10].flatMap((step) => [-2, -1, 0, 1, 0, -1].map((count) => middle + count * step));
      for (const time of [...times, Infinity, -Infinity, 2n ** 60n]) {
        const args = [...context, time, template] as never[];
        expect(prepared(...args), `${type} ${time}`).toBe(evaluate(...args));
      }
    }
  }
});

test('split_part gives the same field whatever it was asked before', () => {
  const { evaluate } = functionById('split_part(text,text,int4)');
  for (let round = 0; round < 500; round++) {
    const text = some(12, () => pick(['a', 'b', '/']));
    for (let call = 0; call < 6; call++) {
      const [separator, field] = [pick(['/', '/', '/', '//']), pick([-2, -1, 1, 2, 3, 4, 5])];
      expect(evaluate(text, separator, field)).toBe(text.split(separator).at(field > 0 ? field - 1 : field) ?? '');
    }
  }
});
