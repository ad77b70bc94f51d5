// Every type, cast, operator, function and aggregate is compared with PostgreSQL. One file, since PGlite is slow to start.
import { PGlite } from '@electric-sql/pglite';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { SqlError } from '../../../src/sql/errors.ts';
import { aggregates } from '../../../src/sql/functions/aggregates.ts';
import { CAST_FUNCTIONS } from '../../../src/sql/functions/casts.ts';
import {
  commonType, functionById, resolveAggregate, resolveFunction, resolveOperator, SCALAR_FUNCTIONS,
} from '../../../src/sql/functions/registry.ts';
import { definitionOf, parseValue, typeNamed, typeToSql } from '../../../src/sql/types/catalog.ts';
import { compareValues } from '../../../src/sql/types/compare.ts';
import { DATE_READINGS, SAMPLES, SEED, seeded, specialSamples } from './samples.ts';

const CASES = Number(process.env.CASES ?? 16);
const TYPES = Object.keys(SAMPLES);
const context = { timeZone: 'America/New_York', now: 0, clock: () => 0, random: () => 0 };
const { pick, below } = seeded(SEED);
let postgres;

beforeAll(async () => {
  postgres = await PGlite.create();
  await postgres.exec(`
    SET TIME ZONE '${context.timeZone}';
    CREATE FUNCTION attempt(query text) RETURNS text LANGUAGE plpgsql AS $$
    DECLARE result text;
    BEGIN EXECUTE query INTO result; RETURN result; EXCEPTION WHEN OTHERS THEN RETURN 'error ' || SQLSTATE; END $$`);
}, 120_000);
afterAll(() => postgres.close());

const quote = (text) => `'${text.replaceAll("'", "''")}'`;
const literal = (text, type) => `(${quote(text)}::${type})`;
const parse = (text, name) => parseValue(text, { name }, context);
const print = (value, name) => (value === null ? null : definitionOf({ name }).format(value, context));
const isOperator = (name) => !/^[a-z]/.test(name);

function attempt(run) {
  try {
    return run();
  } catch (error) {
    if (error instanceof SqlError) return `error ${error.code}`;
    return `crash ${error.stack}`;
  }
}

/** Each case is an SQL expression, our answer to it, and perhaps a relative tolerance. */
async function expectAgreement(cases) {
  const queries = cases.map(({ sql }) => `SELECT CASE WHEN v IS NOT NULL THEN concat(v) END FROM (SELECT ${sql} OFFSET 0) t (v)`);
  const { rows } = await postgres.query('SELECT attempt(q) AS answer FROM json_array_elements_text($1::text::json) q', [JSON.stringify(queries)]);
  const differences = cases.flatMap(({ sql, ours, returns, tolerance }, index) => {
    const theirs = rows[index].answer;
    const isClose = tolerance !== undefined && Math.abs(ours - theirs) <= tolerance * Math.abs(theirs);
    // Infinite intervals came after PostgreSQL 15, which fails as we do.
    const isInfiniteInterval = returns === 'interval' && /infinity/.test(theirs) && ours === 'error 22008';
    return ours === theirs || isClose || isInfiniteInterval ? [] : [`${sql}: ours ${ours}, theirs ${theirs}`];
  });
  expect(differences).toEqual([]);
}

const VALID = Object.fromEntries(TYPES.map((type) => [type, SAMPLES[type].filter((text) => typeof attempt(() => !parse(text, type)) !== 'string')]));

function callCase(fn, texts) {
  const types = fn.parameters.map((type) => (type === 'any' ? 'text' : type));
  const args = texts.map((text, index) => literal(text, types[index]));
  let sql = `pg_catalog."${fn.name}"(${args.join(', ')})`;
  if (fn.name === 'cast') sql = `${args[0]}::${fn.returns}`;
  if (isOperator(fn.name)) sql = args.toSpliced(-1, 0, fn.name).join(' ');
  const ours = attempt(() => {
    const values = texts.map((text, index) => parse(text, types[index]));
    const result = fn.evaluate(...(fn.reads ? [context, ...values] : values));
    if (fn.returns.startsWith('int') && Object.is(result, -0)) return '-0';
    return print(result, fn.returns);
  });
  if (fn.cannotFail) expect(String(ours), sql).not.toMatch(/^error /);
  // Since version 16, a whole power has another scale.
  if (/^(\^|pow|power)$/.test(fn.name) && fn.returns === 'numeric' && /^-?\d+\.\d+$/.test(ours)) {
    const scale = ours.length - ours.indexOf('.') - 1;
    return { sql: `(SELECT abs(p - ${ours}) <= ('1e-' || least(scale(p), ${scale}))::numeric FROM (SELECT ${sql}) t (p))`, ours: 't' };
  }
  // The C library and V8 may differ in the last bit of a transcendental function.
  return { sql, ours, returns: fn.returns, tolerance: fn.returns === 'float8' && !/^([-+*/]|cast)$/.test(fn.name) ? 1e-15 : undefined };
}

describe('types', { timeout: 60_000 }, () => {
  test.each(TYPES)('%s reads and prints', (type) =>
    expectAgreement(SAMPLES[type].map((text) => ({ sql: literal(text, type), ours: attempt(() => print(parse(text, type), type)) }))));

  test.each(TYPES)('%s has the same binary form, and survives it and JSON', async (type) => {
    const definition = definitionOf({ name: type });
    const send = /^(numeric|date|time|interval)/.test(type) ? `${type}_send` : `${type}send`;
    const texts = VALID[type].filter((text) => text !== 'NaN' || type === 'numeric');
    await expectAgreement(texts.map((text) => {
      const value = parse(text, type);
      const bytes = definition.encodeBinary(value);
      expect(definition.decodeBinary(bytes)).toEqual(value);
      const json = definition.toJson(value);
      expect(parse(json[0] === '"' ? JSON.parse(json) : json, type)).toEqual(value);
      return { sql: `encode(${send}(${literal(text, type)}), 'hex')`, ours: bytes.toString('hex') };
    }));
  });

  test.each([
    ['numeric', [5, 2]], ['numeric', [3, -2]], ['numeric', [2, 4]], ['varchar', [2]], ['timestamp', [0]], ['timestamptz', [3]],
    ['interval', [2048]], ['interval', [6]], ['interval', [4]], ['interval', [1032]], ['interval', [6144, 1]],
  ])('%s honours the modifiers %j', (name, modifiers) => {
    const type = typeNamed(name, modifiers);
    return expectAgreement(VALID[name].filter((text) => !text.startsWith('294276')).map((text) => ({
      sql: literal(text, typeToSql(type)),
      ours: attempt(() => print(parseValue(text, type, context, true), name)),
    })));
  });
});

describe('functions', { timeout: 120_000 }, () => {
  const comparable = [...SCALAR_FUNCTIONS, ...CAST_FUNCTIONS].filter(
    ({ name, reads, parameters }) => reads !== 'now' && reads !== 'volatile' && name !== 'version' && !parameters.includes('unknown') &&
      !(/^to_(date|timestamp)$/.test(name) && parameters[0] === 'text'),
  );
  test.each([...new Set(comparable.map(({ name }) => name))])('%s', (name) =>
    expectAgreement(comparable.filter((fn) => fn.name === name).flatMap((fn) =>
      Array.from({ length: CASES }, () =>
        callCase(fn, fn.parameters.map((type, index) => pick(specialSamples(fn, index) ?? VALID[type] ?? VALID.text)))))));

  test.each(['to_date(text,text)', 'to_timestamp(text,text)'])('%s', (id) =>
    expectAgreement(DATE_READINGS.map((texts) => callCase(functionById(id), texts))));
});

describe('aggregates', { timeout: 60_000 }, () => {
  function run({ method, parameters: [type], returns }, texts) {
    const values = texts.map((text) => parse(text, type));
    if (method.kind !== 'summation') return print(values.sort(compareValues).at(method.kind === 'least' ? 0 : -1), returns);
    return print(method.result(values.reduce((state, value) => method.add(state, value, 1), method.initial()), values.length), returns);
  }

  // PostgreSQL rounds floats as it goes and we do not, so these are chosen to add up well.
  const tame = (type) => (type.startsWith('float') ? ['1', '2.5', '-7.25', '100', '0.125', '3', '64', 'Infinity', 'NaN'] : VALID[type]);
  test.each([...new Set(aggregates.map(({ name }) => name))].filter((name) => name !== 'count'))('%s', (name) =>
    expectAgreement(aggregates.filter((fn) => fn.name === name).flatMap((fn) => Array.from({ length: CASES / 2 }, () => {
      const [type] = fn.parameters;
      // Which of 1.0 and 1.00 an extreme picks is the runtime's choice, so they do not meet here.
      const texts = Array.from({ length: 1 + below(4) }, () => pick(tame(type))).filter((text, index, all) =>
        fn.method.kind === 'summation' || all.findIndex((other) => compareValues(parse(text, type), parse(other, type)) === 0) === index);
      const sql = `(SELECT ${name}(x) FROM (VALUES ${texts.map((text) => literal(text, type)).join(', ')}) t (x))`;
      return { sql, ours: attempt(() => run(fn, texts)), tolerance: type.startsWith('float') ? 1e-14 : undefined };
    }))));
});

describe('overload resolution', { timeout: 60_000 }, () => {
  const types = [...TYPES, 'unknown'];
  const pairs = types.flatMap((left) => types.map((right) => [left, right]));
  const nothing = (type) => (type === 'unknown' ? 'NULL' : `NULL::${type}`);
  const typeCase = (sql, resolve) => ({ sql: `pg_typeof(${sql})`, ours: attempt(() => typeToSql({ name: resolve() })) });
  // Without time, jsonb and the rest, an unknown operand has fewer candidates here.
  const known = pairs.filter((pair) => !pair.includes('unknown'));

  test.each(['+', '-', '*', '/', '%', '^', '||', '&', '<<', '~~'])('operator %s', (symbol) =>
    expectAgreement(known.map((pair) => typeCase(pair.map(nothing).join(` ${symbol} `), () => resolveOperator(symbol, pair).returns))));

  test.each(['round', 'abs', 'sqrt', 'floor', 'length', 'to_hex', 'to_timestamp'])('function %s', (name) =>
    expectAgreement(types.map((type) => typeCase(`${name}(${nothing(type)})`, () => resolveFunction(name, [type]).returns))));

  test.each(['power', 'mod', 'date_trunc', 'to_char', 'substr', 'age'])('function %s', (name) =>
    expectAgreement(pairs.map((pair) => typeCase(`${name}(${pair.map(nothing).join(', ')})`, () => resolveFunction(name, pair).returns))));

  test.each(['sum', 'avg', 'max', 'stddev', 'count'])('aggregate %s', (name) =>
    expectAgreement(types.map((type) => typeCase(`${name}(${nothing(type)})`, () => resolveAggregate(name, [type]).returns))));

  test('common types', () =>
    expectAgreement(pairs.map((pair) => ({
      sql: `pg_typeof(coalesce(${pair.map(nothing).join(', ')}))`,
      ours: commonType(pair) ? typeToSql({ name: commonType(pair) }) : 'error 42804',
    }))));
});
