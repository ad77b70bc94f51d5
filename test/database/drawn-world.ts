// Draws a schema, and typed queries and changes for it. No query can fail, and none has more than one right answer.
type Type = keyof typeof VALUES;
interface Column { sql: string; type: Type }
interface Relation { sql: string; types: Type[] }
interface Table { name: string; types: Type[]; hasKey: boolean }

const VALUES = {
  int: ['0', '1', '2', '3', '-1'],
  bigint: ['0', '1', '2', '9007199254740993'],
  'numeric(12,2)': ['0', '1', '1.5', '-2.25'],
  text: ["''", "'a'", "'b'", "'B'", "'é'"],
  boolean: ['true', 'false'],
  date: ["'2026-01-01'", "'2026-01-02'", "'1969-12-31'"],
  'int[]': ["'{}'", "'{1}'", "'{1,2}'", "'{2,NULL}'"],
  jsonb: [`'{"k": 1}'`, `'{"k": "a"}'`, "'[1, 2]'", "'true'"],
};
const TYPES = Object.keys(VALUES) as Type[];
const ORDERED: Type[] = ['int', 'bigint', 'numeric(12,2)', 'text', 'date'];

export class DrawnWorld {
  readonly tables: Table[];
  readonly #random: () => number;
  #aliases = 0;

  constructor(random: () => number) {
    this.#random = random;
    this.tables = this.#some(3, 3, (i) => ({
      name: `t${i}`,
      types: ['int', 'int', ...this.#some(1, 3, () => this.#pick(TYPES))],
      hasKey: random() < 0.5,
    }));
  }

  schema(): string[] {
    return this.tables.flatMap(({ name, types, hasKey }) => [
      `CREATE TABLE ${name} (${types.map((type, i) => `c${i} ${type}`).join(', ')}${hasKey ? ', PRIMARY KEY (c0, c1)' : ''})`,
      ...this.#some(0, 1, () => `CREATE INDEX ON ${name} (c${this.#below(types.length)} ${this.#pick(['', 'DESC'])})`),
    ]);
  }

  change(): string {
    const { name, types, hasKey } = this.#pick(this.tables);
    const columns = types.map((type, i) => ({ sql: `c${i}`, type }));
    const row = () => `(${types.map((type, i) => this.#literal(type, !hasKey || i > 1)).join(', ')})`;
    const changed = this.#pick(columns.slice(hasKey ? 2 : 0));
    const where = `WHERE ${this.#pick(['c0', 'c1'])} = ${this.#literal('int', false)}`;
    const insert = `INSERT INTO ${name} VALUES ${this.#some(1, 4, row).join(', ')} ON CONFLICT DO NOTHING`;
    return this.#pick([insert, insert, `UPDATE ${name} SET ${changed.sql} = ${this.#literal(changed.type, true)} ${where}`, `DELETE FROM ${name} ${where}`]);
  }

  query(): string {
    return this.#derived(this.#pick([1, 1, 2])).sql;
  }

  #below(limit: number): number {
    return Math.floor(this.#random() * limit);
  }

  #pick<T>(choices: readonly T[]): T {
    return choices[this.#below(choices.length)];
  }

  #some<T>(least: number, most: number, make: (i: number) => T): T[] {
    return Array.from({ length: least + this.#below(most - least + 1) }, (_, i) => make(i));
  }

  #literal(type: Type, mayBeNull: boolean): string {
    return `(${mayBeNull && this.#random() < 0.15 ? 'NULL' : this.#pick(VALUES[type])})::${type}`;
  }

  #value(scope: Column[], type: Type): string {
    const column = () => this.#pick(scope.filter((each) => each.type === type))?.sql ?? this.#literal(type, true);
    if (this.#random() < 0.8) return column();
    return this.#pick([`coalesce(${column()}, ${this.#literal(type, false)})`, `CASE WHEN ${this.#condition(scope)} THEN ${column()} END`]);
  }

  #condition(scope: Column[]): string {
    const { sql, type } = this.#pick(scope);
    const other = this.#random() < 0.5 ? this.#literal(type, false) : this.#pick(scope.filter((each) => each.type === type)).sql;
    return this.#random() < 0.15 ? `${sql} IS NOT NULL` : `${sql} ${this.#pick(['=', '<>', '<=', '>=', 'IS DISTINCT FROM'])} ${other}`;
  }

  #item(depth: number): { sql: string; scope: Column[] } {
    const table = this.#pick(this.tables);
    const relation = depth > 0 && this.#random() < 0.6 ? this.#derived(depth - 1) : undefined;
    const alias = `a${this.#aliases++}`;
    const scope = (relation ?? table).types.map((type, i) => ({ sql: `${alias}.c${i}`, type }));
    return { sql: `${relation ? `(${relation.sql})` : table.name} ${alias}`, scope };
  }

  /** From FROM to the end of WHERE. Every relation's first column is an integer. */
  #source(depth: number): { sql: string; scope: Column[] } {
    let { sql, scope } = this.#item(depth);
    if (this.#random() < 0.5) {
      const right = this.#item(depth);
      const type = this.#pick(['', 'LEFT', 'RIGHT', 'FULL']);
      const operator = type === 'FULL' ? '=' : this.#pick(['=', '=', '=', '<']);
      const on = `${scope[0].sql} ${operator} ${right.scope[0].sql}`;
      scope = [...scope, ...right.scope];
      sql += ` ${type} JOIN ${right.sql} ON ${[on, ...this.#some(0, 1, () => this.#condition(scope))].join(' AND ')}`;
    }
    const inner = this.#item(0);
    const subquery = `FROM ${inner.sql} WHERE ${this.#condition([...inner.scope, this.#pick(scope)])}`;
    const where = this.#pick([
      'true', 'true', this.#condition(scope), `${this.#condition(scope)} OR ${this.#condition(scope)}`,
      `${this.#pick(['', 'NOT'])} EXISTS (SELECT ${subquery})`,
      `${scope[0].sql} ${this.#pick(['IN', 'NOT IN'])} (SELECT ${inner.scope[1].sql} ${subquery})`,
      `${scope[0].sql} <= (SELECT count(*) ${subquery})`,
    ]);
    return { sql: `FROM ${sql} WHERE ${where}`, scope };
  }

  #aggregate(scope: Column[], over = ''): Column {
    const number = this.#value(scope, this.#pick<Type>(['int', 'numeric(12,2)']));
    const ordered = this.#pick(ORDERED);
    const text = this.#value(scope, 'text');
    return this.#pick<Column>([
      { sql: `count(*) FILTER (WHERE ${this.#condition(scope)}) ${over}`, type: 'bigint' },
      { sql: `(${this.#pick(['sum', 'avg'])}(${number}) ${over})::numeric(12,2)`, type: 'numeric(12,2)' },
      { sql: `${this.#pick(['min', 'max'])}(${this.#value(scope, ordered)}) ${over}`, type: ordered },
      ...(over ? [] : [
        { sql: `count(DISTINCT ${this.#pick(scope).sql})`, type: 'bigint' } as const,
        { sql: `string_agg(${text}, ',' ORDER BY ${text})`, type: 'text' } as const,
      ]),
    ]);
  }

  #derived(depth: number): Relation {
    const { sql: source, scope } = this.#source(depth);
    const types: Type[] = ['int', ...this.#some(1, 2, () => this.#pick(scope).type)];
    const plain = types.map((type) => ({ sql: this.#value(scope, type), type }));
    const select = (columns: Column[], rest: string, head = ''): Relation => ({
      sql: `SELECT ${head} ${columns.map(({ sql }, i) => `${sql} AS c${i}`).join(', ')} ${rest}`,
      types: columns.map(({ type }) => type),
    });
    const order = types.map((_, i) => `${i + 1} ${this.#pick(['', 'DESC'])}`).join(', ');
    const key = this.#pick(scope);
    const measures = () => this.#some(1, 2, () => this.#aggregate(scope));
    return this.#pick<() => Relation>([
      () => select(plain, source, this.#pick(['', 'DISTINCT'])),
      () => select(plain, `${source} ORDER BY ${order} LIMIT ${1 + this.#below(4)} OFFSET ${this.#below(2)}`),
      () => select(plain, `${source} ORDER BY ${order}`, 'DISTINCT ON (1)'),
      () => select([{ sql: 'count(*)::int', type: 'int' }, ...measures()], source),
      () => select([scope[0], key, ...measures()], `${source} GROUP BY ${this.#pick(['', 'ROLLUP', 'CUBE'])} (${scope[0].sql}, ${key.sql})`),
      () => {
        const window = `${this.#pick(['', `PARTITION BY ${key.sql}`])} ORDER BY ${scope[0].sql}`;
        const frame = this.#pick(['', 'RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING', 'GROUPS 1 PRECEDING EXCLUDE GROUP']);
        return select([...plain, { sql: `${this.#pick(['rank', 'dense_rank'])}() OVER (${window})`, type: 'bigint' }, this.#aggregate(scope, `OVER (${window} ${frame})`)], source);
      },
      () => {
        const other = this.#source(0);
        const right = select(types.map((type) => ({ sql: this.#value(other.scope, type), type })), other.sql);
        return { sql: `${select(plain, source).sql} ${this.#pick(['UNION', 'EXCEPT', 'INTERSECT'])} ${this.#pick(['', 'ALL'])} ${right.sql}`, types };
      },
      () => select([{ sql: `unnest(${this.#value(scope, 'int[]')})`, type: 'int' }, key], source),
      () => ({
        sql: `WITH RECURSIVE r AS (${select([scope[0], { sql: this.#value(scope, 'int'), type: 'int' }], source).sql}
          UNION SELECT r.c0, e.c1 FROM r JOIN ${this.#pick(this.tables).name} e ON e.c0 = r.c1) SELECT * FROM r`,
        types: ['int', 'int'],
      }),
    ])();
  }
}
