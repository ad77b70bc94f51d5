const SPELLINGS = {
  microsecond: 'us usec usecs usecond useconds microsecon microseconds',
  millisecond: 'ms msec msecs msecond mseconds millisecon milliseconds',
  second: 's sec secs seconds',
  minute: 'm min mins minutes',
  hour: 'h hr hrs hours',
  day: 'd days',
  week: 'w weeks',
  month: 'mon mons months',
  quarter: 'qtr',
  year: 'y yr yrs years',
  decade: 'dec decs decades',
  century: 'c cent centuries',
  millennium: 'mil mils millennia millenniums',
  epoch: '',
  dow: '',
  isodow: '',
  doy: '',
  isoyear: '',
  julian: 'j jd',
  timezone: '',
  timezone_hour: 'timezone_h',
  timezone_minute: 'timezone_m',
};

export type TimeUnit = keyof typeof SPELLINGS;

const UNITS = new Map(
  Object.entries(SPELLINGS).flatMap(([unit, others]) =>
    `${unit} ${others}`.trim().split(' ').map((word) => [word, unit as TimeUnit] as const)),
);

/** A unit as intervals, `extract` and `date_trunc` name it. */
export function timeUnitNamed(word: string): TimeUnit | undefined {
  return UNITS.get(word) ?? UNITS.get(word.toLowerCase());
}

export const MICROS_IN: Readonly<Partial<Record<TimeUnit, number>>> = {
  microsecond: 1, millisecond: 1e3, second: 1e6, minute: 6e7, hour: 3.6e9,
};

export const YEARS_IN: Readonly<Partial<Record<TimeUnit, number>>> = { year: 1, decade: 10, century: 100, millennium: 1000 };
