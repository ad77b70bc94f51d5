import { seededRandom } from '../../support/database.ts';

export const COLUMNS = 'id INT, k INT, o INT, v INT, w TEXT, d NUMERIC, f FLOAT8, ts TIMESTAMP';

/** Draws rows, and queries over them whose results do not depend on how ties are broken. */
export class Dice {
  readonly #random: () => number;
  #lastId = 0;

  constructor(seed: number) {
    this.#random = seededRandom(seed);
  }

  below(limit: number) {
    return Math.floor(this.#random() * limit);
  }

  pick<T>(...choices: T[]) {
    return choices[this.below(choices.length)];
  }

  rows(count: number) {
    const row = () => [
      ++this.#lastId,
      this.pick('NULL', '0', '1', '1', '1'),
      this.pick<string | number>('NULL', this.below(4), this.below(12), this.below(12), this.below(30)),
      this.pick<string | number>('NULL', this.below(9), this.below(9), -this.below(9)),
      this.pick('NULL', "'a'", "'b'", "'é'"),
      this.pick('NULL', '1.50', '2.25', '0.75', '4.00'),
      this.pick('NULL', "'NaN'", "'Infinity'", "'-Infinity'", '0.5', '1', '2', '2.5'),
      `TIMESTAMP '2026-01-${28 + this.below(4)} ${this.below(24)}:00' + ${this.below(2)} * INTERVAL '28 days'`,
    ];
    return Array.from({ length: count }, () => `(${row().join()})`).join();
  }

  change() {
    const id = 1 + this.below(this.#lastId);
    return this.pick(
      () => `INSERT INTO t VALUES ${this.rows(1 + this.below(6))}`,
      () => `INSERT INTO t VALUES ${this.rows(1)}`,
      () => `DELETE FROM t WHERE id = ${id} OR o = ${this.below(30)}`,
      () => `UPDATE t SET v = ${this.below(9)} WHERE id BETWEEN ${id} AND ${id + 1}`,
      () => `UPDATE t SET o = ${this.below(12)}, k = ${this.below(2)} WHERE id = ${id}`,
    )();
  }

  /** One or two window functions over one order. */
  windowQuery() {
    const key = this.pick('o', 'o', 'o', 'd', 'f', 'ts');
    const isTotal = this.below(2) === 0;
    const order = `${key} ${this.#direction()}${isTotal ? ', id' : ''}`;
    const calls = Array.from({ length: 1 + this.below(2) }, (_, i) => `${this.#windowCall(key, isTotal)} AS c${i}`);
    return `SELECT id, ${calls.join(', ')} FROM t WINDOW x AS (${this.pick('', 'PARTITION BY k')} ORDER BY ${order})`;
  }

  rankingQuery() {
    const order = `o ${this.#direction()}`;
    const [limit, offset] = [1 + this.below(4), this.below(3)];
    return this.pick(
      `SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY k ORDER BY ${order}, id) AS n FROM t) AS r WHERE n <= ${limit}`,
      `SELECT o, n FROM (SELECT o, row_number() OVER (PARTITION BY k ORDER BY ${order}) AS n FROM t) AS r WHERE n <= ${limit}`,
      `SELECT id, n FROM (SELECT id, rank() OVER (PARTITION BY d ORDER BY ${order}) AS n FROM t) AS r WHERE n <= ${limit}`,
      `SELECT DISTINCT ON (w, k) w, k, o FROM t ORDER BY w, k, ${order}`,
      `SELECT id FROM t ORDER BY ${order} FETCH FIRST ${limit} ROWS WITH TIES`,
      `SELECT o FROM t ORDER BY ${order} OFFSET ${offset} FETCH FIRST ${limit} ROWS WITH TIES`,
      `SELECT k, o, row_number() OVER (PARTITION BY k ORDER BY o) FROM t`,
    );
  }

  aggregateQuery() {
    const calls = Array.from({ length: 3 }, (_, i) => `${this.pick(
      `string_agg(w, '-' ORDER BY o ${this.#direction()}, id)`,
      `array_agg(v ORDER BY w ${this.#direction()}, v)`,
      'array_agg(DISTINCT f)',
      `array_agg(DISTINCT d ORDER BY d ${this.#direction()})`,
      `string_agg(DISTINCT w, ',')`,
      `percentile_disc(0.5) WITHIN GROUP (ORDER BY v ${this.#direction()})`,
      'percentile_cont(0.25) WITHIN GROUP (ORDER BY v)',
      'mode() WITHIN GROUP (ORDER BY w)',
      'regr_count(v, o)',
      'regr_count(DISTINCT v, k)',
      'count(DISTINCT d)',
      'sum(DISTINCT v)',
      'count(DISTINCT ARRAY[k, v])',
    )}${this.#filter()} AS c${i}`);
    const key = this.pick('k', 'ARRAY[k]', 'to_jsonb(w)', undefined);
    return key ? `SELECT ${key} AS key, ${calls.join(', ')} FROM t GROUP BY 1` : `SELECT ${calls.join(', ')} FROM t`;
  }

  #direction() {
    return this.pick('', '', 'DESC', 'NULLS FIRST', 'DESC NULLS LAST');
  }

  #filter() {
    return this.pick('', '', ' FILTER (WHERE v > 2)');
  }

  #windowCall(key: string, isTotal: boolean) {
    const unframed = ['rank()', 'dense_rank()', 'percent_rank()', 'cume_dist()'];
    if (isTotal) unframed.push('row_number()', 'ntile(3)', 'lag(v)', 'lag(v, 3, -1)', 'lead(v, 2, o)', 'lead(v, -1)', 'lag(id, v)');
    if (this.below(4) === 0) return `${this.pick(...unframed)} OVER x`;
    const framed = ['sum(v)', 'count(*)', 'min(v)', 'max(w)', 'avg(d)', 'regr_count(v, o)'].map((call) => call + this.#filter());
    if (isTotal) framed.push(`array_agg(v)${this.#filter()}`, 'first_value(v)', 'last_value(v)', 'nth_value(id, 3)', 'nth_value(id, abs(v) + 1)');
    return `${this.pick(...framed)} OVER (x ${this.#frame(key, isTotal)})`;
  }

  #frame(key: string, isTotal: boolean) {
    const unit = isTotal ? this.pick('ROWS', 'ROWS', 'GROUPS') : this.pick('RANGE', 'RANGE', 'GROUPS');
    const offset = () => {
      if (unit === 'RANGE' && key === 'ts') return `INTERVAL '${this.pick('0', '5 hours', '2 days')}'`;
      return unit === 'RANGE' && key === 'f' ? this.pick('0.5', '2', "'Infinity'") : this.pick(0, 1, 2, 5);
    };
    const bounds = () => ['UNBOUNDED PRECEDING', `${offset()} PRECEDING`, 'CURRENT ROW', `${offset()} FOLLOWING`, 'UNBOUNDED FOLLOWING'];
    const start = this.pick(0, 0, 1, 1, 2, 3);
    const end = this.pick(...[1, 2, 2, 3, 3, 4].filter((bound) => bound >= start));
    const exclude = this.pick('', '', '', 'EXCLUDE CURRENT ROW', 'EXCLUDE GROUP', 'EXCLUDE TIES');
    return `${unit} BETWEEN ${bounds()[start]} AND ${bounds()[end]} ${exclude}`;
  }
}
