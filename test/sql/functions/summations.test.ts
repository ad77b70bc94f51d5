import fc from 'fast-check';
import { expect, test } from 'vitest';
import { aggregateById, AGGREGATES } from '../../../src/sql/functions/registry.ts';
import { Decimal, Interval, toInteger } from '../../../src/sql/types/value.ts';

const VALUES = {
  int2: fc.integer({ min: -32768, max: 32767 }),
  int4: fc.integer(),
  int8: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }).map(toInteger),
  float4: fc.float(),
  float8: fc.oneof(fc.double(), fc.double({ min: -1e6, max: 1e6 })),
  numeric: fc.oneof(
    { weight: 9, arbitrary: fc.tuple(fc.bigInt(), fc.nat(6)).map(([unscaled, scale]) => new Decimal(toInteger(unscaled), scale)) },
    { weight: 1, arbitrary: fc.constantFrom(NaN, Infinity, -Infinity).map((special) => new Decimal(special, 0)) },
  ),
  interval: fc.tuple(fc.nat(99), fc.nat(99), fc.integer()).map((fields) => new Interval(...fields)),
};

const fold = (method, changes) => changes.reduce((state, [value, weight]) => method.add(state, value, weight), method.initial());

function read(method, state, count) {
  try {
    return method.result(state, count);
  } catch (error) {
    return error.code ?? error;
  }
}

const summations = AGGREGATES.filter(({ method, name }) => method?.kind === 'summation' && name !== 'count');

test.each(summations)('$id depends only on the values held', ({ method, parameters }) => {
  const value = parameters.length === 1 ? VALUES[parameters[0]] : fc.tuple(...parameters.map((type) => VALUES[type]));
  const changes = fc.array(fc.tuple(value, fc.integer({ min: 1, max: 3 })), { maxLength: 6 });
  fc.assert(fc.property(changes, changes, (kept, passing) => {
    const oneByOne = kept.flatMap(([value, weight]) => Array.from({ length: weight }, () => [value, 1]));
    const takenBack = fold(method, passing.map(([value, weight]) => [value, -weight]));
    const merged = method.merge(takenBack, fold(method, [...passing, ...kept].reverse()));
    expect(read(method, merged, oneByOne.length)).toEqual(read(method, fold(method, oneByOne), oneByOne.length));
  }), { seed: 1, numRuns: 40 });
});

test.each([
  [[[4e40, 1], [1, 1], [4e40, -1]], 1],
  [[[1e308, 2], [5e-324, 1], [1e308, -2]], 5e-324],
  [[[1, 1], [2 ** -53, 1], [2 ** -200, 1]], 1 + 2 ** -52],
  [[[0.1, 10]], 1],
  [[[NaN, 1], [Infinity, 1], [2, 1], [NaN, -1]], Infinity],
  [[[1e308, 2]], '22003'],
])('a float sum is exact until read: %j', (changes, expected) => {
  const { method } = aggregateById('sum(float8)');
  expect(read(method, fold(method, changes), 1)).toBe(expected);
});

test('a variance loses nothing to a large mean', () => {
  const { method } = aggregateById('var_samp(float8)');
  expect(method.result(fold(method, [[1e15 + 1, 1], [1e15 + 2, 1], [1e15 + 3, 1]]), 3)).toBe(1);
});
