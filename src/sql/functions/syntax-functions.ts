/** Functions for syntax that has no name in SQL. */
import { notSupported, SqlError, SqlState } from '../errors.ts';
import { EMPTY_ARRAY, checkDimensionCount, stackArrays } from '../types/array-shape.ts';
import { arrayNameOf, elementNameOf, typeToSql } from '../types/catalog.ts';
import { JsonArray, Jsonb, JsonObject, type RecordField, SqlArray, SqlRecord } from '../types/composite.ts';
import type { TypeName } from '../types/type.ts';
import type { Value } from '../types/value.ts';
import { elementAt, sliceOf } from './array-subscripts.ts';
import { coerces } from './common-type.ts';
import { type Evaluate, scalar, TOTAL, type Traits } from './define.ts';
import { madeId } from './directory.ts';
import type { ScalarFunction } from './function.ts';
import { nodeAt, toJsonb } from './jsonb-paths.ts';
import { type Bounds, checkSubscripts, withElement, withNode, withSlice } from './subscript-assignment.ts';

const ACCEPTS_NULL: Traits = { acceptsNull: true };
const copies = (type: TypeName, count: number): TypeName[] => Array.from({ length: count }, () => type);
const settled = (type: TypeName): TypeName => (type === 'unknown' ? 'text' : type);

function made(
  name: string, args: readonly unknown[], parameters: readonly TypeName[], returns: TypeName, evaluate: Evaluate, traits?: Traits,
): ScalarFunction {
  return { ...scalar(name, parameters, returns, evaluate, traits), id: madeId(name, ...args) };
}

/** `ARRAY[…]`. Of arrays, it makes one more dimension. */
export function arrayConstructor(element: TypeName, count: number): ScalarFunction {
  const evaluate = elementNameOf(element)
    ? (...arrays: (SqlArray | null)[]): SqlArray => stackArrays(arrays.map((array) => array ?? EMPTY_ARRAY))
    : (...items: Value[]): SqlArray => new SqlArray(items);
  return made('array', [element, count], copies(settled(element), count), arrayNameOf(element), evaluate, ACCEPTS_NULL);
}

function elementOfSubscripted(container: TypeName, dimensions: number): TypeName {
  const element = elementNameOf(container);
  checkDimensionCount(dimensions);
  if (element) return element;
  const message = `cannot subscript type ${typeToSql({ name: container })} because it does not support subscripting`;
  throw new SqlError(SqlState.DatatypeMismatch, container === 'jsonb' ? 'jsonb subscript does not support slices' : message);
}

/** A jsonb subscript is a key or a position. */
function jsonbSubscriptType(type: TypeName): TypeName {
  const parameter = (['text', 'int4'] as const).find((candidate) => coerces(type, candidate));
  if (parameter) return parameter;
  throw new SqlError(SqlState.DatatypeMismatch, `subscript type ${typeToSql({ name: type })} is not supported`, {
    hint: 'jsonb subscript must be coercible to either integer or text.',
  });
}

export function subscriptFunction(container: TypeName, subscripts: readonly TypeName[]): ScalarFunction {
  if (container === 'jsonb') {
    return made('subscript', [container, subscripts], [container, ...subscripts.map(jsonbSubscriptType)], container,
      ({ root }: Jsonb, ...path: (string | number)[]) => toJsonb(nodeAt(root, path.map(String))), TOTAL);
  }
  const element = elementOfSubscripted(container, subscripts.length);
  return made('subscript', [container, subscripts], [container, ...copies('int4', subscripts.length)], element, elementAt, TOTAL);
}

/** Takes the array, and then a lower and an upper bound for each dimension. */
export function sliceFunction(array: TypeName, dimensions: number): ScalarFunction {
  elementOfSubscripted(array, dimensions);
  return made('slice', [array, dimensions], [array, ...copies('int4', 2 * dimensions)], array, sliceOf, TOTAL);
}

/** Takes the container, the new value and the subscripts. A container that is NULL counts as empty. */
export function assignFunction(container: TypeName, subscripts: readonly TypeName[]): ScalarFunction {
  const { parameters, returns } = subscriptFunction(container, subscripts);
  const evaluate = container === 'jsonb'
    ? (old: Jsonb | null, value: Jsonb | null, ...path: (string | number | null)[]): Jsonb => {
      const empty = typeof path[0] === 'number' ? new JsonArray([]) : new JsonObject([], []);
      return new Jsonb(withNode(old ? old.root : empty, checkSubscripts(path).map(String), value?.root ?? null));
    }
    : (old: SqlArray | null, value: Value, ...indexes: (number | null)[]): SqlArray => withElement(old ?? EMPTY_ARRAY, checkSubscripts(indexes), value);
  return made('assign', [container, subscripts], (parameters as TypeName[]).toSpliced(1, 0, returns), container, evaluate, ACCEPTS_NULL);
}

/** Takes the array, the new values and the bounds. `isWritten` tells which of those were not left out. */
export function assignSliceFunction(array: TypeName, isWritten: readonly (readonly [boolean, boolean])[]): ScalarFunction {
  const { parameters } = sliceFunction(array, isWritten.length);
  const evaluate = (old: SqlArray | null, values: SqlArray | null, ...given: (number | null)[]): SqlArray => {
    const all = checkSubscripts(given);
    const bounds = isWritten.map(([lower, upper], i): Bounds => [lower ? all[2 * i] : undefined, upper ? all[2 * i + 1] : undefined]);
    return values ? withSlice(old ?? EMPTY_ARRAY, bounds, values.items) : (old ?? EMPTY_ARRAY);
  };
  return made('assign_slice', [array, isWritten], [array, ...(parameters as TypeName[])], array, evaluate, ACCEPTS_NULL);
}

export function rowConstructor(given: readonly RecordField[]): ScalarFunction {
  const fields = given.map(({ name, type }) => ({ name, type: settled(type) }));
  return made('row', [fields], fields.map(({ type }) => type), 'record', (...items: Value[]) =>
    new SqlRecord(items, fields), ACCEPTS_NULL);
}

/** `index` counts from 0. */
export function fieldFunction(index: number, type: TypeName): ScalarFunction {
  return made('field', [index, type], ['record'], type, ({ items, fields }: SqlRecord) => {
    if (fields[index]?.type === type || items[index] === null) return items[index];
    throw notSupported('selecting a field from records of different types');
  });
}

/** Takes the count of a scalar subquery's rows, and a value from one of them. */
export function singleRowFunction(type: TypeName): ScalarFunction {
  return made('single_row', [type], ['int8', type], type, (count: number | null, value: Value) => {
    if (count === null || count <= 1) return value;
    throw new SqlError(SqlState.CardinalityViolation, 'more than one row returned by a subquery used as an expression');
  }, ACCEPTS_NULL);
}
