/** Longer queries are seldom answered with any rows, and are hard to read when they fail. */
const MAX_LENGTH = 1200;

/** Draws deterministic, nested and correlated queries. Every relation in them has the integers a and b, and the numeric n. */
export class QueryGenerator {
  readonly #random: () => number;
  #aliases = 0;

  constructor(random: () => number) {
    this.#random = random;
  }

  pick<Item>(...items: Item[]): Item {
    return items[Math.floor(this.#random() * items.length)];
  }

  /** Equal values of n are spelt differently. Queries show that only for a table, since a group may take either. */
  row(): string {
    const integer = () => this.pick('0', '1', '1', '2', '2', '3', 'NULL');
    return `(${integer()}, ${integer()}, ${this.pick('1', '1.0', '1.00', '2', '2.0', 'NULL')})`;
  }

  query(): string {
    const depth = this.pick(1, 2, 2, 3);
    const { from, scope } = this.#from([], this.pick(0, depth));
    const list = [
      this.#integer(scope, 0),
      this.#integer(scope, this.pick(0, depth)),
      this.#condition(scope, this.pick(0, 0, depth)),
    ];
    const sql = `SELECT ${list.map((item, i) => `${item} AS c${i}`).join(', ')} FROM ${from} ${this.#where(scope, depth)}`;
    return sql.length <= MAX_LENGTH && sql.includes('(SELECT') ? sql : this.query();
  }

  #any(...choices: (() => string)[]): string {
    return this.pick(...choices)();
  }

  /** Names that start with `t` are tables' aliases. */
  #alias(prefix: string): string {
    return `${prefix}${this.#aliases++}`;
  }

  #column(scope: string[]): string {
    return scope.length === 0 ? this.pick('1', '2') : `${this.pick(...scope, scope[0])}.${this.pick('a', 'b')}`;
  }

  #spelling(scope: string[]): string {
    const tables = scope.filter((name) => name.startsWith('t'));
    return tables.length === 0 ? '1' : `length(${this.pick(...tables)}.n::text)`;
  }

  #integer(scope: string[], depth: number): string {
    const column = () => this.#column(scope);
    const plain = [
      column,
      column,
      column,
      column,
      () => this.pick('0', '1', '2'),
      () => `(${column()} + 1)`,
      () => `coalesce(${column()}, 0)`,
    ];
    if (depth <= 0) return this.#any(...plain, () => this.#spelling(scope));
    const over = (select: (inner: string[]) => string, tail = '') => this.#select(scope, depth - 1, select, tail);
    return this.#any(
      column,
      () => `(${over((inner) => `${this.pick('min', 'max', 'sum', 'count')}(${inner[0]}.a + ${this.#integer(inner, 0)})::int`)})`,
      () => `(${over(() => `count(*)::int + ${column()}`)})`,
      () => `(${over((inner) => `max(${inner[0]}.b)`, `HAVING count(*) > ${column()}`)})`,
      () =>
        `(${over((inner) => this.#integer(inner, depth - 1), `ORDER BY 1 ${this.pick('', 'DESC')} LIMIT 1 OFFSET ${this.pick(0, 0, 1)}`)})`,
      () => `(SELECT ${this.pick('k.a', 'coalesce(k.b, 7)', `k.b + ${column()}`)} FROM keyed k WHERE k.a = ${column()})`,
      () => `(${over((inner) => `DISTINCT coalesce(${inner[0]}.a, 0) / 1000`)})`,
      () =>
        `CASE WHEN ${this.#condition(scope, depth - 1)} THEN ${this.#integer(scope, depth - 1)} ELSE ${this.#integer(scope, depth - 1)} END`,
      () => {
        const divisor = column();
        return `CASE WHEN ${divisor} <> 0 THEN (${over((inner) => `sum(${inner[0]}.a * 6 / ${divisor})::int`)}) END`;
      },
    );
  }

  #condition(scope: string[], depth: number): string {
    const operator = () => this.pick('=', '=', '=', '<', '>=', '<>');
    const own = () => this.#column(scope.slice(0, 1));
    const plain = [
      () => `${own()} = ${this.#column(scope.slice(1))}`,
      () => `${own()} = ${this.#column(scope.slice(1))}`,
      () => `${own()} ${this.pick(operator(), 'IS NOT DISTINCT FROM')} ${this.#integer(scope, 0)}`,
      () => `${this.#column(scope)} ${this.pick('IS NULL', 'IS NOT NULL', 'IN (1, 2)', '< 2')}`,
      () => `${scope[0]}.n = ${this.pick(...scope)}.n`,
    ];
    if (depth <= 0) return this.#any(...plain);
    const over = (width: number) =>
      this.#select(scope, depth - 1, (inner) => Array.from({ length: width }, () => this.#integer(inner, 0)).join(', '));
    const not = () => this.pick('', 'NOT');
    return this.#any(
      () => this.#any(...plain),
      () => `${not()} EXISTS (${over(1)})`,
      () => `${this.#integer(scope, depth - 1)} ${not()} IN (${over(1)})`,
      () => `(${this.#column(scope)}, ${this.#column(scope)}) ${not()} IN (${over(2)})`,
      () => `${this.#column(scope)} ${operator()} ${this.pick('ANY', 'ALL')} (${over(1)})`,
      () => `${this.#column(scope)} ${operator()} ${this.#integer(scope, depth)}`,
      () => `(${this.#condition(scope, depth - 1)} ${this.pick('AND', 'OR')} ${this.#condition(scope, depth - 1)})`,
    );
  }

  #where(scope: string[], depth: number): string {
    const conditions = this.pick([], [0], [0], [depth], [0, 0], [0, depth]).map((level) => this.#condition(scope, level));
    return conditions.length === 0 ? '' : `WHERE ${conditions.join(' AND ')}`;
  }

  #select(outer: string[], depth: number, list: (scope: string[]) => string, tail = ''): string {
    const { from, scope } = this.#from(outer, depth);
    return `SELECT ${list(scope)} FROM ${from} ${this.#where(scope, depth)} ${tail}`;
  }

  /** The scope has the newest alias first. */
  #from(outer: string[], depth: number): { from: string; scope: string[] } {
    const first = this.#relation(outer, depth);
    let [from, own] = [first.text, [first.alias]];
    for (let joins = this.pick(0, 0, 0, 1, depth > 0 ? 2 : 0); joins > 0; joins--) {
      const type = this.pick('', '', 'LEFT', 'LEFT', 'RIGHT', 'FULL', 'CROSS');
      const isLateral = type !== 'RIGHT' && type !== 'FULL' && this.pick(true, false);
      const next = this.#relation(isLateral ? [...own, ...outer] : outer, depth);
      const key = type === 'FULL' ? `${next.alias}.a = ${this.#column(own)} AND ` : '';
      own = [next.alias, ...own];
      const on =
        type === 'CROSS'
          ? ''
          : `ON ${key}${this.pick('true', ...[0, 0, depth - 1].map((level) => this.#condition([...own, ...outer], level)))}`;
      from += ` ${type} JOIN ${isLateral && !next.alias.startsWith('t') ? 'LATERAL ' : ''}${next.text} ${on}`;
    }
    return { from, scope: [...own, ...outer] };
  }

  #relation(outer: string[], depth: number): { text: string; alias: string } {
    if (depth <= 0 || this.pick(true, false)) {
      const alias = this.#alias('t');
      return { text: `${this.pick('one', 'two', 'two', 'keyed')} ${alias}`, alias };
    }
    const alias = this.#alias('q');
    return { text: `(${this.#derived(outer, depth - 1)}) ${alias} (a, b, n)`, alias };
  }

  #derived(outer: string[], depth: number): string {
    const select = (list: (scope: string[]) => string, tail = '') => this.#select(outer, depth, list, tail);
    const plain = (scope: string[]) => `${this.#integer(scope, 0)}, ${this.#integer(scope, depth)}, ${scope[0]}.n`;
    const value = () => this.#column(outer);
    const name = this.#alias('w');
    return this.#any(
      () => select(plain),
      () => select((scope) => `DISTINCT ${plain(scope)}`),
      () => select(plain, `ORDER BY 1, 2 DESC, 3 ${this.pick('LIMIT 1', 'LIMIT 2', 'OFFSET 1', 'FETCH FIRST 2 ROWS WITH TIES')}`),
      () => select(([t]) => `${t}.a, count(${t}.b)::int, max(${t}.n)`, 'GROUP BY 1'),
      () => select(([t]) => `count(*)::int, min(${t}.b), sum(${t}.n)`),
      () =>
        select(
          ([t]) =>
            `${t}.a, (${this.pick('rank()', 'count(*)', `sum(${t}.a)`)} OVER (${this.pick('', `PARTITION BY ${t}.a`)} ORDER BY ${t}.b))::int, ${t}.n`,
        ),
      () => `(${select(plain)}) ${this.pick('UNION', 'UNION ALL', 'EXCEPT', 'INTERSECT ALL', 'EXCEPT ALL')} (${select(plain)})`,
      () => `VALUES (${value()}, 1, 1.0), (${this.#integer(outer, 0)}, ${value()}, NULL)`,
      () => `SELECT g, ${value()}, 2.0 FROM generate_series(1, ${value()}) g`,
      () => `WITH ${name} (a, b, n) AS (${select(plain)}) SELECT x.a, y.b, x.n FROM ${name} x JOIN ${name} y ON x.b = y.a`,
      () => `WITH RECURSIVE ${name} (a, b, n) AS (SELECT ${value()}, ${value()}, 1.0 UNION
        SELECT e.b, r.b, r.n FROM ${name} r JOIN two e ON e.a = r.a AND e.b <> ${value()}) TABLE ${name}`,
    );
  }
}
