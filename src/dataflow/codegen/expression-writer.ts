import { SqlError } from '../../sql/errors.ts';
import { functionById } from '../../sql/functions/registry.ts';
import type { ColumnId, Comparison, Expression } from '../../sql/plan/expression.ts';
import { definitionOf } from '../../sql/types/catalog.ts';
import { compareExactly, compareValues, hasOneSpelling } from '../../sql/types/compare.ts';
import type { EvalContext } from '../../sql/types/type.ts';
import type { Value } from '../../sql/types/value.ts';
import { compile } from './compile.ts';

type Of<Kind extends Expression['kind']> = Extract<Expression, { kind: Kind }>;
type Truth = boolean | null;

const JS_OPERATORS: Record<Comparison, string> = {
  '=': '===', '<>': '!==', '<': '<', '<=': '<=', '>': '>', '>=': '>=', 'is distinct from': '!==', 'is not distinct from': '===',
};
const SHORTEST_SET = 6;

// Three-valued logic, for a left side that has not yet decided the result.
const both = (left: Truth, right: Truth): Truth => (right === true ? left : right);
const either = (left: Truth, right: Truth): Truth => (right === false ? left : right);
const least = (a: Value, b: Value): Value => (compareExactly(a, b) <= 0 ? a : b);
const greatest = (a: Value, b: Value): Value => (b === null || (a !== null && compareExactly(a, b) >= 0) ? a : b);

function orNull(convert: () => Value): Value {
  try {
    return convert();
  } catch (error) {
    if (error instanceof SqlError) return null;
    throw error;
  }
}

/** Writes expressions as JavaScript. Every constant and function goes in by reference, so no user's text is in the source. */
export class ExpressionWriter {
  readonly #context: EvalContext;
  readonly #references: Record<string, unknown> = {};
  readonly #shared = new Map<unknown, string>();
  readonly #columns = new Map<ColumnId, string>();
  readonly #input: (id: ColumnId) => string;
  #referenceCount = 0;
  #variableCount = 0;

  /** `input` gives the code that reads a column that `define` has not named. */
  constructor(context: EvalContext, input: (id: ColumnId) => string) {
    this.#context = context;
    this.#input = input;
  }

  define(id: ColumnId, code: string): void {
    this.#columns.set(id, code);
  }

  /** A new local variable, which `declarations` declares. */
  variable(): string {
    return `v${this.#variableCount++}`;
  }

  declarations(): string {
    return this.#variableCount === 0 ? '' : `let ${Array.from({ length: this.#variableCount }, (_, i) => `v${i}`).join()};`;
  }

  /** The name of a function or other object in the generated code. */
  reference(value: object): string {
    let name = this.#shared.get(value);
    if (name === undefined) this.#shared.set(value, (name = this.#constant(value)));
    return name;
  }

  compile<T>(source: string): T {
    return compile<T>(source, this.#references);
  }

  write(expression: Expression): string {
    switch (expression.kind) {
      case 'constant':
        return expression.value === null ? 'null' : this.#constant(expression.value);
      case 'column':
        return this.#columns.get(expression.id) ?? this.#input(expression.id);
      case 'call':
        return this.#call(expression);
      case 'relabel':
        return this.#relabel(expression);
      case 'compare':
        return this.#compare(expression);
      case 'in':
        return this.#in(expression);
      case 'and':
      case 'or':
        return this.#connect(expression.kind === 'or', expression.args.map((arg) => this.write(arg)));
      case 'coalesce':
        return `(${expression.args.map((arg) => this.write(arg)).join(' ?? ')})`;
      case 'least':
      case 'greatest':
        return `[${expression.args.map((arg) => this.write(arg)).join()}].reduce(${this.reference(expression.kind === 'least' ? least : greatest)})`;
      case 'not':
        return this.#unlessNull([expression.arg], ([arg]) => `!${arg}`);
      case 'isNull':
        return `(${this.write(expression.arg)} === null)`;
      case 'case':
        return `(${expression.branches.map(({ when, result }) => `${this.write(when)} === true ? ${this.write(result)} : `).join('')}${this.write(expression.otherwise)})`;
      case 'tryCast':
        return this.#tryCast(expression);
    }
  }

  #constant(value: unknown): string {
    const name = `r${this.#referenceCount++}`;
    this.#references[name] = value;
    return name;
  }

  /** Evaluates every argument, as PostgreSQL does, and then `apply` unless one is NULL. */
  #unlessNull(args: readonly Expression[], apply: (names: string[]) => string): string {
    const tests: string[] = [];
    const names = args.map((arg) => {
      if (arg.kind === 'constant' && arg.value !== null) return this.write(arg);
      const name = this.variable();
      tests.push(`((${name} = ${this.write(arg)}) === null)`);
      return name;
    });
    return tests.length === 0 ? `(${apply(names)})` : `(${tests.join(' | ')} ? null : ${apply(names)})`;
  }

  #call({ fn, args }: Of<'call'>): string {
    const { id, evaluate, reads, acceptsNull } = functionById(fn);
    // The id keeps calls of different functions from sharing compiled code, where they would slow each other.
    const callee = `${this.reference(evaluate)} /* ${encodeURIComponent(id)} */`;
    const apply = (names: string[]): string => `${callee}(${(reads ? [this.reference(this.#context), ...names] : names).join()})`;
    return acceptsNull ? apply(args.map((arg) => this.write(arg))) : this.#unlessNull(args, apply);
  }

  #relabel({ arg, type, explicit }: Of<'relabel'>): string {
    const definition = definitionOf(type);
    if (type.modifier === undefined || !definition.applyModifier) return this.write(arg);
    return this.#unlessNull([arg], ([name]) => `${this.reference(definition)}.applyModifier(${name}, ${this.#constant(type.modifier)}, ${explicit})`);
  }

  #compare({ operator, left, right }: Of<'compare'>): string {
    const symbol = JS_OPERATORS[operator];
    const isNative = hasOneSpelling(left.type) && (symbol.length === 3 || definitionOf(left.type).category !== 'string');
    const apply = ([a, b]: string[]): string => (isNative ? `${a} ${symbol} ${b}` : `${this.reference(compareValues)}(${a}, ${b}) ${symbol} 0`);
    return operator.startsWith('is') ? `(${apply([this.write(left), this.write(right)])})` : this.#unlessNull([left, right], apply);
  }

  #in({ arg, list }: Of<'in'>): string {
    const constants = list.flatMap((item) => (item.kind === 'constant' ? [item.value] : []));
    if (constants.length === list.length && list.length >= SHORTEST_SET) {
      const members = new Set(constants);
      const has = hasOneSpelling(arg.type)
        ? (value: Value): boolean => members.has(value)
        : (value: Value): boolean => constants.some((member) => compareValues(member, value) === 0);
      return this.#unlessNull([arg], ([name]) => `${this.reference(has)}(${name}) || ${members.has(null) ? 'null' : 'false'}`);
    }
    const name = this.variable();
    const id = -this.#variableCount;
    const value = this.write(arg);
    this.define(id, name);
    const left: Expression = { kind: 'column', type: arg.type, id };
    const tests = list.map((right) => this.#compare({ kind: 'compare', type: { name: 'bool' }, operator: '=', left, right }));
    return `(${name} = ${value}, ${this.#connect(true, tests)})`;
  }

  /** AND or OR as one flat chain, however many terms it has. `decisive` is the value that ends it. */
  #connect(decisive: boolean, terms: readonly string[]): string {
    const result = this.variable();
    const combine = this.reference(decisive ? either : both);
    const steps = terms.map((term) => `(${result} = ${combine}(${result}, ${term})) !== ${decisive}`);
    return `(${result} = ${!decisive}, ${steps.join(' && ') || 'null'}, ${result})`;
  }

  #tryCast({ arg, id, cast }: Of<'tryCast'>): string {
    const name = this.variable();
    const value = this.write(arg);
    this.define(id, name);
    return `(${name} = ${value}, ${this.reference(orNull)}(() => ${this.write(cast)}))`;
  }
}
