import { describe, expect, test } from 'vitest';
import { bind } from '../../../src/sql/binder/bind.ts';
import { parse } from '../../../src/sql/parser/parse.ts';
import { printPlan } from '../../../src/sql/plan/print.ts';
import { nodesOf } from '../../../src/sql/plan/walk.ts';
import { failureOf, Planner } from '../binder/support.ts';

const planner = new Planner(`
  CREATE TABLE small (s INT, x INT, n NUMERIC);
  CREATE TABLE medium (m INT, s INT, y INT);
  CREATE TABLE large (l INT, m INT, z INT);
  CREATE TABLE keyed (k INT PRIMARY KEY, w INT);
  CREATE STREAM events (e INT, m INT, ts TIMESTAMP)`);
const ROWS: Record<string, number> = { small: 10, medium: 1000, large: 100_000, keyed: 100, events: 0 };

function planOf(sql: string, optimize = true) {
  const context = planner.context(undefined, optimize);
  const statistics = (id: number) => {
    const { name, columns } = context.catalog.get(id)!;
    const rows = ROWS[name];
    return {
      rows,
      columns: columns.map((column) => ({ distinct: { s: 10, m: 1000 }[column.name] ?? rows, nullShare: 0, sample: [] })),
    };
  };
  const command = bind(parse(`EXPLAIN ${sql}`)[0], { ...context, statistics });
  if (command.kind !== 'explain') throw new Error(`no plan for: ${sql}`);
  return command.query.plan;
}

const golden = (cases: Record<string, string>, optimize = true) =>
  test.each(Object.entries(cases))('%s', (_, sql) => {
    expect(`\n${sql}\n\n${printPlan(planOf(sql, optimize)).join('\n')}\n`).toMatchSnapshot();
  });

describe('with the optimizer off', () => {
  golden(
    {
      'conjuncts become keys, and no product is made':
        'SELECT z FROM small, large, medium WHERE large.m = medium.m AND medium.s = small.s AND x = 1',
      'what all arms of an OR share is a key':
        'SELECT y FROM small a, medium b WHERE (a.s = b.s AND x = 1) OR (a.s = b.s AND y = 2)',
      'ON does not filter the side that is kept': 'SELECT y FROM small a LEFT JOIN medium b ON a.s = b.s AND x = 1 AND y = 2',
    },
    false,
  );
});

describe('subqueries', () => {
  golden({
    'EXISTS is a semi join': 'SELECT x FROM small a WHERE EXISTS (SELECT FROM medium b WHERE b.s = a.s AND y > x)',
    'an uncorrelated EXISTS needs one row': 'SELECT EXISTS (SELECT * FROM large ORDER BY z) FROM small',
    'NOT IN has a key, and minds NULLs': 'SELECT x FROM small WHERE x NOT IN (SELECT y FROM medium)',
    'equalities need no domain': 'SELECT (SELECT count(*) FROM medium b WHERE b.s = a.s) FROM small a',
    'other conditions do': 'SELECT (SELECT max(y) FROM medium WHERE y < x) FROM small',
    'a domain tells spellings apart': 'SELECT (SELECT max(n::text || y) FROM medium) FROM small',
    'a lookup by key is not counted': 'SELECT (SELECT w FROM keyed WHERE k = x) FROM small',
    'any other is': 'SELECT (SELECT y FROM medium WHERE m = x) FROM small',
    'a guard narrows the domain': 'SELECT CASE WHEN x <> 0 THEN (SELECT sum(y / x) FROM medium) END FROM small',
    'a lateral limit is a limit for each key':
      'SELECT x, y FROM small a, LATERAL (SELECT y FROM medium b WHERE b.s = a.s ORDER BY y LIMIT 2) q',
  });

  test('many in one list grow the plan in proportion', () => {
    const item = (i: number) => `CASE WHEN x > ${i} THEN (SELECT sum(y / x) FROM medium WHERE y < x + ${i}) END`;
    const size = (count: number) =>
      JSON.stringify(planOf(`SELECT ${Array.from({ length: count }, (_, i) => item(i)).join()} FROM small`)).match(
        /"kind":"scan"/g,
      )!.length;
    expect(size(40)).toBeLessThan(5 * size(10));
  });

  test('the last of many is still guarded', () => {
    const items = Array.from({ length: 40 }, (_, i) => `CASE WHEN x <> ${i} THEN (SELECT sum(y / (x - ${i})) FROM medium) END`);
    const guards = nodesOf(planOf(`SELECT ${items.join()} FROM small`)).filter(({ kind }) => kind === 'filter');
    expect(guards).toHaveLength(items.length);
  });

  test('a domain cannot come from the rows of a recursion', () => {
    const sql = 'WITH RECURSIVE r (i) AS (SELECT 1 UNION SELECT (SELECT min(x) FROM small WHERE x > i) FROM r) TABLE r';
    expect(failureOf(() => planOf(sql)).code).toBe('0A000');
  });
});

describe('rules', () => {
  golden({
    'the smaller input is kept': 'SELECT x, y, z FROM small JOIN medium USING (s) JOIN large USING (m)',
    'an outer join turns round': 'SELECT x, z FROM small LEFT JOIN large ON l = x',
    'an empty stream is joined last': 'SUBSCRIBE (SELECT e FROM events JOIN medium USING (m) JOIN small USING (s) WHERE x = 1)',
    'equalities imply others': 'SELECT 1 FROM small, large, keyed WHERE x = l AND l = k',
    'constants cross a join':
      'SELECT y FROM small a LEFT JOIN (SELECT s, sum(y) AS y FROM medium GROUP BY s) b USING (s) WHERE a.s = 3',
    'an outer join becomes inner': 'SELECT x FROM small FULL JOIN medium USING (s) WHERE y > 0 AND x > 0',
    'but not for a test that NULL passes': 'SELECT x FROM medium LEFT JOIN small USING (s) WHERE x IS NULL OR x > y',
    'filters enter a union and a partition':
      'SELECT * FROM (SELECT s, rank() OVER (PARTITION BY s ORDER BY x) FROM (SELECT s, x FROM small UNION ALL SELECT s, y FROM medium) u) q WHERE s = 1',
    'filters enter the base of a recursion':
      'WITH RECURSIVE r (a, b) AS (SELECT m, s FROM medium UNION SELECT a, s FROM r JOIN medium ON m = b) SELECT * FROM r WHERE a = 1 AND b = 2',
    'shared rows are pruned for all readers, and not filtered':
      'WITH j AS (SELECT * FROM large JOIN medium USING (m)) SELECT a.y FROM j a JOIN j b ON a.l = b.z WHERE a.y = 1',
    'a bound on a rank is a top-N':
      'SELECT m FROM (SELECT *, row_number() OVER (PARTITION BY s ORDER BY y DESC) AS r FROM medium) q WHERE r <= 3',
    'a limit passes an outer join': 'SELECT z, y FROM large LEFT JOIN medium USING (m) ORDER BY z LIMIT 5',
    'ALL is decided by the extreme': 'SELECT x FROM small a WHERE x > ALL (SELECT y FROM medium b WHERE b.s = a.s)',
    'a semi join goes to the input that it tests': 'SELECT z FROM large JOIN medium USING (m) WHERE y IN (SELECT x FROM small)',
    'a key is distinct already': 'SELECT DISTINCT k, w FROM keyed',
    'a total needs no order': 'SELECT count(*) FROM (SELECT * FROM large ORDER BY z) q',
    'what is empty is not read': 'SELECT x FROM small UNION ALL SELECT z FROM large JOIN medium USING (m) WHERE 1 = 0',
  });
});

describe('size', () => {
  test.each([true, false])('64 inputs in any order are joined by keys (optimizer: %s)', (optimize) => {
    const from = Array.from({ length: 64 }, (_, i) => `medium t${(i * 27) % 64}`);
    const where = Array.from({ length: 63 }, (_, i) => `t${i}.y = t${i + 1}.m`);
    const joins = nodesOf(planOf(`SELECT t0.m FROM ${from.join()} WHERE ${where.join(' AND ')}`, optimize)).filter(
      (node) => node.kind === 'join',
    );
    expect(joins.map(({ keys }) => keys.length)).toEqual(where.map(() => 1));
  });

  test('shared rows that double at each level are refused', () => {
    const levels = Array.from({ length: 30 }, (_, i) => `w${i + 1} AS (TABLE w${i} UNION ALL TABLE w${i})`);
    expect(failureOf(() => planOf(`WITH w0 AS (TABLE small), ${levels.join()} TABLE w30`)).code).toBe('54001');
  });
});
