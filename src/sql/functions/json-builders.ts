/** Making json and jsonb of SQL values. The spaces in json are where PostgreSQL puts them, which differs by function. */
import { SqlError, SqlState } from '../errors.ts';
import { subscriptError } from '../types/array-shape.ts';
import { elementNameOf } from '../types/catalog.ts';
import { JsonArray, Jsonb, type SqlArray } from '../types/composite.ts';
import { invalidParameter } from '../types/forms.ts';
import { jsonObjectOf } from '../types/json-nodes.ts';
import { checkJson } from '../types/json-scanner.ts';
import { joinTexts } from '../types/text-limits.ts';
import type { EvalContext, TypeName } from '../types/type.ts';
import type { Row, Value } from '../types/value.ts';
import { CLOCKLESS_UTC } from './casts.ts';
import { collection } from './collections.ts';
import { scalar, template } from './define.ts';
import type { AggregateFunction, ScalarFunction } from './function.ts';
import type { Overload, Template } from './polymorphism.ts';
import { printing } from './printing.ts';
import { toJsonKey, toJsonNode, toJsonText } from './to-json.ts';

type JsonType = 'json' | 'jsonb';
/** The types of a list of values, which repeat if the list is longer. */
type Types = readonly TypeName[];

/** Stored json is never nested past the limit, so the functions that read it cannot fail on that. */
function checked(text: string, types: Types): string {
  return types.some((type) => /^(json|record)/.test(type)) ? checkJson(text) : text;
}

function buildArray(type: JsonType, values: Row, types: Types, context: EvalContext, lineBreak: string = ''): Value {
  if (type === 'jsonb') {
    return new Jsonb(new JsonArray(values.map((value, index) => toJsonNode(value, types[index % types.length], context))));
  }
  const print = (value: Value, index: number): string =>
    (index > 0 && value !== null ? lineBreak : '') + toJsonText(value, types[index % types.length], context);
  return checked(`[${joinTexts(values, ', ', print)}]`, types);
}

/** `values` alternate between keys and what they name. */
function buildObject(type: JsonType, values: Row, types: Types, context: EvalContext, margin: string = ''): Value {
  if (values.length % 2 === 1) throw invalidParameter('argument list must have even number of elements');
  const keys = values.filter((_, index) => index % 2 === 0).map((key, index) => {
    if (key !== null) return toJsonKey(key, types[(2 * index) % types.length], context);
    throw new SqlError(type === 'json'
      ? SqlState.NullValueNotAllowed : SqlState.InvalidParameterValue, 'null value not allowed for object key');
  });
  const convert = <Part>(to: (value: Value, type: TypeName, context: EvalContext) => Part, index: number): Part =>
    to(values[2 * index + 1], types[(2 * index + 1) % types.length], context);
  if (type === 'jsonb') return new Jsonb(jsonObjectOf(keys, keys.map((_, index) => convert(toJsonNode, index))));
  return checked(`{${margin}${joinTexts(keys, ', ', (key, index) => `${JSON.stringify(key)} : ${convert(toJsonText,
    index)}`)}${margin}}`, types);
}

function objectOfTexts(type: JsonType, first: SqlArray, second?: SqlArray): Value {
  const { items, lengths } = first;
  const fits = second
    ? lengths.length <= 1 && lengths.join() === second.lengths.join()
    : lengths.length === 2 ? lengths[1] === 2 : lengths.length <= 1 && items.length % 2 === 0;
  if (!fits) throw subscriptError(second ? 'mismatched array dimensions' : 'array must have even number of elements, or two columns');
  const values = second ? items.flatMap((key, index) => [key, second.items[index]]) : items;
  if (values.some((value, index) => value === null && index % 2 === 0)) {
    throw new SqlError(SqlState.NullValueNotAllowed, 'null value not allowed for object key');
  }
  return buildObject(type, values, ['text'], CLOCKLESS_UTC);
}

function variadic(name: string, type: JsonType, build: typeof buildArray): Overload<ScalarFunction>[] {
  const instance: Template<ScalarFunction>['build'] = (_, types) =>
    ({ returns: type, acceptsNull: true, ...printing(types, (context, ...values: Value[]) => build(type, values, types, context)) });
  return [scalar(name, [], type, () =>
    build(type, [], [], CLOCKLESS_UTC)), { ...template(name, ['anytype'], instance), variadic: true }];
}

const toJson: Template<ScalarFunction>['build'] = (_, [type]) => ({
  returns: 'json',
  ...printing([type], (context, value: Value, isPretty?: boolean) => {
    const text = toJsonText(value, type, context, isPretty ? ',\n ' : ',');
    return type === 'json' ? text : checked(text, [type]);
  }),
});

export const jsonBuilders: readonly Overload<ScalarFunction>[] = [
  template('to_json', ['anyelement'], toJson),
  template('array_to_json', ['anyarray'], toJson),
  template('array_to_json', ['anyarray', 'bool'], toJson),
  template('row_to_json', ['record'], toJson),
  template('row_to_json', ['record', 'bool'], toJson),
  template('to_jsonb', ['anyelement'], (type) =>
    ({ returns: 'jsonb', ...printing([type], (context, value: Value) => new Jsonb(toJsonNode(value, type, context))) })),
  ...(['json', 'jsonb'] as const).flatMap((type) => [
    ...variadic(`${type}_build_array`, type, buildArray),
    ...variadic(`${type}_build_object`, type, buildObject),
    scalar(`${type}_object`, ['text[]'], type, (pairs: SqlArray) => objectOfTexts(type, pairs)),
    scalar(`${type}_object`, ['text[]', 'text[]'], type, (keys: SqlArray, values: SqlArray) => objectOfTexts(type, keys, values)),
  ]),
];

export const jsonAggregates: readonly Overload<AggregateFunction>[] = (['json', 'jsonb'] as const).flatMap((type) => [
  template<AggregateFunction>(`${type}_agg`, ['anyelement'], (element) => ({
    returns: type,
    method: collection((rows, context) =>
      buildArray(type, rows.map(([value]) =>
        value), [element], context, element === 'record' || elementNameOf(element) ? '\n ' : '')),
  })),
  template<AggregateFunction>(`${type}_object_agg`, ['anytype', 'anytype'], (_, types) => ({
    returns: type,
    method: collection((rows, context) => buildObject(type, rows.flatMap(([key, value]) => [key, value]), types, context, ' ')),
  })),
]);
