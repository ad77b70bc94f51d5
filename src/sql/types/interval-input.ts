/** Reads intervals in PostgreSQL's, SQL's and ISO 8601's styles. */
import { notSupported, SqlError, SqlState } from '../errors.ts';
import { invalidSyntax, roundHalfEven, trimSpace } from './forms.ts';
import { addIntegers, fitsInt8, integerOfDigits, multiplyIntegers, negate } from './integer.ts';
import { MICROS_IN, type TimeUnit, timeUnitNamed, YEARS_IN } from './time-units.ts';
import { datetimeOverflow, DAY } from './timestamp.ts';
import { type Integer, Interval } from './value.ts';

const MAX_LENGTH = 256;
const TOKEN = /[\s,@]*([+-]?\s*(?:\d+:\d+(?::\d+)?(?:\.\d*)?|\d+-\d+|\d+(?:\.\d*)?|\.\d+)|[a-z]+)/y;
const AMOUNT = '(-?(?:\\d+(?:\\.\\d*)?|\\.\\d+))';
const designated = (letters: string): string => letters.replace(/./g, (letter) => `(?:${AMOUNT}${letter})?`);
const ISO_FORMS = [
  new RegExp(`^P(?=.)${designated('YMWD')}(?:T${designated('HMS')})?$`),
  /^P(\d{4})(\d\d)()(\d\d)(?:T(\d\d)(\d\d)(\d\d(?:\.\d+)?))?$/,
  /^P(?=.)(?:(\d+)(?:-(\d+)()(?:-(\d+))?)?)?(?:T(\d+)(?::(\d+)(?::(\d+(?:\.\d+)?))?)?)?$/,
];
const ISO_UNITS: readonly TimeUnit[] = ['year', 'month', 'week', 'day', 'hour', 'minute', 'second'];

export function checkedInterval(months: number, days: number, micros: Integer): Interval {
  if ((months | 0) !== months || (days | 0) !== days || !fitsInt8(micros)) throw datetimeOverflow('interval out of range');
  return new Interval(months | 0, days | 0, micros);
}

class Reader {
  private readonly text: string;
  private readonly seen = new Set<TimeUnit>();
  private years = 0;
  private months = 0;
  private days = 0;
  private micros: Integer = 0;

  constructor(text: string) {
    this.text = text;
  }

  read(fields: readonly TimeUnit[]): Interval {
    const input = trimSpace(this.text);
    if (input.length > MAX_LENGTH) throw this.malformed();
    if (/^[+-]?infinity$/i.test(input)) throw notSupported('an infinite interval');
    if (input.startsWith('P')) this.readIso(input);
    else this.readWords(input.toLowerCase(), fields);
    return checkedInterval(this.years * 12 + this.months, this.days, this.micros);
  }

  private readIso(input: string): void {
    const match = ISO_FORMS.map((form) => form.exec(input)).find((found) => found !== null);
    if (match === undefined) throw this.malformed();
    for (const [index, unit] of ISO_UNITS.entries()) if (match[index + 1]) this.add(match[index + 1], unit);
  }

  /** From the right, since a number takes the unit that follows it; the last takes the type's last field. */
  private readWords(input: string, fields: readonly TimeUnit[]): void {
    const tokens: string[] = [];
    for (TOKEN.lastIndex = 0; TOKEN.lastIndex < input.length; ) {
      const match = TOKEN.exec(input);
      if (match === null || (/\d$/.test(match[1]) && /[-.:]/.test(input[TOKEN.lastIndex] ?? ''))) throw this.malformed();
      tokens.push(match[1].replace(/\s/g, ''));
    }
    const isAgo = tokens.at(-1) === 'ago';
    if (isAgo) tokens.pop();
    let unit: TimeUnit | undefined = fields.at(-1) ?? 'second';
    let awaitsNumber = false;
    for (const token of tokens.reverse()) {
      const isWord = /^[a-z]/.test(token);
      if (isWord) {
        unit = timeUnitNamed(token);
        if (unit === undefined || awaitsNumber) throw this.malformed();
      } else if (token.includes(':')) {
        this.addClock(token, fields.join() === 'minute,second');
        unit = 'day';
      } else if (/\d-/.test(token)) {
        this.addYearsAndMonths(token);
        unit = 'month';
      } else {
        if (unit === undefined) throw this.malformed();
        this.add(token, unit);
        if (unit === 'hour') unit = 'day';
      }
      awaitsNumber = isWord;
    }
    if (this.seen.size === 0 || awaitsNumber) throw this.malformed();
    if (isAgo) [this.years, this.months, this.days, this.micros] = [-this.years, -this.months, -this.days, negate(this.micros)];
  }

  private addClock(token: string, startsAtMinutes: boolean): void {
    const sign = token[0] === '-' ? '-' : '';
    const parts = token.replace(/^[+-]/, '').split(':');
    const lacksHours = parts.length === 2 && (startsAtMinutes || token.includes('.'));
    const [hours, minutes, seconds = '0'] = lacksHours ? ['0', ...parts] : parts;
    if (Number(minutes) > 59 || Number(seconds) >= 61) throw this.overflow();
    this.add(sign + hours, 'hour');
    this.add(sign + minutes, 'minute');
    this.add(sign + seconds, 'second');
    this.add('0', 'millisecond');
    this.add('0', 'microsecond');
  }

  private addYearsAndMonths(token: string): void {
    const [years, months] = token.replace(/^[+-]/, '').split('-').map(Number);
    if (months > 11 || years >= 2 ** 31) throw this.overflow();
    this.add(String((years * 12 + months) * (token[0] === '-' ? -1 : 1)), 'month');
  }

  /** A fraction spills into the smaller fields, but that of a year stops at months. */
  private add(amount: string, unit: TimeUnit): void {
    if (this.seen.has(unit)) throw this.malformed();
    this.seen.add(unit);
    const [digits, decimals = ''] = amount.split('.');
    const whole = /\d/.test(digits) ? integerOfDigits(digits) : 0;
    const fraction = Number(`${amount[0] === '-' ? '-' : ''}0.${decimals}`);
    const micros = MICROS_IN[unit];
    const years = YEARS_IN[unit];
    if (micros !== undefined) {
      this.micros = addIntegers(this.micros, multiplyIntegers(whole, micros));
      this.addMicros(fraction * micros);
    } else if (years !== undefined) {
      this.years += Number(whole) * years;
      this.months += roundHalfEven(fraction * years * 12);
    } else if (unit === 'month') {
      this.months += Number(whole);
      this.addDays(fraction * 30);
    } else if (unit === 'week' || unit === 'day') {
      const length = unit === 'week' ? 7 : 1;
      this.days += Number(whole) * length;
      this.addDays(fraction * length);
    } else throw this.malformed();
    if ([this.years, this.months, this.days].some((field) => (field | 0) !== field) || !fitsInt8(this.micros)) throw this.overflow();
  }

  private addDays(days: number): void {
    this.days += Math.trunc(days);
    this.addMicros((days % 1) * DAY);
  }

  private addMicros(micros: number): void {
    this.micros = addIntegers(this.micros, Math.trunc(micros) + roundHalfEven(micros % 1));
  }

  private malformed(): SqlError {
    return invalidSyntax('interval', this.text, SqlState.InvalidDatetimeFormat);
  }

  private overflow(): SqlError {
    return new SqlError(SqlState.IntervalFieldOverflow, `interval field value out of range: "${this.text}"`);
  }
}

/** `fields` are those of the type, as in DAY TO MINUTE. They give bare numbers their meaning. */
export function readInterval(text: string, fields: readonly TimeUnit[]): Interval {
  return new Reader(text).read(fields);
}
