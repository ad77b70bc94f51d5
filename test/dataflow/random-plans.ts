import type { Expression } from '../../src/sql/plan/expression.ts';
import { comparison, constant, reference } from '../../src/sql/plan/expressions.ts';
import { isPairing, select } from '../../src/sql/plan/nodes.ts';
import type { Join, Plan, PlanColumn } from '../../src/sql/plan/plan.ts';

export type Cell = number | boolean | null;
export type Rows = Cell[][];

/** One evaluation of a plan, by nested loops. */
export class World {
  failures = 0;
  feedback: Rows = [];
  readonly shared = new Map<number, Rows>();
  readonly relations: readonly Rows[];

  constructor(relations: readonly Rows[]) {
    this.relations = relations;
  }
}

/** A plan of two integer columns, and what it means. */
export interface Modelled {
  readonly plan: Plan;
  readonly model: (world: World) => Rows;
}

const INT = { name: 'int4' } as const;
export const JOIN_TYPES = ['inner', 'inner', 'left', 'right', 'full', 'semi', 'anti', 'mark'] as const;
const call = (operator: string, ...args: Expression[]): Expression => ({ kind: 'call', type: INT, fn: `${operator}(int4,int4)`, args });
const distinct = (rows: Rows) => [...new Map(rows.map((row) => [String(row), row])).values()];

/** 4 / n, or undefined where that fails. */
const quotient = (n: Cell) => (n === null ? null : n === 0 ? undefined : Math.trunc(4 / Number(n)));

export class RandomPlans {
  readonly #random: () => number;
  readonly #relations: readonly number[];
  readonly #shared: { id: number; input: Modelled }[] = [];
  #lastId: number;

  constructor(random: () => number, relations: readonly number[], lastId = 0) {
    this.#lastId = lastId;
    this.#random = random;
    this.#relations = relations;
  }

  any(depth: number): Modelled {
    if (depth === 0) return this.#scan();
    const below = () => this.any(depth - this.#pick(1, 1, depth));
    const join = () => this.join(below(), below(), this.#pick(...JOIN_TYPES));
    return this.#pick(join, join, join, () => this.union([below(), below()]), () => this.#share(below), () => this.#count(below()),
      () => this.#recursion(below(), below))();
  }

  /** Only what keeps append-only inputs so. */
  appendOnly(depth: number): Modelled {
    if (depth === 0) return this.#scan();
    const below = () => this.appendOnly(depth - 1);
    return this.#pick(() => this.join(below(), below(), 'inner'), () => this.union([below(), below()]), () => this.#share(below))();
  }

  union(inputs: Modelled[]): Modelled {
    const plan: Plan = { kind: 'union', inputs: inputs.map((input) => input.plan), columns: this.#columns() };
    return { plan, model: (world) => inputs.flatMap((input) => input.model(world)) };
  }

  join(left: Modelled, right: Modelled, type: Join['type']): Modelled {
    const [l, r] = [left, right].map(({ plan }) => plan.columns.map(reference));
    const keys = this.#pick([[1, 0]], [[1, 0]], [[0, 0]], [[0, 1], [1, 0]], []);
    const [nullsMatch, divides, test] = [this.#random() < 0.3, this.#random() < 0.15, this.#pick('none', 'none', 'less', 'failing')];
    const four = constant(4, INT);
    const condition = test === 'less' ? comparison('<=', l[0], r[1]) : comparison('>', call('/', four, call('-', l[0], r[1])), constant(0, INT));
    const mark: PlanColumn = { id: ++this.#lastId, name: 'mark', type: { name: 'bool' } };
    const columns = [...left.plan.columns, ...(isPairing(type) ? right.plan.columns : type === 'mark' ? [mark] : [])];
    const join: Plan = {
      kind: 'join', type, left: left.plan, right: right.plan, columns, condition: test === 'none' ? undefined : condition,
      keys: keys.map(([a, b]) => ({ left: divides ? call('/', four, l[a]) : l[a], right: r[b], nullsMatch })),
    };
    const model = (world: World): Rows => {
      const keyOf = (value: Cell) => (divides ? quotient(value) : value);
      const all = left.model(world);
      const [lefts, rights] = [all.filter((row) => keys.every(([a]) => keyOf(row[a]) !== undefined)), right.model(world)];
      world.failures += all.length - lefts.length;
      const isMatch = (x: Cell[], y: Cell[]) => {
        if (!keys.every(([a, b]) => keyOf(x[a]) === y[b] && (nullsMatch || y[b] !== null))) return false;
        if (test === 'none' || x[0] === null || y[1] === null) return test === 'none';
        if (test === 'less') return x[0] <= y[1];
        const result = quotient(Number(x[0]) - Number(y[1]));
        if (result === undefined) world.failures++;
        return Number(result) > 0;
      };
      const found = new Set<number>();
      const rows = lefts.flatMap((x): Rows => {
        const partners = rights.filter((y, i) => isMatch(x, y) && found.add(i));
        if (type === 'mark') return [[x[0], Number(partners.length > 0)]];
        if (!isPairing(type)) return partners.length > 0 === (type === 'semi') ? [x] : [];
        return partners.length === 0 && (type === 'left' || type === 'full') ? [[x[0], null]] : partners.map((y) => [x[0], y[1]]);
      });
      return type === 'right' || type === 'full' ? [...rows, ...rights.filter((_, i) => !found.has(i)).map((y) => [null, y[1]])] : rows;
    };
    if (type !== 'mark') return { plan: select(join, [columns[0], columns.at(-1)!]), model };
    const asNumber: Expression = { kind: 'case', type: INT, branches: [{ when: reference(mark), result: constant(1, INT) }], otherwise: constant(0, INT) };
    return { plan: { kind: 'project', input: join, expressions: [l[0], asNumber], columns: this.#columns() }, model };
  }

  #scan(): Modelled {
    const relation = this.#pick(...this.#relations);
    return { plan: { kind: 'scan', relation, name: `r${relation}`, part: 'rows', columns: this.#columns() }, model: (world) => world.relations[relation] };
  }

  #share(make: () => Modelled): Modelled {
    if (this.#shared.length === 0 || this.#random() < 0.3) this.#shared.push({ id: ++this.#lastId, input: make() });
    const { id, input } = this.#pick(...this.#shared);
    return {
      plan: { kind: 'shared', id, input: input.plan, columns: this.#columns() },
      model: (world) => {
        if (!world.shared.has(id)) world.shared.set(id, input.model(world));
        return world.shared.get(id)!;
      },
    };
  }

  #count({ plan: input, model }: Modelled): Modelled {
    const calls = [{ fn: 'count()', args: [], distinct: false }];
    return {
      plan: { kind: 'aggregate', input, keys: [reference(input.columns[0])], calls, columns: this.#columns() },
      model: (world) => {
        const rows = model(world);
        return distinct(rows.map(([key]) => [key, rows.filter(([other]) => other === key).length]));
      },
    };
  }

  /** Under UNION ALL only rows whose second value is above the first's go on, and then begin with it, so that it ends. */
  #recursion(base: Modelled, other: () => Modelled): Modelled {
    const [id, isDistinct] = [++this.#lastId, this.#random() < 0.7];
    let step: Modelled = { plan: { kind: 'feedback', id, columns: this.#columns() }, model: (world) => world.feedback };
    const sides = Array.from({ length: this.#pick(1, 1, 2) }, other);
    let sideRows: Rows[] = [];
    for (const [i, { plan }] of sides.entries()) {
      const side = { plan, model: () => sideRows[i] };
      const isSwapped = isDistinct && this.#random() < 0.3;
      step = isSwapped ? this.join(side, step, 'inner') : this.join(step, side, this.#pick('inner', 'inner', 'left', 'semi', 'anti'));
    }
    if (!isDistinct) step = this.#climb(step);
    const model = (world: World): Rows => {
      sideRows = sides.map((side) => side.model(world));
      let [all, fresh]: Rows[] = [[], base.model(world)];
      const { failures } = world;
      for (; fresh.length > 0; fresh = step.model(world)) {
        const grown = isDistinct ? distinct([...all, ...fresh]) : [...all, ...fresh];
        [world.feedback, all] = [grown.slice(all.length), grown];
      }
      // The failures are those of one step over all the rows.
      [world.feedback, world.failures] = [all, failures];
      step.model(world);
      return all;
    };
    return { plan: { kind: 'recursive', id, base: base.plan, step: step.plan, distinct: isDistinct, columns: this.#columns() }, model };
  }

  #climb({ plan, model }: Modelled): Modelled {
    const [a, b] = plan.columns.map(reference);
    const input: Plan = { kind: 'filter', input: plan, predicate: comparison('<', a, b), columns: plan.columns };
    return {
      plan: { kind: 'project', input, expressions: [b, a], columns: this.#columns() },
      model: (world) => model(world).filter(([x, y]) => x !== null && y !== null && x < y).map(([x, y]) => [y, x]),
    };
  }

  #columns(): PlanColumn[] {
    return ['a', 'b'].map((name) => ({ id: ++this.#lastId, name, type: INT }));
  }

  #pick<T>(...choices: T[]): T {
    return choices[Math.floor(this.#random() * choices.length)];
  }
}
