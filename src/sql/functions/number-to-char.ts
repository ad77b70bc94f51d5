/** `to_char` for numbers, and `to_number`. */
import { notSupported, SqlError, SqlState } from '../errors.ts';
import { widthAt } from '../types/code-points.ts';
import { formatDecimal, rescale, wholeDecimal } from '../types/decimal.ts';
import { roundHalfEven } from '../types/forms.ts';
import { absolute } from '../types/integer.ts';
import { numericModifier, numericType, parseDecimal } from '../types/numeric-type.ts';
import type { Decimal, Integer } from '../types/value.ts';
import { ordinalSuffix } from './datetime-template.ts';
import { cachedByText, scalar } from './define.ts';
import type { ScalarFunction } from './function.ts';
import { checkPatternLength } from './like.ts';

interface Template {
  /** Keys in upper case, except `th`. Literal text follows a `"`. */
  readonly items: readonly string[];
  readonly whole: number;
  readonly fraction: number;
  /** The digit places from the first `0` before the point, and up to the last after it, are always shown. */
  readonly firstZero: number;
  readonly lastZero: number;
  readonly isTight: boolean;
}

const ITEM = /(FM|MI|PL|PR|SG|TH|RN|EEEE|[09.,DGLSVBC])|"((?:\\.|[^"])*)"?|\\(")|(.)/gisu;
const SYNONYMS = new Map([['D', '.'], ['G', ',']]);
const isDigit = (item: string): boolean => item === '0' || item === '9';

const parseTemplate = cachedByText((text): Template => {
  checkPatternLength(text);
  const items = [...text.matchAll(ITEM)].map(([, key, quoted, quote, character]) => {
    if (key === undefined) return `"${quoted?.replace(/\\(.)/gsu, '$1') ?? quote ?? character}`;
    return key === 'th' ? key : (SYNONYMS.get(key.toUpperCase()) ?? key.toUpperCase());
  });
  const unsupported = items.find((item) => ['RN', 'EEEE', 'V', 'B', 'C'].includes(item));
  if (unsupported !== undefined) throw notSupported(`the number format "${unsupported}"`);
  const refuse = (message: string): SqlError => new SqlError(SqlState.SyntaxError, message);
  const count = (...keys: string[]): number => items.filter((item) => keys.includes(item)).length;
  if (count('.') > 1) throw refuse('multiple decimal points');
  if (count('S', 'PR') > 0 && count('S', 'PR', 'MI', 'PL', 'SG') > 1) throw refuse('cannot use "S" or "PR" with another sign');
  if (items.includes('PR') && items.indexOf('PR') < items.findLastIndex(isDigit)) throw refuse('digits must be ahead of "PR"');
  const places = items.filter(isDigit);
  const whole = items.includes('.') ? items.slice(0, items.indexOf('.')).filter(isDigit).length : places.length;
  const firstZero = places.includes('0') ? places.indexOf('0') : Infinity;
  return { items, whole, fraction: places.length - whole, firstZero, lastZero: places.lastIndexOf('0'),
    isTight: items.includes('FM') };
});

/** One character for each digit place, empty where it is blank. The list ends where the number does. */
function digitsFor(value: Decimal, { whole, fraction, firstZero, lastZero, isTight }: Template): string[] {
  const [before, after = ''] = formatDecimal(value).replace('-', '').split('.');
  const significant = before === '0' && fraction > 0 ? '' : before;
  if (significant.length > whole || absolute(value.unscaled) === Infinity) return Array.from({ length: whole + fraction }, () => '#');
  const lastShown = isTight ? Math.max(lastZero, whole + after.search(/(?<!0)0*$/) - 1) : Infinity;
  // With no digit after the point, zero keeps one before it.
  const firstShown = Math.min(firstZero, whole - (significant.length || Number(lastShown < whole)));
  return Array.from(significant.padStart(whole, '0') + after, (digit, place) =>
    (place >= firstShown && place <= lastShown ? digit : ''));
}

/** `value` is already rounded. */
function layOut(value: Decimal, isNegative: boolean, template: Template): string {
  const { items, isTight } = template;
  const blank = isTight ? '' : ' ';
  const digits = digitsFor(value, template);
  const lastPlace = items.findLastIndex((item) => isDigit(item) || item === '.');
  const signAt = items.indexOf('S');
  const signFollows = signAt >= 0 && !items.slice(signAt, items.includes('.') ? items.indexOf('.') : undefined).some(isDigit);
  // Unless the template gives it a place, the sign clings to the first digit.
  let sign = isNegative ? (items.includes('PR') ? '<' : '-') : signAt >= 0 ? '+' : blank;
  if (signFollows || items.includes('MI') || items.includes('SG')) sign = '';
  const point = digits.length > template.whole || digits[0] === '#' ? '.' : undefined;
  let result = '';
  let place = 0;
  let hasStarted = false;
  for (const [index, item] of items.entries()) {
    if (isDigit(item) || item === '.') {
      const shown = item === '.' ? point : digits[place++];
      if (shown !== undefined) result += shown === '' ? blank : hasStarted ? shown : sign + shown;
      hasStarted ||= shown !== '';
      if (index === lastPlace && signFollows) result += isNegative ? '-' : '+';
      if (index === lastPlace && items.includes('PR')) result += isNegative ? '>' : blank;
    } else if (item === ',') result += hasStarted ? item : blank;
    else if (item === 'L') result += ' ';
    else if (item === 'MI') result += isNegative ? '-' : blank;
    else if (item === 'PL') result += isNegative ? blank : '+';
    else if (item === 'SG') result += isNegative ? '-' : '+';
    else if (item[0] === '"') result += item.slice(1);
    else if (item.toUpperCase() === 'TH' && !isNegative && digits[0] !== '#' && !items.includes('.')) {
      result += ordinalSuffix(String(absolute(value.unscaled)), item);
    }
  }
  return result;
}

function format(number: Decimal, text: string): string {
  const template = parseTemplate(text);
  const value = rescale(number, template.fraction);
  return layOut(value, value.unscaled < 0, template);
}

/** Places beyond the `reliable` significant digits of the type are left out. */
function formatFloat(number: number, text: string, reliable: number): string {
  const template = parseTemplate(text);
  const size = Math.abs(number);
  const wholeDigits = Number.isFinite(size) ? String(BigInt(roundHalfEven(size))).length : String(size).length;
  const fraction = Math.max(Math.min(template.fraction, reliable - wholeDigits), 0);
  const isHalf = (size * 2 ** (fraction + 1)) % 2 === 1;
  const rounded = isHalf ? roundHalfEven(size * 10 ** fraction) / 10 ** fraction : size;
  return layOut(parseDecimal(rounded.toFixed(fraction)), number < 0 || Object.is(number, -0), { ...template, fraction });
}

/** Each item of the template takes at most one character, except that a digit place also takes a space and a sign before it. */
function toNumber(text: string, pattern: string): Decimal | null {
  if (pattern === '') return null;
  const { items, whole, fraction } = parseTemplate(pattern);
  const hasPoint = items.includes('.');
  let [at, digits, decimals, isNegative, hasSign] = [0, '', -1, false, false];
  const takeSign = (signs: string): boolean => {
    if (at >= text.length || !signs.includes(text[at])) return false;
    [isNegative, hasSign] = [text[at] !== '+', true];
    return true;
  };
  const skipOthers = (count: number): void => {
    for (; count > 0 && /[^\d.,+-]/.test(text.charAt(at)); count--) at += widthAt(text, at);
  };
  for (const item of items) {
    if (at >= text.length) break;
    if (isDigit(item) || item === '.') {
      if (text[at] === ' ') at++;
      if (digits === '' && !hasSign && takeSign(items.includes('PR') ? '+-<' : '+-')) at++;
      const isRead = /\d/.test(text.charAt(at)) ? decimals < fraction : hasPoint && decimals < 0 && text[at] === '.';
      if (isRead) digits += text[at];
      if (isRead && (decimals >= 0 || text[at] === '.')) decimals++;
      if (!hasSign && /\d/.test(digits) && items.includes('S') && isRead && /[+-]/.test(text.charAt(at + 1))) at++;
      if (!hasSign && /\d/.test(digits) && items.some((key) => key === 'S' || key === 'MI' || key === 'PL')) takeSign('+-');
      at++;
    } else if (item === ',') at += Number(text[at] === ',');
    else if (item === 'MI' || item === 'PL' || item === 'SG') {
      if (takeSign(item === 'MI' ? '-' : item === 'PL' ? '+' : '+-')) at++;
      else skipOthers(1);
    } else if (item === 'L' || item.toUpperCase() === 'TH') skipOthers(item.length);
    else if (item[0] === '"') at += item.length - 1;
  }
  const number = parseDecimal(`${isNegative ? '-' : ' '}${digits.replace(/\.$/, '')}`);
  return numericType.applyModifier?.(number, numericModifier([Math.max(whole + number.scale, 1), number.scale]), true) as Decimal;
}

export const numberToChar: readonly ScalarFunction[] = [
  scalar('to_number', ['text', 'text'], 'numeric', toNumber),
  scalar('to_char', ['numeric', 'text'], 'text', format),
  ...(['int4', 'int8'] as const).map((type) =>
    scalar('to_char', [type, 'text'], 'text', (value: Integer, text: string) => format(wholeDecimal(value), text))),
  scalar('to_char', ['float4', 'text'], 'text', (value: number, text: string) => formatFloat(value, text, 6)),
  scalar('to_char', ['float8', 'text'], 'text', (value: number, text: string) => formatFloat(value, text, 15)),
];
