/** Taking json and jsonb apart. The two have the same functions, but the parts of json keep their text. */
import { Composite, JsonArray, Jsonb, JsonObject, type SqlArray } from '../types/composite.ts';
import { invalidParameter } from '../types/forms.ts';
import { fieldOf, formatJson, kindOfNode } from '../types/json-nodes.ts';
import { type JsonKind, kindOfJson, membersOfJson, unquoteJson } from '../types/json-scanner.ts';
import { joinTexts } from '../types/text-limits.ts';
import { scalar, table, TOTAL } from './define.ts';
import type { ScalarFunction, TableFunction } from './function.ts';
import { type Path, positionOf, toJsonb } from './jsonb-paths.ts';

export interface JsonForm<Json extends string | Jsonb> {
  readonly type: 'json' | 'jsonb';
  kind(value: Json): JsonKind;
  /** Of an object or an array. An array's keys are empty. */
  members(value: Json): [key: string, value: Json][];
  field(value: Json, key: string): Json | null;
  /** A negative index counts from the end. */
  element(value: Json, index: number): Json | null;
  /** A string's contents, NULL for null, and otherwise the JSON text. */
  text(value: Json): string | null;
}

export const JSON_FORM: JsonForm<string> = {
  type: 'json',
  kind: kindOfJson,
  members: membersOfJson,
  field: (text, key) => (kindOfJson(text) === 'object'
    ? (membersOfJson(text).findLast(([name]) => name === key)?.[1] ?? null) : null),
  element: (text, index) => (kindOfJson(text) === 'array' ? (membersOfJson(text).at(index)?.[1] ?? null) : null),
  text(text: string): string | null {
    const kind = kindOfJson(text);
    return kind === 'string' ? unquoteJson(text) : kind === 'null' ? null : text.trim();
  },
};

export const JSONB_FORM: JsonForm<Jsonb> = {
  type: 'jsonb',
  kind: ({ root }) => kindOfNode(root),
  members: ({ root }) => (root as JsonArray).items.map((item, index) =>
    [root instanceof JsonObject ? root.keys[index] : '', new Jsonb(item)]),
  field: ({ root }, key) => toJsonb(fieldOf(root, key)),
  // As in PostgreSQL, a scalar passes for an array of itself here.
  element: ({ root }, index) => toJsonb((root instanceof JsonArray ? root.items : root instanceof Composite ? [] : [root]).at(index)),
  text: ({ root }) => (root === null || typeof root === 'string' ? root : formatJson(root)),
};

export function membersOf<Json extends string | Jsonb>(
  form: JsonForm<Json>, value: Json, kind: JsonKind, action: string,
): [string, Json][] {
  const found = form.kind(value);
  if (found === kind) return form.members(value);
  throw invalidParameter(`cannot ${action} ${found === 'object' || found === 'array' ? `an ${found}` : 'a scalar'}`);
}

function accessors<Json extends string | Jsonb>(form: JsonForm<Json>): ScalarFunction[] {
  const { type } = form;
  const traits = type === 'jsonb' ? TOTAL : {};
  const text = (part: Json | null): string | null => (part === null ? null : form.text(part));
  const follow = (value: Json, path: Path): Json | null => path.reduce<Json | null>((part, step) => {
    if (part === null || step === null) return null;
    return form.kind(part) === 'array' ? form.element(part, positionOf(step) ?? Infinity) : form.field(part, step);
  }, value);
  return [
    scalar('->', [type, 'text'], type, (value: Json, key: string) => form.field(value, key), traits),
    scalar('->', [type, 'int4'], type, (value: Json, index: number) => form.element(value, index), traits),
    scalar('->>', [type, 'text'], 'text', (value: Json, key: string) => text(form.field(value, key)), traits),
    scalar('->>', [type, 'int4'], 'text', (value: Json, index: number) => text(form.element(value, index)), traits),
    scalar('#>', [type, 'text[]'], type, (value: Json, { items }: SqlArray) => follow(value, items as Path), traits),
    scalar('#>>', [type, 'text[]'], 'text', (value: Json, { items }: SqlArray) => text(follow(value, items as Path)), traits),
    scalar(`${type}_extract_path`, [type, 'text'], type, (value: Json, ...path: string[]) => follow(value, path), { variadic: true }),
    scalar(`${type}_extract_path_text`, [type, 'text'], 'text', (value: Json, ...path: string[]) =>
      text(follow(value, path)), { variadic: true }),
    scalar(`${type}_typeof`, [type], 'text', (value: Json) => form.kind(value), TOTAL),
    scalar(`${type}_array_length`, [type], 'int4', (value: Json) => membersOf(form, value, 'array', 'get array length of').length),
  ];
}

function expanders<Json extends string | Jsonb>(form: JsonForm<Json>): TableFunction[] {
  const { type } = form;
  const fields = (value: Json): [string, Json][] => membersOf(form, value, 'object', 'extract fields from');
  return [
    table(`${type}_object_keys`, [type], 'text', (value: Json) => fields(value).map(([key]) => [key])),
    ...([['', type], ['_text', 'text']] as const).flatMap(([suffix, result]) => {
      const shown = (part: Json): Json | string | null => (result === 'text' ? form.text(part) : part);
      const column = { name: 'value', type: result };
      return [
        table(`${type}_each${suffix}`, [type], [{ name: 'key', type: 'text' }, column], (value: Json) =>
          fields(value).map(([key, part]) => [key, shown(part)])),
        table(`${type}_array_elements${suffix}`, [type], [column], (value: Json) =>
          membersOf(form, value, 'array', 'extract elements from').map(([, part]) => [shown(part)])),
      ];
    }),
  ];
}

function stripNulls(text: string): string {
  const kind = kindOfJson(text);
  if (kind === 'array') return `[${joinTexts(membersOfJson(text), ',', ([, part]) => stripNulls(part))}]`;
  if (kind !== 'object') return kind === 'string' ? JSON.stringify(unquoteJson(text)) : text.trim();
  const kept = membersOfJson(text).filter(([, part]) => part !== 'null');
  return `{${joinTexts(kept, ',', ([key, part]) => `${JSON.stringify(key)}:${stripNulls(part)}`)}}`;
}

export const jsonAccessors: readonly ScalarFunction[] = [
  ...accessors(JSON_FORM),
  ...accessors(JSONB_FORM),
  scalar('json_strip_nulls', ['json'], 'json', stripNulls),
];

export const jsonExpanders: readonly TableFunction[] = [...expanders(JSON_FORM), ...expanders(JSONB_FORM)];
