import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { createCopyEncoder } from '../../../src/dataflow/formats/copy-encoder.ts';
import { cuts, table } from './arbitraries.ts';
import { context, copyFormat, copyOptions, decode, field, outcome } from './support.ts';

const fields = [field('a', 'text'), field('b', 'int4', { notNull: true })];

function copy(format, input, options = {}) {
  const bytes = Buffer.from(input, 'latin1');
  const whole = outcome(decode(copyFormat(format, fields, options), fields, bytes));
  expect(outcome(decode(copyFormat(format, fields, options), fields, bytes, { cuts: [1] }))).toEqual(whole);
  return whole;
}

function encode(columns, options, rows) {
  const encoder = createCopyEncoder(columns, options, context);
  return Buffer.concat([encoder.header(), ...encoder.encode(rows), encoder.trailer()].filter(Boolean));
}

const HEADER = 'PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0';
const ROW = '\0\x02\0\0\0\x01x\0\0\0\x04\0\0\0\x07';

// The expected values are PostgreSQL 15's.
describe('COPY FROM', () => {
  it.each([
    ['text', '\\N\t1\n\\\\N\t2', {}, [[null, 1], ['\\N', 2]]],
    ['text', '\\t\\x41\\101\\303\\251\\xg\\q\\\t\\\n\t1\n', {}, [['\tAAéxgq\t\n', 1]]],
    ['text', 'x\t1\r\n\\.\r\nignored', {}, [['x', 1]]],
    ['text', 'x\t1\ry\t2\\.\r', {}, [['x', 1], ['y', 2]]],
    ['text', 'a\tb\nx\t1\n', { header: 'match' }, [['x', 1]]],
    ['csv', ',1\n"",2\na"b,c"d,3\n\\.x,4\n\\.\n', {}, [[null, 1], ['', 2], ['ab,cd', 3], ['\\.x', 4]]],
    ['csv', "anything\n'it\\'s\n\\\\';1\n", { header: true, delimiter: ';', quote: "'", escape: '\\' }, [["it's\n\\", 1]]],
    ['csv', 'NA,1\n"NA",2\n', { nullText: 'NA', forceNull: [0], forceNotNull: [0] }, [['NA', 1], [null, 2]]],
    ['binary', `${HEADER}${ROW}\xff\xff`, {}, [['x', 7]]],
    ['binary', `${HEADER.slice(0, -1)}\x02..${ROW}`, {}, [['x', 7]]],
  ])('reads %s %j', (format, input, options, rows) => {
    expect(copy(format, input, options).rows).toEqual(rows);
  });

  it.each([
    ['text', 'x\t1\ny\tabc\n', '22P02', 'invalid input syntax for type integer: "abc"', 'line 2, column b: "abc"'],
    ['text', 'x\n', '22P04', 'missing data for column "b"', 'line 1: "x"'],
    ['text', 'x\tabc\t\n', '22P04', 'extra data after last expected column', 'line 1: "x\tabc\t"'],
    ['text', 'x\t\\N\n', '23502', 'null value in column "b" of relation "t" violates not-null constraint', 'line 1: "x\t\\N"'],
    ['text', 'x\t1\ny\t2\r\n', '22P04', 'literal carriage return found in data', 'line 2'],
    ['text', 'x\t1\r\ny\t2\n', '22P04', 'literal newline found in data', 'line 2'],
    ['text', 'x\\.y\t1\n', '22P04', 'end-of-copy marker corrupt', 'line 1'],
    ['text', 'x\t1\r\n\\.\n', '22P04', 'end-of-copy marker does not match previous newline style', 'line 2'],
    ['text', 'x\t1\n\xe9\t2\n', '22021', 'invalid byte sequence for encoding "UTF8": 0xe9 0x09 0x32', 'line 2'],
    ['text', '\\0\t1\n', '22021', 'invalid byte sequence for encoding "UTF8": 0x00', 'line 1: "\\0\t1"'],
    ['csv', 'x,1\n"y\n\n",z\n', '22P02', 'invalid input syntax for type integer: "z"', 'line 4, column b: "z"'],
    ['csv', 'x,1\n"y,2\n', '22P04', 'unterminated CSV quoted field', 'line 3: ""y,2\n"'],
    ['csv', 'x,1\ny\r,2\n', '22P04', 'unquoted carriage return found in data', 'line 2'],
    ['csv', `${'x'.repeat(99)}\xc3\xa9\n`, '22P04', 'missing data for column "b"', `line 1: "${'x'.repeat(99)}..."`],
    ['binary', `${HEADER}\0\x01`, '22P04', 'row field count is 1, expected 2', 'line 1'],
    ['binary', HEADER + ROW + ROW.slice(0, -1), '22P04', 'unexpected EOF in COPY data', 'line 2, column b'],
    ['binary', `${HEADER}\0\x02\xff\xff\xff\xfe`, '22P04', 'invalid field size', 'line 1, column a'],
    ['binary', `${HEADER}\0\x02\0\0\0\0\0\0\0\x0512345`, '22P03', 'incorrect binary data format', 'line 1, column b'],
    ['binary', `${HEADER}\xff\xffx`, '22P04', 'received copy data after EOF marker', 'line 1'],
  ])('refuses %s %j', (format, input, code, message, where) => {
    expect(copy(format, input).error).toMatchObject({ code, message, where: `COPY t, ${where}` });
  });

  it.each([
    ['csv', 'a\n', 'wrong number of fields in header line: got 1, expected 2'],
    ['csv', 'a,B\n', 'column name mismatch in header line field 2: got "B", expected "b"'],
    ['csv', ',b\n', 'column name mismatch in header line field 1: got null value (""), expected "a"'],
    ['binary', '', 'COPY file signature not recognized'],
    ['binary', HEADER.slice(0, 13), 'invalid COPY file header (missing flags)'],
    ['binary', `${HEADER.slice(0, 11)}\x01${HEADER.slice(12)}`, 'unrecognized critical flags in COPY file header'],
  ])('refuses the %s header %j', (format, input, message) => {
    expect(copy(format, input, { header: format === 'csv' && 'match' }).error).toMatchObject({ code: '22P04', message });
  });

  it('reads the listed columns in their order, and gives the others their fallback', () => {
    const all = [...fields, field('c', 'text', { fallback: () => 'default' })];
    const format = { kind: 'copy', options: copyOptions('csv'), columns: [1, 0] };
    expect(decode(format, all, '1,x\n').rows).toEqual([['x', 1, 'default']]);
  });

  it('answers damaged binary input with rows or an SqlError, the same for any cut', () => {
    const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 3 });
    const property = fc.property(table, damage, cuts, (data, edits, sizes) => {
      const format = copyFormat('binary', data.fields);
      const input = encode(data.fields, format.options, valuesOf(data).slice(0, 10));
      for (const [place, byte] of edits) input[place % input.length] = byte;
      const whole = decode(format, data.fields, input, { skip: true });
      expect(outcome(decode(format, data.fields, input, { skip: true, cuts: sizes }))).toEqual(outcome(whole));
    });
    fc.assert(property, { seed: 3, numRuns: 100 });
  });
});

/** The rows whose texts are all valid, as values. */
function valuesOf(data) {
  const options = copyOptions('text');
  const input = encode(data.fields.map(({ name }) => field(name, 'text')), options, data.rows);
  return decode(copyFormat('text', data.fields), data.fields, input, { skip: true }).rows;
}

describe('COPY TO', () => {
  const rows = [['a\tb\\\n\x01|,"', 1], ['', 2], [null, 3]];

  it.each([
    ['text', { header: true }, 'a\tb\na\\tb\\\\\\n\x01|,"\t1\n\t2\n\\N\t3\n'],
    ['text', { delimiter: '|' }, 'a\\tb\\\\\\n\x01\\|,"|1\n|2\n\\N|3\n'],
    ['csv', { header: true, forceQuote: [1] }, 'a,b\n"a\tb\\\n\x01|,""","1"\n"","2"\n,"3"\n'],
    ['csv', { escape: '\\', nullText: '2' }, '"a\tb\\\\\n\x01|,\\"",1\n,"2"\n2,3\n'],
  ])('writes %s with %j', (format, options, expected) => {
    expect(encode(fields, copyOptions(format, options), rows).toString()).toBe(expected);
  });

  it('writes binary', () => {
    expect(encode(fields, copyOptions('binary'), [['x', 7]]).toString('latin1')).toBe(`${HEADER}${ROW}\xff\xff`);
  });

  it('quotes a lone value that looks like the end marker', () => {
    expect(encode([fields[0]], copyOptions('csv'), [['\\.']]).toString()).toBe('"\\."\n');
  });

  it.each([
    ['text', {}],
    ['text', { delimiter: '-', header: 'match' }],
    ['csv', { header: 'match' }],
    ['csv', { delimiter: ' ', quote: "'", escape: '\\', nullText: 'NA' }],
    ['binary', {}],
  ])('is read back as it was: %s with %j', (name, options) => {
    const property = fc.property(table, cuts, (data, sizes) => {
      const format = copyFormat(name, data.fields, options);
      const values = valuesOf(data);
      expect(decode(format, data.fields, encode(data.fields, format.options, values), { cuts: sizes }).rows).toEqual(values);
    });
    fc.assert(property, { seed: 4, numRuns: 40 });
  });
});
