import fc from 'fast-check';
import { field } from './support.ts';

const pad = (number, width = 2) => String(number).padStart(width, '0');
const upTo = (max, min = 0) => fc.integer({ min, max });
const joined = (...parts) => fc.tuple(...parts).map((texts) => texts.join(''));
const digits = (maxLength) => fc.string({ unit: fc.constantFrom(...'0123456789'.split('')), minLength: 1, maxLength, size: 'max' });
const mostly = (common, ...rare) => fc.oneof({ arbitrary: common, weight: 10 }, { arbitrary: fc.constantFrom(...rare), weight: 1 });

const integer = mostly(
  joined(fc.constantFrom('', '', '-'), fc.oneof(digits(4), digits(4), digits(19))),
  '32767', '32768', '-32768', '2147483647', '2147483648', '-2147483648', '9007199254740991', '9007199254740993', '-0', '+1', ' 1 ', '1.0', '1e3', '-',
);
const fraction = mostly(
  joined(fc.constantFrom('', '-'), upTo(99_999), fc.constant('.'), fc.oneof(digits(3), digits(24))),
  '0', '-0', '-0.0', '1.', '.5', '--1', '1e-7', 'NaN', '-Infinity', '16777217', '9007199254740993', '1e999',
);
const date = mostly(
  fc.tuple(fc.oneof(upTo(2030, 1960), upTo(9999)), upTo(12, 1), upTo(31, 1)).map(([y, m, d]) => `${pad(y, 4)}-${pad(m)}-${pad(d)}`),
  '2024-02-29', '2023-02-29', '0000-01-01', '2025-13-01', '2025-00-10', '2025-1-2', '2255-06-05', '1684-07-28', 'infinity',
);
const timestamp = joined(
  fc.oneof(fc.constant('2025-03-30 02:30'), joined(date, fc.constantFrom(' ', 'T'), upTo(24).map(pad), fc.constant(':'), upTo(60).map(pad))),
  mostly(upTo(60).map((second) => `:${pad(second)}`), '', ':5'),
  fc.oneof(fc.constant(''), mostly(digits(7).map((text) => `.${text}`), '.')),
  mostly(fc.constantFrom('', '', 'Z', '+00', '-08', '+05:30', '-03:45'), '+0530', '+16', '+15:59', '+01:60', '+01:00:30', ' UTC', ' BC', '+1'),
);

export const text = fc
  .array(mostly(fc.constantFrom('a', 'word', 'a longer run of text', 'é', '€', '😀', ' '), ...',"\\\t\n\r\b.|}]{\''.split(''), '\\.', '\\N', 'NA'), { maxLength: 5 })
  .map((parts) => parts.join(''));

/** Each type with spellings of its values: mostly plain, some unusual, a few wrong. */
const COLUMNS = [
  ['int2', integer],
  ['int4', integer],
  ['int8', integer],
  ['float4', fraction],
  ['float8', fraction],
  ['numeric', fraction],
  ['bool', mostly(fc.constantFrom('t', 'f', 'true', 'false', '1', '0'), 'yes', 'TRUE', 'tr', 'truer', '10')],
  ['date', date],
  ['timestamp', timestamp],
  ['timestamptz', timestamp],
  [{ name: 'timestamp', modifier: 3 }, timestamp],
  ['interval', fc.constantFrom('1 day', '02:03:04', 'P1Y', '5')],
  ['text', text],
  ['text', text],
  [{ name: 'varchar', modifier: 4 + 6 }, text],
];

/** Fields, and enough rows of text (or null) to bring the fast path in. */
export const table = fc.array(fc.tuple(fc.constantFrom(...COLUMNS), upTo(5)), { minLength: 1, maxLength: 4 }).chain((columns) =>
  fc.record({
    fields: fc.constant(columns.map(([[type], odds], i) => field(`c${i}`, type, { notNull: odds === 0 }))),
    rows: fc.array(fc.tuple(...columns.map(([[, values]]) => fc.option(values, { freq: 10 }))), { minLength: 40, maxLength: 60 }),
  }),
);

export const cuts = fc.array(fc.oneof(upTo(8, 1), upTo(3000, 1)), { minLength: 1, maxLength: 5 });

export function csvLine(texts, quoteAll = false) {
  const spell = (value) => (quoteAll || /^$|[",\r\n]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value);
  return texts.map((value) => (value === null ? '' : spell(value))).join(',');
}
