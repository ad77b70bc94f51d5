/** Runs a JSON path. Lax mode unwraps and wraps arrays as needed, and finds nothing where strict mode fails. */
import { SqlError, SqlState } from '../errors.ts';
import { compareJson } from '../types/compare.ts';
import { checkItemCount, Composite, JsonArray, type JsonNode, JsonObject } from '../types/composite.ts';
import {
  addDecimals, decimalRemainder, decimalToFloat, divideDecimals, multiplyDecimals, negateDecimal, ONE, rescale, subtractDecimals,
  wholeDecimal,
} from '../types/decimal.ts';
import { divideIntegers } from '../types/integer.ts';
import { fieldOf, kindOfNode } from '../types/json-nodes.ts';
import { type Accessor, isPredicate, type JsonPath, type PathExpression, type PathPredicate } from '../types/jsonpath-syntax.ts';
import { Decimal } from '../types/value.ts';
import { COMPARISONS } from './call-forms.ts';
import { floatToDecimal } from './casts.ts';
import { compileRegex } from './regex.ts';
import { WorkBudget } from './work-budget.ts';

type Truth = boolean | null;

interface Place {
  /** What `$` stands for. */
  readonly root: JsonNode;
  /** `@` */
  readonly current: JsonNode;
  /** The last index of the array whose subscript this is. */
  readonly last: number;
}

const ARITHMETIC: Readonly<Record<string, (a: Decimal, b: Decimal) => Decimal>> = {
  '+': addDecimals, '-': subtractDecimals, '*': multiplyDecimals, '/': divideDecimals, '%': decimalRemainder,
};

function floor(value: Decimal): Decimal {
  const whole = rescale(value, 0, divideIntegers);
  return compareJson(whole, value) > 0 ? subtractDecimals(whole, ONE) : whole;
}

function numericMethod(name: string, node: JsonNode): Decimal {
  if (name === 'double' && typeof node === 'string' && /^\s*[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?\s*$/i.test(node)
    && Number.isFinite(Number(node))) {
    return floatToDecimal(Number(node), 15);
  }
  if (!(node instanceof Decimal) || (name === 'double' && !Number.isFinite(decimalToFloat(node)))) {
    throw new SqlError(SqlState.NonNumericSqlJsonItem, `jsonpath item method .${name}() can only be applied to a numeric value`);
  }
  if (name === 'floor' || name === 'ceiling') return name === 'floor' ? floor(node) : negateDecimal(floor(negateDecimal(node)));
  return name === 'abs' && node.unscaled < 0 ? negateDecimal(node) : node;
}

/** Lazy, so that a test of existence ends before a later item can fail. */
function* numericResults(name: string, nodes: readonly JsonNode[]): Generator<Decimal> {
  for (const node of nodes) yield numericMethod(name, node);
}

function compare(operator: string, a: JsonNode, b: JsonNode): Truth {
  const holds = COMPARISONS.get(operator);
  if (holds === undefined) return typeof a === 'string' && typeof b === 'string' ? a.startsWith(b) : null;
  if (kindOfNode(a) !== kindOfNode(b)) return a === null || b === null ? operator === '<>' : null;
  return a instanceof Composite ? null : holds(compareJson(a, b));
}

/** The errors that a predicate turns into unknown, and that `silent` hides. */
export function isDataError(error: unknown): boolean {
  return error instanceof SqlError && error.code.startsWith('22') && error.code !== SqlState.InvalidRegularExpression;
}

const followsDescent = (path: PathExpression): boolean =>
  path.kind === 'access' && (path.accessor.kind === 'descendants' || followsDescent(path.target));

class Evaluation {
  private readonly variables: JsonNode;
  private readonly isStrict: boolean;
  private readonly budget = new WorkBudget('evaluating a jsonpath', 20_000_000);

  constructor(variables: JsonNode, isStrict: boolean) {
    this.variables = variables;
    this.isStrict = isStrict;
  }

  *items(path: PathExpression, place: Place): Generator<JsonNode> {
    this.budget.spend(1);
    if (isPredicate(path)) yield this.test(path, place);
    else if (path.kind === 'access') {
      const isLenient = !this.isStrict || followsDescent(path.target);
      for (const node of this.items(path.target, place)) {
        for (const item of this.access(path.accessor, node, place, isLenient)) {
          this.budget.spend(1);
          yield item;
        }
      }
    } else if (path.kind === 'sign') {
      for (const node of this.operands(path.operand, place)) {
        if (node instanceof Decimal) yield path.operator === '-' ? negateDecimal(node) : node;
        else throw new SqlError(SqlState.SqlJsonNumberNotFound,
          `operand of unary jsonpath operator ${path.operator} is not a numeric value`);
      }
    } else if (path.kind === 'arithmetic') {
      const [left, right] = [path.left, path.right].map((operand) => this.operands(operand, place)).map(([node, more]) => {
        if (node instanceof Decimal && more === undefined) return node;
        throw new SqlError(SqlState.SingletonSqlJsonItemRequired,
          `operand of jsonpath operator ${path.operator} is not a single numeric value`);
      });
      yield ARITHMETIC[path.operator](left, right);
    } else if (path.kind === 'variable') {
      const value = fieldOf(this.variables, path.name);
      if (value === undefined) throw new SqlError(SqlState.UndefinedObject, `could not find jsonpath variable "${path.name}"`);
      yield value;
    } else if (path.kind === 'literal') yield path.node;
    else if (path.kind === 'root') yield place.root;
    else yield path.kind === 'current' ? place.current : wholeDecimal(place.last);
  }

  private unwrapped(node: JsonNode): readonly JsonNode[] {
    const items = !this.isStrict && node instanceof JsonArray ? node.items : [node];
    this.budget.spend(items.length);
    return items;
  }

  private operands(path: PathExpression, place: Place): JsonNode[] {
    const nodes: JsonNode[] = [];
    for (const item of this.items(path, place)) for (const node of this.unwrapped(item)) checkItemCount(nodes.push(node));
    return nodes;
  }

  private access(accessor: Accessor, node: JsonNode, place: Place, isLenient: boolean): Iterable<JsonNode> {
    const missing = (code: string, message: string): JsonNode[] => {
      if (isLenient) return [];
      throw new SqlError(code, message);
    };
    const notArray = (what: string): JsonNode[] =>
      missing(SqlState.SqlJsonArrayNotFound, `jsonpath ${what} can only be applied to an array`);
    const elements = node instanceof JsonArray ? node.items : this.isStrict ? undefined : [node];
    switch (accessor.kind) {
      case 'member':
        return this.unwrapped(node).flatMap((item) => {
          const field = fieldOf(item, accessor.key);
          return field === undefined
            ? missing(SqlState.SqlJsonMemberNotFound, `JSON object does not contain key "${accessor.key}"`) : [field];
        });
      case 'members':
        return this.unwrapped(node).flatMap((item) => (item instanceof JsonObject
          ? item.items
          : missing(SqlState.SqlJsonObjectNotFound, 'jsonpath wildcard member accessor can only be applied to an object')));
      case 'elements':
        return elements ?? notArray('wildcard array accessor');
      case 'subscripts':
        return elements ? this.subscripted(accessor, elements, place, missing) : notArray('array accessor');
      case 'descendants':
        return this.descendants(node, 0, accessor.from, accessor.to);
      case 'filter':
        return this.unwrapped(node).filter((current) => this.test(accessor.test, { ...place, current }));
      case 'method':
        if (accessor.name === 'size') return elements ? [wholeDecimal(elements.length)] : notArray('item method .size()');
        return accessor.name === 'type' ? [kindOfNode(node)] : numericResults(accessor.name, this.unwrapped(node));
    }
  }

  private *subscripted(
    { ranges }: Accessor & { kind: 'subscripts' }, elements: readonly JsonNode[], place: Place,
      missing: (code: string, message: string) => unknown,
  ): Generator<JsonNode> {
    const last = elements.length - 1;
    const indexAt = (bound: PathExpression): number => {
      const [node, more] = this.items(bound, { ...place, last });
      const index = node instanceof Decimal && more === undefined ? Math.trunc(decimalToFloat(node)) : NaN;
      if (Math.abs(index) < 2 ** 31) return index;
      throw new SqlError(SqlState.InvalidSqlJsonSubscript, 'jsonpath array subscript is not a single numeric value in integer range');
    };
    for (const [first, second] of ranges) {
      const from = indexAt(first);
      const to = second ? indexAt(second) : from;
      if (from < 0 || from > to || to > last) missing(SqlState.InvalidSqlJsonSubscript, 'jsonpath array subscript is out of bounds');
      yield* elements.slice(Math.max(from, 0), Math.max(to + 1, 0));
    }
  }

  /** From level `last` to `last` means the leaves. */
  private descendants(node: JsonNode, level: number, from: number, to: number, found: JsonNode[] = []): JsonNode[] {
    this.budget.spend(1);
    if (level >= from || (level > 0 && from === Infinity && to === Infinity && !(node instanceof Composite))) found.push(node);
    if (level < to && node instanceof Composite) for (const item of node.items) this.descendants(item, level + 1, from, to, found);
    return found;
  }

  private test(predicate: PathPredicate, place: Place): Truth {
    try {
      return this.decide(predicate, place);
    } catch (error) {
      if (isDataError(error)) return null;
      throw error;
    }
  }

  private decide(predicate: PathPredicate, place: Place): Truth {
    switch (predicate.kind) {
      case 'and':
      case 'or': {
        const decisive = predicate.kind === 'or';
        const left = this.test(predicate.left, place);
        const right = left === decisive ? left : this.test(predicate.right, place);
        return right === !decisive ? left : right;
      }
      case 'not':
      case 'unknown': {
        const truth = this.test(predicate.operand, place);
        return predicate.kind === 'unknown' ? truth === null : truth === null ? null : !truth;
      }
      case 'exists':
        return hasItems(this.items(predicate.operand, place), this.isStrict);
      case 'like_regex': {
        const { pattern, flags } = predicate;
        const lines = flags.includes('s') ? (flags.includes('m') ? 'w' : 's') : flags.includes('m') ? 'n' : 'p';
        const regex = compileRegex(pattern, lines + flags.replace(/[^iq]/g, ''));
        return this.some(this.operands(predicate.operand, place), (node) => {
          if (typeof node !== 'string') return null;
          this.budget.spend(node.length >>> 2);
          return regex.test(node);
        });
      }
      case 'compare': {
        const [left, right] = [this.operands(predicate.left, place), this.operands(predicate.right, place)];
        return this.some(left, (a) => this.some(right, (b) => compare(predicate.operator, a, b)));
      }
    }
  }

  /** In strict mode one unknown outweighs any truth, and in lax mode the reverse. */
  private some(nodes: readonly JsonNode[], test: (node: JsonNode) => Truth): Truth {
    this.budget.spend(nodes.length);
    let result: Truth = false;
    for (const node of nodes) {
      const truth = test(node);
      if (truth === (this.isStrict ? null : true)) return truth;
      if (truth !== false) result = truth;
    }
    return result;
  }
}

/** Strict mode goes on after the first item, to meet any error. */
export function hasItems(items: Iterator<JsonNode>, isStrict: boolean): boolean {
  const found = !items.next().done;
  if (isStrict) while (!items.next().done);
  return found;
}

export function evaluatePath({ isStrict, body }: JsonPath, root: JsonNode, variables: JsonNode): Generator<JsonNode> {
  return new Evaluation(variables, isStrict).items(body, { root, current: root, last: -1 });
}
