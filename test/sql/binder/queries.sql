-- Each line must give what Postgres gives: the same columns and rows, or the same error at the same place.
-- Joins
SELECT * FROM l, r
SELECT * FROM l JOIN r ON l.k = r.k
SELECT * FROM l JOIN r USING (k)
SELECT *, l.k, r.k FROM l FULL JOIN r USING (k)
SELECT * FROM l RIGHT JOIN r USING (k) LEFT JOIN l AS m USING (k, id)
SELECT * FROM l NATURAL JOIN r
SELECT * FROM l NATURAL LEFT JOIN (SELECT 1 AS z WHERE false) q
SELECT u.*, l.id FROM l JOIN r USING (k) AS u
SELECT j.* FROM (l JOIN r USING (k)) AS j (x, y)
SELECT l.id FROM (l JOIN r USING (k)) AS j
SELECT * FROM (l JOIN r USING (k)) AS j (a, b, c, d, e, f, g, h, i)
SELECT * FROM l LEFT JOIN (r JOIN l m ON m.k = r.k) ON l.id = m.id
SELECT k FROM l, r
SELECT * FROM l, l
SELECT * FROM l JOIN r USING (s)
SELECT * FROM l JOIN r USING (k, k)
SELECT * FROM l JOIN r ON l.k
SELECT * FROM l JOIN r ON count(*) > 0
SELECT * FROM l, r JOIN l m ON l.k = m.k
SELECT * FROM l JOIN (SELECT 'a' AS k) q USING (k)
SELECT k, count(*) FROM l FULL JOIN r USING (k) GROUP BY k
SELECT l.s, count(w) FROM l LEFT JOIN r ON l.k = r.k GROUP BY l.id
SELECT public.l.id FROM l
SELECT public.m.id FROM l m
SELECT * FROM l, (SELECT l.k) q
SELECT * FROM l, LATERAL (SELECT l.k + 1 AS n) q
SELECT * FROM l LEFT JOIN LATERAL (SELECT w FROM r WHERE r.k = l.k ORDER BY w DESC LIMIT 1) q ON true
SELECT * FROM l, r JOIN LATERAL (SELECT l.id + r.w AS n) q ON n > 12
SELECT * FROM l RIGHT JOIN LATERAL (SELECT l.k) q ON true
SELECT * FROM l, LATERAL (SELECT max(l.k)) q
-- Functions in FROM and sets in the select list
SELECT * FROM generate_series(1, 3)
SELECT g, g.g FROM generate_series(1, 3) g
SELECT * FROM generate_series(3, 4) WITH ORDINALITY
SELECT * FROM unnest(ARRAY['a', 'b'], ARRAY[1]) WITH ORDINALITY AS u (x, y, n)
SELECT * FROM ROWS FROM (generate_series(1, 2), upper('a'), unnest(ARRAY[7, 8, 9]))
SELECT * FROM upper('a')
SELECT * FROM coalesce(1, 2) WITH ORDINALITY c
SELECT id, x FROM l, unnest(xs) x
SELECT id, x, n FROM l LEFT JOIN unnest(xs) WITH ORDINALITY u (x, n) ON true
SELECT id, x FROM l LEFT JOIN unnest(xs) x ON x > 1
SELECT id, x FROM l JOIN generate_series(1, id) x ON x > 2
SELECT id, u FROM l, upper(s) u
SELECT e, value FROM jsonb_array_elements('[1, "a"]') e
SELECT * FROM jsonb_each('{"a": 1}') e
SELECT jsonb_each('{"a": 1}'), (jsonb_each_text('{"b": 2}')).*
SELECT id, unnest(xs), generate_series(1, 2) FROM l
SELECT generate_series(1, generate_series(1, 3)) + 1
SELECT unnest(xs) AS x, count(*) FROM l GROUP BY x
SELECT k, generate_series(1, count(*)) FROM l GROUP BY k
SELECT DISTINCT unnest(xs) FROM l ORDER BY 1 DESC LIMIT 2
SELECT 1 FROM l WHERE unnest(xs) > 1
SELECT CASE WHEN true THEN unnest(xs) END FROM l
SELECT sum(unnest(xs)) FROM l
SELECT * FROM generate_series(1, generate_series(1, 2))
SELECT * FROM l, generate_series(1, max(id))
SELECT * FROM nope(1)
SELECT *, t FROM jsonb_to_recordset('[{"a": 1, "b": "x"}, {"a": 2}]') AS t (a INT, b VARCHAR(3))
SELECT * FROM ROWS FROM (json_to_record('{"a": [1]}') AS (a INT[]), generate_series(1, 2)) WITH ORDINALITY
SELECT * FROM jsonb_to_recordset('[]')
SELECT * FROM generate_series(1, 2) AS t (a INT)
-- Subqueries
SELECT (SELECT max(w) FROM r), EXISTS (SELECT FROM r), ARRAY(SELECT w FROM r ORDER BY k DESC, w), (VALUES (1))
SELECT (SELECT * FROM (SELECT 1 AS named) q), (SELECT 1)::text, (SELECT 2 AS two)::text
SELECT id, (SELECT count(*) FROM r WHERE r.k = l.k) FROM l
SELECT id, ARRAY(SELECT w FROM r WHERE r.k = l.k ORDER BY w DESC LIMIT 5) FROM l
SELECT id, (SELECT l.k) FROM l
SELECT id, (SELECT (SELECT l.id + r.w) FROM r WHERE w = 10) FROM l
SELECT (SELECT w FROM r)
SELECT (SELECT k, w FROM r)
SELECT id, k IN (SELECT k FROM r), k NOT IN (SELECT k FROM r), k > ALL (SELECT k FROM r WHERE w < 12), k <> ALL (SELECT 1) FROM l
SELECT id, (k, id + 9) IN (SELECT k, w FROM r), (k, id) < ANY (SELECT k, w FROM r), (k, id) <> ALL (SELECT k, w - 9 FROM r) FROM l
SELECT id, s LIKE ANY (SELECT 'a%') FROM l
SELECT id, (k, id) = (SELECT 1, 2), (k, id) < (SELECT k, w FROM r WHERE false) FROM l
SELECT 1 IN (SELECT k, w FROM r)
SELECT (1, 2) IN (SELECT k FROM r)
SELECT 1 IN (SELECT s FROM l)
SELECT 1 + ANY (SELECT 1)
SELECT k, (SELECT count(*) FROM r WHERE r.k = l.k) FROM l GROUP BY k
SELECT k, (SELECT count(*) FROM r WHERE r.w = l.id) FROM l GROUP BY k
SELECT (SELECT max(l.id)) FROM l
SELECT k FROM l GROUP BY k HAVING EXISTS (SELECT FROM r WHERE w > 9 + sum(l.id))
SELECT k, (SELECT sum(w + max(l.id)) FROM r) FROM l GROUP BY k
SELECT 1 FROM l WHERE id = (SELECT max(l.id))
SELECT (SELECT max(w) FROM r WHERE r.k = l.k) AS m, count(*) FROM l GROUP BY 1
SELECT sum((SELECT max(w) FROM r WHERE r.k = l.k)) FROM l
SELECT count(*) IN (SELECT w - 6 FROM r) FROM l
SELECT id, CASE id + 1 WHEN (SELECT 2) THEN (SELECT w FROM r WHERE w = id + 9) ELSE 0 END FROM l
SELECT id, id + 1 BETWEEN (SELECT min(k) FROM r WHERE r.k = l.k) AND 3 FROM l
SELECT * FROM l LEFT JOIN r ON r.w = (SELECT max(w) FROM r x WHERE x.k = l.k)
VALUES ((SELECT 1), 2), (3, (SELECT max(id) FROM l))
-- WITH
WITH c AS (SELECT k, count(*) AS n FROM l GROUP BY k) SELECT * FROM c a JOIN c b ON a.n > b.n
WITH c AS NOT MATERIALIZED (SELECT id FROM l), d (x) AS (SELECT * FROM c) SELECT * FROM c, d WHERE id = x + 1
WITH c AS (SELECT random() AS x) SELECT a.x = b.x FROM c a, c b
WITH l AS (SELECT id + 1 AS id FROM l) SELECT * FROM l
SELECT id, (WITH c AS (SELECT l.id AS x) SELECT a.x + b.x FROM c a, c b) FROM l
WITH c AS (SELECT * FROM d), d AS (SELECT 1) SELECT 1
WITH RECURSIVE c AS (SELECT * FROM d), d AS (SELECT 1) SELECT * FROM c
WITH c AS (SELECT 1), c AS (SELECT 2) SELECT 1
WITH RECURSIVE c (n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM c WHERE n < 5) SELECT * FROM c
WITH RECURSIVE c (n) AS (SELECT 1 UNION SELECT 2 UNION SELECT DISTINCT (n + 1) % 4 FROM c) SELECT * FROM c a JOIN c b USING (n)
WITH RECURSIVE c (n, p) AS (SELECT 1, ARRAY[1] UNION ALL SELECT id, p || id FROM c JOIN l ON k = n WHERE id <> ALL (p)) SELECT * FROM c
WITH RECURSIVE c (n, t) AS (SELECT 1, 'a' UNION ALL (WITH d AS (SELECT * FROM c) SELECT n + 1, NULL FROM d WHERE n < 3)) SELECT * FROM c
SELECT id, (WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < l.id) SELECT sum(n) FROM c) FROM l
WITH RECURSIVE c (n) AS (SELECT n FROM c) SELECT 1
WITH RECURSIVE c (n) AS (SELECT n FROM c UNION ALL SELECT 1) SELECT 1
WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT a.n FROM c a, c b) SELECT 1
WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT (SELECT n FROM c)) SELECT 1
WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT id FROM l LEFT JOIN c ON true) SELECT 1
WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL (SELECT 1 EXCEPT SELECT n FROM c)) SELECT 1
WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 0.5 FROM c) SELECT 1
WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n FROM c LIMIT 1) SELECT 1
WITH RECURSIVE c AS (SELECT 1 UNION SELECT * FROM d), d AS (SELECT 1 UNION SELECT * FROM c) SELECT 1
SELECT * FROM (WITH c AS (DELETE FROM l RETURNING *) SELECT * FROM c) q
WITH c AS (DELETE FROM l WHERE false) SELECT * FROM c
-- Set operations
SELECT k FROM l UNION SELECT k FROM r ORDER BY k DESC LIMIT 3
SELECT k FROM l UNION SELECT 1.5 UNION ALL SELECT 1 UNION ALL SELECT '2'
SELECT NULL AS a, 'x' UNION SELECT 1, NULL
SELECT NULL UNION SELECT NULL UNION SELECT 1
SELECT 1 UNION SELECT 'x'
SELECT k FROM l INTERSECT SELECT k FROM r
SELECT k FROM l INTERSECT ALL SELECT k FROM r
SELECT k FROM l EXCEPT SELECT 2 UNION ALL SELECT 1
SELECT k FROM l EXCEPT ALL (SELECT 1 UNION SELECT 5 INTERSECT SELECT 5)
(SELECT id FROM l ORDER BY id LIMIT 1) UNION ALL (SELECT w FROM r ORDER BY w DESC LIMIT 1) ORDER BY 1
SELECT count(*) FROM (SELECT FROM l UNION SELECT FROM r) q
SELECT count(*) FROM (SELECT FROM l EXCEPT ALL SELECT) q
SELECT 'a'::varchar(2) UNION SELECT 'b'::varchar(3)
SELECT 1, 2 UNION SELECT 3
SELECT id FROM l UNION SELECT s FROM l
SELECT id FROM l UNION SELECT 1 ORDER BY id + 1
SELECT id FROM l UNION SELECT 1 ORDER BY l.id
TABLE r
-- Grouping
SELECT k, s, count(*), grouping(k, s) FROM l GROUP BY ROLLUP (k, s)
SELECT k + 1, s, sum(id) FROM l GROUP BY CUBE (k + 1, s) HAVING grouping(s) = 1
SELECT k, s, id FROM l GROUP BY k, GROUPING SETS ((s, id), (), ROLLUP (s))
SELECT k, s FROM l GROUP BY DISTINCT ROLLUP (k, s), ROLLUP (k)
SELECT count(*) FROM l WHERE false GROUP BY GROUPING SETS ((), (), k)
SELECT k, grouping(k), rank() OVER (ORDER BY grouping(k), k) FROM l GROUP BY ROLLUP (1)
SELECT k, grouping(k) FROM l GROUP BY k
SELECT id, (SELECT sum(n) FROM (SELECT count(*) AS n FROM r WHERE r.k = l.k GROUP BY ROLLUP (w)) q) FROM l
SELECT s FROM l GROUP BY ROLLUP (id)
SELECT grouping(s) FROM l GROUP BY k
SELECT 1 FROM l WHERE grouping(k) = 0 GROUP BY k
SELECT nullif(k + 1, 2), CASE k + 1 WHEN 2 THEN 'x' END FROM l GROUP BY nullif(k + 1, 2), CASE k + 1 WHEN 2 THEN 'x' END
SELECT string_agg(s, ',' ORDER BY id DESC), array_agg(DISTINCT k ORDER BY k DESC), sum(id ORDER BY s) FROM l
SELECT string_agg(DISTINCT s, ',' ORDER BY s), array_agg(DISTINCT k), corr(id, k) > 0 FROM l
SELECT array_agg(DISTINCT k ORDER BY id) FROM l
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY id), mode() WITHIN GROUP (ORDER BY k DESC) FILTER (WHERE id > 1) FROM l
SELECT percentile_disc(id / 10.0) WITHIN GROUP (ORDER BY k) FROM l
SELECT percentile_cont(0.5, id) FROM l
SELECT sum() WITHIN GROUP (ORDER BY id) FROM l
SELECT upper(s ORDER BY id) FROM l
SELECT to_json(k) FROM l GROUP BY 1
SELECT DISTINCT to_json(k) FROM l
SELECT id FROM l ORDER BY to_json(k)
-- DISTINCT ON and limits
SELECT DISTINCT ON (k) k, id FROM l ORDER BY k, id DESC
SELECT DISTINCT ON (k % 2) id FROM l ORDER BY k % 2 DESC, s, id LIMIT 2
SELECT DISTINCT ON (k) k FROM l
SELECT DISTINCT ON (k) id FROM l ORDER BY id
SELECT k FROM l LIMIT 1 + id
SELECT k FROM l ORDER BY k FETCH FIRST 1 ROW WITH TIES
SELECT id FROM l ORDER BY id USING > LIMIT 1 + 1 OFFSET length('a')
-- Window functions
SELECT id, row_number() OVER w, rank() OVER (ORDER BY k), ntile(3) OVER w, cume_dist() OVER (ORDER BY k) FROM l WINDOW w AS (ORDER BY id)
SELECT id, lag(s) OVER w, lead(id, 2, 0.5) OVER w, nth_value(s, 2) OVER w, last_value(id) OVER w FROM l WINDOW w AS (ORDER BY id)
SELECT id, sum(id) OVER (w ORDER BY id ROWS 1 PRECEDING), count(*) FILTER (WHERE id > 1) OVER w FROM l WINDOW w AS (PARTITION BY k)
SELECT id, sum(id) OVER (ORDER BY k GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE TIES) FROM l
SELECT id, sum(id) OVER (ORDER BY k DESC RANGE BETWEEN 1 PRECEDING AND CURRENT ROW EXCLUDE CURRENT ROW) FROM l
SELECT id, sum(id) OVER (ORDER BY k RANGE BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING EXCLUDE GROUP) FROM l
SELECT id, count(*) OVER (ORDER BY 2147483643 + id RANGE BETWEEN 1 PRECEDING AND 2 FOLLOWING) FROM l
SELECT id, count(*) OVER (ORDER BY 9223372036854775803 + id RANGE BETWEEN 1 FOLLOWING AND 2 FOLLOWING) FROM l
SELECT id, count(*) OVER (ORDER BY k * 1e308::float8 / 2 RANGE BETWEEN 1e308 PRECEDING AND 1.7e308 FOLLOWING) FROM l WHERE k = 1
SELECT id, count(*) OVER (ORDER BY DATE '2024-01-01' + id RANGE '1 day' PRECEDING) FROM l
SELECT id, count(*) OVER (ORDER BY TIME '22:00' + id * INTERVAL '20 min' RANGE BETWEEN CURRENT ROW AND '1 hour' FOLLOWING) FROM l
SELECT k, sum(count(*)) OVER (ORDER BY k), rank() OVER (ORDER BY max(id) DESC) FROM l GROUP BY k
SELECT DISTINCT rank() OVER (ORDER BY k) FROM l ORDER BY rank() OVER (ORDER BY k)
SELECT id, (SELECT max(n) FROM (SELECT rank() OVER (PARTITION BY l.id ORDER BY w) AS n FROM r WHERE r.k = l.k) q) FROM l
SELECT sum(id) OVER () FROM l GROUP BY k
SELECT rank() FROM l
SELECT upper(s) OVER () FROM l
SELECT row_number(1) OVER () FROM l
SELECT lag(id, 1, s) OVER () FROM l
SELECT 1 FROM l WHERE rank() OVER () = 1
SELECT rank() OVER () FROM l GROUP BY 1
SELECT sum(rank() OVER ()) FROM l
SELECT sum(rank() OVER ()) OVER () FROM l
SELECT rank() OVER (ORDER BY rank() OVER ()) FROM l
SELECT count(DISTINCT k) OVER () FROM l
SELECT rank() OVER w FROM l
SELECT 1 FROM l WINDOW w AS (), w AS ()
SELECT 1 FROM l WINDOW w AS (ORDER BY nope)
SELECT rank() OVER (w ORDER BY id) FROM l WINDOW w AS (ORDER BY k)
SELECT count(*) OVER (ROWS id PRECEDING) FROM l
SELECT count(*) OVER (ROWS -1 PRECEDING) FROM l
SELECT count(*) OVER (ROWS NULL PRECEDING) FROM l
SELECT count(*) OVER (GROUPS 1 PRECEDING) FROM l
SELECT count(*) OVER (RANGE 1 PRECEDING) FROM l
SELECT count(*) OVER (ORDER BY s RANGE 1 PRECEDING) FROM l
SELECT count(*) OVER (ORDER BY id RANGE 1.5 PRECEDING) FROM l
-- Arrays and rows
SELECT ARRAY[1, 2.5], ARRAY[[1, 2], [3, 4]], ARRAY[]::int[], ARRAY['1', '2']::int[], ARRAY[NULL], '{abc}'::varchar(2)[]
SELECT xs[1], xs[2:], xs[:1], xs[1.2], (ARRAY[[1, 2], [3, 4]])[2][1], (ARRAY[[1, 2], [3, 4]])[2][2:2], ('{"a": [5]}'::jsonb)['a'][0] FROM l
SELECT id = ANY (xs), id < ALL (xs), k = ANY ('{1, NULL}'), k <> ALL ('{2}'), k = ANY ('{}'), s LIKE ANY (ARRAY['a%']) FROM l
SELECT ARRAY[]
SELECT ARRAY[1, true]
SELECT id[1] FROM l
SELECT xs[s] FROM l
SELECT 1 = ANY (1)
SELECT ROW(1, 'a', NULL), (1, 2), ROW(), (ROW(1, 'a'::text)).f2, (ROW(1, 2)).*
SELECT r, (r).w, ROW(r.*, 1), to_jsonb(r), row_to_json(r.*) FROM r
SELECT id, r, r IS NULL, r IS NOT NULL, to_jsonb(r) FROM l LEFT JOIN r ON r.k = l.k
SELECT count(q), count(*) FROM l LEFT JOIN (SELECT NULL::int AS z) q ON id = 1
SELECT to_jsonb(l), count(*) FROM l GROUP BY id
SELECT (x).w FROM (SELECT r AS x FROM r) q
SELECT (x).s FROM (SELECT unnest(array_agg(l)) AS x FROM l) q
SELECT (id).x FROM l
SELECT (ROW(1)).x
SELECT (k, id) < (1, 2), (k, id, s) >= (1, 2, 'b'), (k, id) = (1, NULL), (k, id) <> (1, 1), (k, s) IS DISTINCT FROM (NULL, 'c') FROM l
SELECT (k, id) IN ((1, 1), (2, 3)), (k + 0, id) NOT IN ((1, 1), (2, 3)), (k, id) BETWEEN (1, 2) AND (2, 9), (k, NULL) IS NULL FROM l
SELECT (1, 2) = (1, 2, 3)
SELECT a.id, b.id FROM l a, l b WHERE a = b
SELECT id FROM l ORDER BY (k, id) DESC
SELECT (DATE '2024-01-01', DATE '2024-01-05') OVERLAPS (DATE '2024-01-04', INTERVAL '1 day')
SELECT make_interval(days => 2, hours => 1), 'a' COLLATE "C" < 'B', s COLLATE "POSIX" FROM l
SELECT make_interval(days => 2, 1)
SELECT make_interval(nope => 2)
SELECT id COLLATE "C" FROM l
SELECT random() BETWEEN 0 AND 1, nullif(random(), 2) < 1, CASE floor(random()) WHEN 1 THEN 'x' WHEN 0 THEN 'y' END
-- Locking
SELECT id FROM l JOIN r USING (k) FOR UPDATE OF l FOR KEY SHARE OF r NOWAIT
SELECT id FROM l LEFT JOIN r USING (k) FOR UPDATE OF l
SELECT id FROM l LEFT JOIN r USING (k) FOR UPDATE
WITH c AS (SELECT count(*) FROM r) SELECT * FROM l, c FOR SHARE
WITH c AS (SELECT 1) SELECT * FROM c FOR SHARE OF c
SELECT id FROM l FOR UPDATE OF r
SELECT count(*) FROM l FOR UPDATE
SELECT * FROM (SELECT DISTINCT k FROM l) q FOR UPDATE
SELECT 1 UNION SELECT 2 FOR UPDATE
-- Order that aggregates inherit, the edges of types, and other corners
SELECT (SELECT max(w) FROM r WHERE r.k = l.k), sum((SELECT 1)) FROM l GROUP BY ROLLUP (1)
SELECT 'a' AS x, count(*) FROM l GROUP BY ROLLUP (1)
SELECT id, ARRAY(SELECT w FROM r ORDER BY w * l.id DESC) FROM l
SELECT ARRAY(SELECT k FROM l UNION SELECT k FROM r ORDER BY 1 DESC), ARRAY(VALUES (2), (1) ORDER BY 1), ARRAY(SELECT DISTINCT k FROM l ORDER BY k DESC)
SELECT ARRAY(SELECT DISTINCT ON (k) id FROM l ORDER BY k DESC, id), ARRAY(SELECT ARRAY[id, 1] FROM l ORDER BY id)
SELECT id, ARRAY(SELECT unnest(xs)), ARRAY(SELECT x * -1 FROM unnest(xs) x) FROM l
SELECT ARRAY(SELECT generate_series(3, 1, -1)), (SELECT array_agg(x) FROM unnest(ARRAY[3,1,2]) x)
SELECT array_agg(id), string_agg(s, '') FROM (SELECT * FROM l ORDER BY id DESC) q
SELECT id, (SELECT string_agg(x::text, ',') FROM unnest(ARRAY[3, id, 2]) x) FROM l
SELECT * FROM l, LATERAL (SELECT l.*) v
SELECT x, count(*) OVER (ORDER BY x RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM unnest('{1,2,NaN,Infinity,-Infinity,NULL}'::float8[]) x
SELECT x, count(*) OVER (ORDER BY x RANGE BETWEEN 'Infinity' PRECEDING AND 'Infinity' FOLLOWING) FROM unnest('{1,2,NaN,Infinity,-Infinity,NULL}'::float8[]) x
SELECT x, count(*) OVER (ORDER BY x RANGE BETWEEN 9223372036854775807 PRECEDING AND 9223372036854775807 FOLLOWING) FROM unnest('{-9223372036854775808,-5,5,9223372036854775807,NULL}'::int8[]) x
SELECT x, count(*) OVER (ORDER BY x DESC RANGE BETWEEN 3 PRECEDING AND 1 PRECEDING) FROM unnest('{-9223372036854775808,9223372036854775806,9223372036854775807,NULL}'::int8[]) x
SELECT x, count(*) OVER (ORDER BY x RANGE BETWEEN '1 year' PRECEDING AND '1 year' FOLLOWING) FROM unnest('{infinity,-infinity,2020-01-01,294276-06-01,294276-07-01}'::timestamp[]) x
SELECT count(l.*), count(DISTINCT (k, s)), count(DISTINCT l) FROM l
SELECT ROW(1, 'a')::text, ROW(l.*)::text, l::text FROM l
WITH RECURSIVE a (n, s) AS (SELECT 1, 'a'::varchar(3) UNION ALL SELECT n + 1, s FROM a WHERE n < 3) SELECT * FROM a
WITH RECURSIVE a (n, s) AS (SELECT 1, 1.5::numeric(3,1) UNION ALL SELECT n + 1, (s + 1)::numeric(3,1) FROM a WHERE n < 3) SELECT * FROM a
WITH RECURSIVE a (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM a WHERE n < 3) SELECT n % 2, count(*) FROM a GROUP BY ROLLUP (1)
SELECT * FROM unnest(ARRAY(SELECT r FROM r))
SELECT u.w FROM unnest(ARRAY(SELECT r FROM r)) u
SELECT (l).*, (l.*).id FROM l
SELECT concat(l.*) FROM l
