/** `to_char` for numbers. */
import { notSupported, SqlError, SqlState } from '../errors.ts';
import { formatDecimal, isSpecial, rescale, wholeDecimal } from '../types/decimal.ts';
import { absolute } from '../types/integer.ts';
import type { Decimal, Integer } from '../types/value.ts';
import { floatToDecimal } from './casts.ts';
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
  return { items, whole, fraction: places.length - whole, firstZero, lastZero: places.lastIndexOf('0'), isTight: items.includes('FM') };
});

/** One character for each digit place: empty where nothing is shown. */
function digitsFor(value: Decimal, { whole, fraction, firstZero, lastZero, isTight }: Template): string[] {
  const [before, after = ''] = formatDecimal(value).replace('-', '').split('.');
  const significant = before === '0' && fraction > 0 ? '' : before;
  if (significant.length > whole || isSpecial(value)) return Array.from({ length: whole + fraction }, () => '#');
  const lastShown = isTight ? Math.max(lastZero, whole + after.search(/(?<!0)0*$/) - 1) : Infinity;
  // With no digit after the point, zero keeps one before it.
  const firstShown = Math.min(firstZero, whole - (significant.length || Number(lastShown < whole)));
  return Array.from(significant.padStart(whole, '0') + after, (digit, place) => (place >= firstShown && place <= lastShown ? digit : ''));
}

function format(number: Decimal, text: string): string {
  const template = parseTemplate(text);
  const { items, isTight } = template;
  const value = rescale(number, template.fraction);
  if (Number.isNaN(value.unscaled)) return 'NaN'.padStart(isTight ? 0 : template.whole + 1);
  const isNegative = value.unscaled < 0;
  const blank = isTight ? '' : ' ';
  const digits = digitsFor(value, template);
  const lastPlace = items.findLastIndex((item) => isDigit(item) || item === '.');
  const signAt = items.indexOf('S');
  const signFollows = signAt >= 0 && !items.slice(signAt, items.includes('.') ? items.indexOf('.') : undefined).some(isDigit);
  // Unless the template gives it a place, the sign clings to the first digit.
  let sign = isNegative ? (items.includes('PR') ? '<' : '-') : signAt >= 0 ? '+' : blank;
  if (signFollows || items.includes('MI') || items.includes('SG')) sign = '';
  let result = '';
  let place = 0;
  let hasStarted = false;
  for (const [index, item] of items.entries()) {
    if (isDigit(item) || item === '.') {
      const shown = item === '.' ? item : digits[place++];
      result += shown === '' ? blank : hasStarted ? shown : sign + shown;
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

export const numberToChar: readonly ScalarFunction[] = [
  scalar('to_char', ['numeric', 'text'], 'text', format),
  ...(['int4', 'int8'] as const).map((type) =>
    scalar('to_char', [type, 'text'], 'text', (value: Integer, text: string) => format(wholeDecimal(value), text))),
  scalar('to_char', ['float4', 'text'], 'text', (value: number, text: string) => format(floatToDecimal(value, 6), text)),
  scalar('to_char', ['float8', 'text'], 'text', (value: number, text: string) => format(floatToDecimal(value, 15), text)),
];
