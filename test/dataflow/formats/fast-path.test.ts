import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { NumberColumn, TextColumn, ValueColumn } from '../../../src/dataflow/batch/column.ts';
import { BatchBuilder } from '../../../src/dataflow/formats/batch-builder.ts';
import { createCopyEncoder } from '../../../src/dataflow/formats/copy-encoder.ts';
import { createDecoder } from '../../../src/dataflow/formats/create-decoder.ts';
import { csvLine, cuts, table } from './arbitraries.ts';
import { context, copyFormat, decode, field, outcome } from './support.ts';

const probe = vi.hoisted(() => ({ fast: true, scans: 0, parsed: 0 }));

vi.mock('../../../src/dataflow/formats/scanner/scanner.ts', async (original) => {
  const { sharedScanner } = await original();
  return {
    sharedScanner() {
      probe.scans++;
      return probe.fast ? sharedScanner() : undefined;
    },
  };
});

vi.mock('../../../src/sql/types/catalog.ts', async (original) => {
  const catalog = await original();
  return {
    ...catalog,
    parseValue(...args) {
      probe.parsed++;
      return catalog.parseValue(...args);
    },
  };
});

function decodeSlowly(...args) {
  probe.fast = false;
  try {
    return decode(...args);
  } finally {
    probe.fast = true;
  }
}

function jsonObject(fields, row, style) {
  const spell = (value) => (/^(-?[\d.e]+|true|false|t|f)$/.test(value) && style % 3 > 0 ? value : JSON.stringify(value));
  const members = fields.flatMap(({ name }, i) => (row[i] === null && style % 2 ? [] : [`"${name}":${style > 3 ? ' ' : ''}${spell(row[i])}`]));
  if (style === 5) members.reverse().push(`"unknown":${row[0]?.length % 2 ? '{"a":[1,"}"]}' : '"x"'}`);
  return `{${members.join(',')}}`;
}

function copyInput(format, styles) {
  return ({ fields, rows }, style) => {
    const copy = copyFormat(format, fields, styles[style % styles.length]);
    const encoder = createCopyEncoder(fields.map(({ name }) => field(name, 'text')), copy.options, context);
    const lines = encoder.encode(rows).map((line) => (style > 3 ? `${line.toString().slice(0, -1)}\r\n` : line.toString()));
    return [copy, lines.join('')];
  };
}

/** Every so often a value is respelled or padded, so that a file settles its conventions late, or contradicts them. */
function savedByHand({ fields, rows }, style) {
  const respell = (value, turn) => {
    if (value === null || turn % (style + 2) !== 0) return value;
    return [value.replace('.', ','), value.replace(/^(\d{4})-(\d\d)-(\d\d)/, '$3/$2/$1'), ` ${value} `][turn % 3];
  };
  const lines = rows.map((row, i) => row.map((value, column) => csvLine([respell(value, i + column)], style === 4)).join(';') + (style === 1 ? ';' : ''));
  return ['csv', [fields.map(({ name }) => name).join(';') + (style === 1 ? ';' : ''), ...lines].join('\n')];
}

const WRITERS = {
  csv: ({ fields, rows }, style) => {
    const lines = [fields.map(({ name }) => name), ...rows].map((row) => csvLine(style === 5 ? ['x', ...row] : row, style % 2 === 1));
    return ['csv', lines.join(style > 2 ? '\r\n' : '\n')];
  },
  ndjson: ({ fields, rows }, style) => ['ndjson', rows.map((row) => jsonObject(fields, row, style)).join(style === 2 ? '\r\n' : '\n')],
  json: ({ fields, rows }, style) => ['json', `[${rows.map((row) => jsonObject(fields, row, style)).join(style > 2 ? ',\n  ' : ',')}]`],
  'COPY text': copyInput('text', [{}, { delimiter: '|', nullText: '' }, { nullText: '1' }, { delimiter: ':' }]),
  'COPY csv': copyInput('csv', [{}, { escape: '\\', forceQuote: [0] }, { nullText: 'NA', forceNull: [0], forceQuote: [1] }, { quote: "'", forceNotNull: [0] }]),
};

const mutations = fc.array(fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom('', ...'",\\\n\r\t.{}[]:0- \0\xff\xc3'.split(''), '\\.\n', '\\u')), { maxLength: 4 });

function mutate(input, edits) {
  let bytes = Buffer.from(input).toString('latin1');
  for (const [place, removed, added] of edits) {
    const at = bytes.length - (place % (bytes.length + 1));
    bytes = bytes.slice(0, at) + added + bytes.slice(at + removed);
  }
  return Buffer.from(bytes, 'latin1');
}

describe.each([...Object.entries(WRITERS), ['csv saved by hand', savedByHand]])('%s', (_, write) => {
  const settings = fc.record({ style: fc.nat(5), timeZone: fc.constantFrom('UTC', 'Europe/Berlin') });

  it.each([
    ['good and bad values', fc.constant([]), 0],
    ['mutated input', mutations, 0],
    ['from the first row, as in a long input', mutations, Infinity],
  ])('gives the rows, places and errors of the slow path, however it is cut: %s', (_, edits, addedBytes) => {
    const { expect: announce } = Object.getOwnPropertyDescriptors(BatchBuilder.prototype);
    const spy = vi.spyOn(BatchBuilder.prototype, 'expect').mockImplementation(function (this: BatchBuilder, bytes) {
      announce.value.call(this, bytes + addedBytes);
    });
    onTestFinished(() => spy.mockRestore());
    const property = fc.property(table, settings, cuts, edits, (data, { style, timeZone }, sizes, changes) => {
      const [format, text] = write(data, style);
      const input = mutate(text, changes);
      const fields = [...data.fields, field('omitted', 'int4', { fallback: () => 7 })];
      const slow = decodeSlowly(format, fields, input, { skip: true, timeZone });
      expect(outcome(decode(format, fields, input, { skip: true, timeZone, cuts: sizes }))).toEqual(outcome(slow));
      expect(decode(format, fields, input, { timeZone }).error).toEqual(slow.skipped[0] ?? slow.error);
    });
    fc.assert(property, { seed: 2, numRuns: 100 });
  });
});

describe.each(Object.keys(WRITERS))('%s', (name) => {
  it.each([1, 2, 4, 5])('parses no plain value, NULL or quoted value beyond the first rows (style %i)', (style) => {
    const fields = ['int8', 'float8', 'bool', 'date', 'timestamptz', 'text', 'text'].map((type, i) => field(`c${i}`, type));
    const rows = Array.from({ length: 2000 }, (_, i) => [`${i + 2}`, '-2.5', 'true', '2025-01-02', '2025-01-02T03:04:05.678Z', `é${i}`, i % 2 ? null : 'x']);
    const [format, input] = WRITERS[name]({ fields, rows }, style);
    probe.parsed = 0;
    const { rows: decoded, batches } = decode(format, fields, input, { cuts: [4096] });
    expect(decoded[1999]).toEqual([2001, -2.5, true, 20_090, 1_735_787_045_678_000, 'é1999', null]);
    expect(probe.parsed).toBeLessThan(100);
    const classes = [NumberColumn, NumberColumn, ValueColumn, NumberColumn, NumberColumn, TextColumn, TextColumn];
    expect(batches[0].columns.map((column) => column.constructor)).toEqual(classes);
  });
});

it('does without the scanner for a few rows', () => {
  probe.scans = 0;
  expect(decode('ndjson', [field('a', 'int4')], '{"a":1}\n{"a":2}\n').rows).toEqual([[1], [2]]);
  expect(probe.scans).toBe(0);
});

describe('the scanner', () => {
  const digits = (most) => fc.stringMatching(new RegExp(`^[0-9]{1,${most}}$`));
  const sign = fc.constantFrom('', '-');
  const two = (max) => fc.nat(max).map((number) => String(number).padStart(2, '0'));
  const joined = (...parts) => fc.tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part))).map((texts) => texts.join(''));
  const perhaps = (part) => fc.oneof(fc.constant(''), part);
  const date = joined(fc.constantFrom('0000', '0001', '1684', '1900', '1969', '2000', '2023', '2024', '2255', '9999'), '-', two(13), '-', fc.oneof(two(32), fc.constantFrom('28', '29', '30', '31')));
  const offset = fc.oneof(fc.constantFrom('', 'Z'), joined(fc.constantFrom('+', '-'), two(16), perhaps(joined(':', two(60)))));
  const time = joined(date, fc.constantFrom(' ', 'T'), two(24), ':', two(60), ':', two(60), perhaps(joined('.', digits(7))), offset);
  const decimal = joined(sign, digits(12), perhaps(joined('.', digits(12))));
  const integer = joined(sign, fc.oneof(digits(21), fc.constantFrom('32767', '32768', '2147483648', '9007199254740991', '9007199254740992', '18446744073709551617')));

  it.each(Object.entries({ int2: integer, int4: integer, int8: integer, float4: decimal, float8: decimal, date, timestamp: time, timestamptz: time }))('reads %s as its parser does', (type, value) => {
    const fields = [field('a', type)];
    const input = fc.sample(value, { seed: 3, numRuns: 600 }).join('\n');
    const read = (way) => outcome(way(copyFormat('text', fields), fields, input, { skip: true }));
    expect(read(decode)).toEqual(read(decodeSlowly));
  });

  it('keeps apart loads that take turns', () => {
    const loads = [['int4', (i) => i], ['text', (i) => `t${i}`]].map(([type, make]) => {
      const fields = [field('a', type)];
      return { make, decoder: createDecoder({ format: copyFormat('csv', fields), relation: 't', fields, context }) };
    });
    for (let i = 0; i < 100; i++) for (const { make, decoder } of loads) decoder.write(Buffer.from(`${make(i)}\n`));
    for (const { make, decoder } of loads) expect(decoder.end()[0].batch.rows()).toEqual(Array.from({ length: 100 }, (_, i) => [make(i)]));
  });

  it('reads rows of the most columns, and texts that are larger than its memory', () => {
    const fields = Array.from({ length: 1600 }, (_, i) => field(`c${i}`, 'text'));
    const rows = Array.from({ length: 45 }, (_, row) => fields.map((__, i) => (row === 40 && i === 7 ? 'x'.repeat(2e6) : `${row}.${i}`)));
    expect(decode(copyFormat('csv', fields), fields, rows.map((row) => `${row.join()}\n`).join('')).rows).toEqual(rows);
  });
});
