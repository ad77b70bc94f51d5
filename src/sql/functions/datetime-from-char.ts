/** `to_date` and `to_timestamp` with a template. */
import { notSupported, SqlError, SqlState } from '../errors.ts';
import { DAY_NAMES, daysFromCivil, isCivilDate, isoWeekday, MONTH_NAMES } from '../types/calendar.ts';
import { fixedZone, toInstant, zoneNamed } from '../types/time-zone.ts';
import { checkDate, checkTimestamp, datetimeOverflow, FIRST_DAY, HOUR, MINUTE, SECOND, timestampOf } from '../types/timestamp.ts';
import type { EvalContext } from '../types/type.ts';
import type { Integer } from '../types/value.ts';
import { parseTemplate, ROMAN_MONTHS, type TemplateField, type TemplateItem } from './datetime-template.ts';
import { scalar, ZONED } from './define.ts';
import type { ScalarFunction } from './function.ts';

type Slot =
  | 'year' | 'century' | 'month' | 'day' | 'dayOfYear' | 'week' | 'weekOfMonth' | 'weekday' | 'quarter' | 'julian' | 'era'
  | 'hour' | 'minute' | 'second' | 'secondOfDay' | 'micros' | 'meridiem' | 'zoneHours' | 'zoneMinutes';

const NUMBERS: Readonly<Record<string, readonly [Slot, width: number] | undefined>> = {
  YYYY: ['year', 4], YYY: ['year', 3], YY: ['year', 2], Y: ['year', 1], IYYY: ['year', 4], IYY: ['year', 3], IY: ['year', 2],
  I: ['year', 1], CC: ['century', 2], MM: ['month', 2], DD: ['day', 2], DDD: ['dayOfYear', 3], IDDD: ['dayOfYear', 3],
  WW: ['week', 2], IW: ['week', 2], W: ['weekOfMonth', 1], D: ['weekday', 1], ID: ['weekday', 1], Q: ['quarter', 1],
  J: ['julian', 7], HH: ['hour', 2], HH12: ['hour', 2], HH24: ['hour', 2], MI: ['minute', 2], SS: ['second', 2],
  SSSS: ['secondOfDay', 4], SSSSS: ['secondOfDay', 5], MS: ['micros', 3], US: ['micros', 6], FF1: ['micros', 1], FF2: ['micros', 2],
  FF3: ['micros', 3], FF4: ['micros', 4], FF5: ['micros', 5], FF6: ['micros', 6], TZH: ['zoneHours', 2], TZM: ['zoneMinutes', 2],
};

const short = (names: readonly string[]): string[] => names.map((name) => name.slice(0, 3));
const WEEKDAYS = [...DAY_NAMES.slice(1), DAY_NAMES[0]];
/** A word stands for its place in the list, from 1. */
const WORDS: Readonly<Record<string, readonly [Slot, readonly string[]] | undefined>> = {
  MONTH: ['month', MONTH_NAMES], MON: ['month', short(MONTH_NAMES)], RM: ['month', ROMAN_MONTHS], DAY: ['weekday', WEEKDAYS],
  DY: ['weekday', short(WEEKDAYS)], AM: ['meridiem', ['AM', 'PM']], PM: ['meridiem', ['AM', 'PM']],
  'A.M.': ['meridiem', ['A.M.', 'P.M.']], 'P.M.': ['meridiem', ['A.M.', 'P.M.']], AD: ['era', ['AD', 'BC']],
  BC: ['era', ['AD', 'BC']], 'A.D.': ['era', ['A.D.', 'B.C.']], 'B.C.': ['era', ['A.D.', 'B.C.']],
};

const SEPARATOR = /[ -/:-@[-`{-~\s]/;
const startsWithDigit = ({ key }: TemplateField): boolean => key in NUMBERS && key !== 'TZH';
const invalid = (message: string): SqlError => new SqlError(SqlState.InvalidDatetimeFormat, message);

class Reading {
  private readonly text: string;
  private readonly slots: Partial<Record<Slot, number>> = {};
  private readonly keys = new Set<string>();
  private offset = 0;
  private zoneSign = 1;

  constructor(text: string, template: string) {
    this.text = text;
    const items = parseTemplate(template);
    // Spaces skipped ahead of time stand in for literal characters of the template.
    let spareSpaces = 0;
    for (const [index, item] of items.entries()) {
      const isLoose = !this.keys.has('FX');
      if (typeof item !== 'string' && item.key === 'FX') this.keys.add('FX');
      else if (isLoose && (index === 0 || typeof item !== 'string')) spareSpaces += this.take(/\s*/y).length;
      if (this.offset >= text.length) break;
      if (typeof item !== 'string') {
        if (item.key !== 'FX') this.readField(item, items[index + 1]);
        spareSpaces = this.keys.has('FX') ? 0 : this.take(/\s*/y).length;
      } else if (isLoose && SEPARATOR.test(item)) {
        if (SEPARATOR.test(text[this.offset])) this.offset++;
        else spareSpaces--;
      } else if (isLoose && spareSpaces > 0) spareSpaces--;
      else this.take(/./suy);
    }
  }

  private take(pattern: RegExp): string {
    pattern.lastIndex = this.offset;
    const taken = pattern.exec(this.text)?.[0] ?? '';
    this.offset += taken.length;
    return taken;
  }

  private readField(field: TemplateField, next: TemplateItem | undefined): void {
    const { key, spelling } = field;
    const [slot, form] = NUMBERS[key] ?? WORDS[key] ?? [];
    if (slot === undefined || form === undefined) throw notSupported(`reading the formatting field "${spelling}"`);
    const value = typeof form === 'number' ? this.readNumber(field, slot, form, next) : this.readWord(spelling, form);
    if ((this.slots[slot] || value) !== value) throw invalid(`conflicting values for "${spelling}" field in formatting string`);
    this.slots[slot] = value;
    this.keys.add(key);
  }

  private readWord(spelling: string, words: readonly string[]): number {
    const rest = this.text.slice(this.offset, this.offset + 9).toUpperCase();
    const [word] = words.filter((candidate) => rest.startsWith(candidate.toUpperCase())).sort((a, b) => b.length - a.length);
    if (word === undefined) throw invalid(`invalid value "${this.take(/\S*/y)}" for "${spelling}"`);
    this.offset += word.length;
    return words.indexOf(word) + 1;
  }

  /** A number runs as far as its digits do, unless another number follows directly. */
  private readNumber({ key, spelling, isTight, ordinal }: TemplateField, slot: Slot, width: number, next?: TemplateItem): number {
    // The separator before a zone may have been its sign.
    if (key === 'TZH' && (this.take(/[+-]/y) || this.text[this.offset - 1]) === '-') this.zoneSign = -1;
    const isFixed = !isTight && !ordinal && (typeof next === 'string' ? /\d/.test(next) : next !== undefined && startsWithDigit(next));
    const digits = isFixed ? this.text.slice(this.offset, (this.offset += width)) : this.take(/\s*[+-]?\d+/y);
    if (!/^\s*[+-]?\d+$/.test(digits) || (isFixed && digits.length < width)) {
      throw invalid(`invalid value "${digits || this.text.slice(this.offset, this.offset + width)}" for "${spelling}"`);
    }
    this.offset += ordinal.length;
    const value = Number(digits);
    if (Math.abs(value) >= 2 ** 31) throw datetimeOverflow(`value for "${spelling}" in source string is out of range`);
    if (slot === 'micros') return value * 10 ** (6 - Math.min(digits.length, key === 'MS' ? 3 : 6));
    if (slot !== 'year' || width === 4 || digits.length >= 4 || value >= 1000) return value;
    // A short year is the one nearest to 2020.
    return value + (value < 70 || (value >= 100 && value < 520) ? 2000 : value < 100 ? 1900 : 1000);
  }

  private overflow(): SqlError {
    return datetimeOverflow(`date/time field value out of range: "${this.text}"`);
  }

  private year(): number {
    const { century, era } = this.slots;
    let { year = 0 } = this.slots;
    if (century && !this.keys.has('YYYY') && !this.keys.has('YYY')) year = (century - 1) * 100 + (year === 0 ? 1 : year % 100 || 100);
    if (era === 2) year = -year;
    return year < 0 ? year + 1 : year;
  }

  days(): number {
    const { julian, week, weekday, weekOfMonth, dayOfYear, month, day } = this.slots;
    const uses = (pattern: RegExp): boolean => [...this.keys].some((key) => pattern.test(key));
    const isIso = uses(/^I/);
    if (isIso && uses(/^(?:Y+|MM|MON|MONTH|RM|D+|W+)$/)) throw invalid('invalid combination of date conventions');
    if (julian) return julian + FIRST_DAY;
    const year = this.year();
    if (isIso && (week || dayOfYear)) {
      const january4 = daysFromCivil(year, 1, 4);
      return january4 - isoWeekday(january4) + (week ? (week - 1) * 7 + (weekday || 1) : (dayOfYear ?? 1));
    }
    const ordinal = week ? (week - 1) * 7 + 1 : dayOfYear;
    if (ordinal && !(month && day)) {
      const days = daysFromCivil(year, 1, ordinal);
      if (ordinal < 0 || days >= daysFromCivil(year + 1, 1, 1)) throw this.overflow();
      return days;
    }
    const dayOfMonth = day || (weekOfMonth ? (weekOfMonth - 1) * 7 + 1 : 1);
    if (!isCivilDate(year, month || 1, dayOfMonth)) throw this.overflow();
    return daysFromCivil(year, month || 1, dayOfMonth);
  }

  instant(timeZone: string): Integer {
    const { minute = 0, second = 0, secondOfDay = 0, micros = 0, meridiem, zoneHours, zoneMinutes } = this.slots;
    let { hour = 0 } = this.slots;
    if (meridiem || this.keys.has('HH') || this.keys.has('HH12')) {
      if (hour < 1 || hour > 12) throw invalid(`hour "${hour}" is invalid for the 12-hour clock`);
      hour = (hour % 12) + (meridiem === 2 ? 12 : 0);
    }
    const limits = [[hour, 24], [minute, 60], [second, 60], [secondOfDay, 86_400], [micros, SECOND]];
    if (limits.some(([value, limit]) => value < 0 || value >= limit)) throw this.overflow();
    if ((zoneHours ?? 0) > 15 || (zoneMinutes ?? 0) > 59) {
      throw new SqlError(SqlState.InvalidTimeZoneDisplacementValue, `time zone displacement out of range: "${this.text}"`);
    }
    const offset = this.zoneSign * ((zoneHours ?? 0) * 3600 + (zoneMinutes ?? 0) * 60);
    const zone = (zoneHours ?? zoneMinutes) === undefined ? zoneNamed(timeZone) : fixedZone('', offset);
    const time = (hour * HOUR + minute * MINUTE + second * SECOND || secondOfDay * SECOND) + micros;
    return checkTimestamp(toInstant(timestampOf(this.days(), time), zone));
  }
}

export const datetimeFromChar: readonly ScalarFunction[] = [
  scalar('to_date', ['text', 'text'], 'date', (text: string, template: string) => checkDate(new Reading(text, template).days())),
  scalar('to_timestamp', ['text', 'text'], 'timestamptz', ({ timeZone }: EvalContext, text: string, template: string) =>
    new Reading(text, template).instant(timeZone), ZONED),
];
