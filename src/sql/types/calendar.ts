/** The proleptic Gregorian calendar. Days count from 1970-01-01, months from 1, and year 0 is 1 BC. */
export interface CivilDate {
  readonly year: number;
  readonly month: number;
  readonly day: number;
}

export const DAYS_PER_400_YEARS = 146_097;
/** Counting years from March puts the leap day last. This is the distance from 0000-03-01 to 1970. */
const MARCH_EPOCH = 719_468;
const MONTH_LENGTHS = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

export const MONTH_NAMES = 'January February March April May June July August September October November December'.split(' ');
export const DAY_NAMES = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');

export function daysInMonth(year: number, month: number): number {
  return month === 2 && year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 29 : MONTH_LENGTHS[month - 1];
}

export function isCivilDate(year: number, month: number, day: number): boolean {
  return month >= 1 && month <= 12 && day >= 1 && day <= daysInMonth(year, month);
}

function daysBeforeMarchOf(year: number): number {
  return year * 365 + Math.floor(year / 4) - Math.floor(year / 100) + Math.floor(year / 400);
}

export function daysFromCivil(year: number, month: number, day: number): number {
  const sinceMarch = month > 2 ? month - 3 : month + 9;
  return daysBeforeMarchOf(month > 2 ? year : year - 1) + (((153 * sinceMarch + 2) / 5) | 0) + day - 1 - MARCH_EPOCH;
}

export function civilFromDays(days: number): CivilDate {
  const count = days + MARCH_EPOCH;
  let year = Math.floor(((count + 2) * 400) / DAYS_PER_400_YEARS);
  if (daysBeforeMarchOf(year) > count) year--;
  const dayOfYear = count - daysBeforeMarchOf(year);
  const sinceMarch = ((5 * dayOfYear + 2) / 153) | 0;
  const day = dayOfYear - (((153 * sinceMarch + 2) / 5) | 0) + 1;
  return sinceMarch < 10 ? { year, month: sinceMarch + 3, day } : { year: year + 1, month: sinceMarch - 9, day };
}

/** Monday is 1 and Sunday 7. */
export function isoWeekday(days: number): number {
  return (((days % 7) + 10) % 7) + 1;
}

export function dayOfYear(days: number): number {
  return days - daysFromCivil(civilFromDays(days).year, 1, 0);
}

/** A week belongs to the year of its Thursday. */
export function isoWeek(days: number): { year: number; week: number } {
  const thursday = days + 4 - isoWeekday(days);
  return { year: civilFromDays(thursday).year, week: Math.ceil(dayOfYear(thursday) / 7) };
}

/** The year as people count it, to be followed by BC if `year` ≤ 0. */
export function yearOfEra(year: number): number {
  return year > 0 ? year : 1 - year;
}
