/** Testing, combining and changing jsonb values. */
import { SqlError, SqlState } from '../errors.ts';
import { subscriptError } from '../types/array-shape.ts';
import { compareJson } from '../types/compare.ts';
import { Composite, JsonArray, Jsonb, type JsonNode, JsonObject, type SqlArray } from '../types/composite.ts';
import { invalidParameter } from '../types/forms.ts';
import { fieldOf, formatJson, jsonObjectOf } from '../types/json-nodes.ts';
import { scalar, TOTAL, withOptional } from './define.ts';
import type { ScalarFunction } from './function.ts';
import { editJsonb, type Path } from './jsonb-paths.ts';
import { WorkBudget } from './work-budget.ts';

function contains(whole: JsonNode | undefined, part: JsonNode, budget: WorkBudget): boolean {
  budget.spend(1);
  if (whole === undefined) return false;
  if (part instanceof JsonObject) {
    return whole instanceof JsonObject && part.keys.every((key, index) => contains(fieldOf(whole, key), part.items[index], budget));
  }
  if (!(part instanceof JsonArray)) return compareJson(whole, part) === 0;
  return whole instanceof JsonArray && part.items.every((sought) => whole.items.some((item) => contains(item, sought, budget)));
}

/** At the top alone, an array also contains a scalar that it holds. */
function jsonbContains({ root: whole }: Jsonb, { root: part }: Jsonb): boolean {
  const sought = whole instanceof JsonArray && !(part instanceof Composite) ? new JsonArray([part]) : part;
  return contains(whole, sought, new WorkBudget('testing jsonb containment', 100_000_000));
}

function hasKey({ root }: Jsonb, key: string): boolean {
  return root instanceof JsonArray ? root.items.includes(key) : root === key || fieldOf(root, key) !== undefined;
}

const keysIn = ({ items }: SqlArray): string[] => items.filter((item) => typeof item === 'string');

function concatenate({ root: a }: Jsonb, { root: b }: Jsonb): Jsonb {
  if (a instanceof JsonObject && b instanceof JsonObject) {
    return new Jsonb(jsonObjectOf([...a.keys, ...b.keys], [...a.items, ...b.items]));
  }
  return new Jsonb(new JsonArray([a, b].flatMap((node) => (node instanceof JsonArray ? node.items : [node]))));
}

function keepFields({ keys, items }: JsonObject, keeps: (key: string, item: JsonNode) => boolean): JsonObject {
  const isKept = (_: unknown, index: number): boolean => keeps(keys[index], items[index]);
  return new JsonObject(keys.filter(isKept), items.filter(isKept));
}

function deleteKeys({ root }: Jsonb, keys: readonly string[]): Jsonb {
  const unwanted = new Set<JsonNode>(keys);
  if (root instanceof JsonObject) return new Jsonb(keepFields(root, (key) => !unwanted.has(key)));
  if (root instanceof JsonArray) return new Jsonb(new JsonArray(root.items.filter((item) => !unwanted.has(item))));
  throw invalidParameter('cannot delete from scalar');
}

function deleteAt(value: Jsonb, index: number): Jsonb {
  if (value.root instanceof JsonObject) throw invalidParameter('cannot delete from object using integer index');
  return editJsonb(value, [String(Math.max(index, 1 - 2 ** 31))], { kind: 'delete' });
}

function stripNulls(node: JsonNode): JsonNode {
  if (node instanceof JsonArray) return new JsonArray(node.items.map(stripNulls));
  return node instanceof JsonObject ? keepFields(new JsonObject(node.keys, node.items.map(stripNulls)), (_, item) =>
    item !== null) : node;
}

function flatTexts({ items, lengths }: SqlArray): Path {
  if (lengths.length > 1) throw subscriptError('wrong number of array subscripts');
  return items as Path;
}

const deletePath = (value: Jsonb, path: SqlArray): Jsonb => editJsonb(value, flatTexts(path), { kind: 'delete' });

function set(value: Jsonb, path: SqlArray, { root }: Jsonb, creates: boolean = true): Jsonb {
  return editJsonb(value, flatTexts(path), { kind: creates ? 'set' : 'replace', value: root });
}

function insert(value: Jsonb, path: SqlArray, { root }: Jsonb, isAfter: boolean = false): Jsonb {
  return editJsonb(value, flatTexts(path), { kind: isAfter ? 'after' : 'before', value: root });
}

function setLax(
  value: Jsonb | null, path: SqlArray | null, item: Jsonb | null, creates: boolean | null = true,
    treatment: string | null = 'use_json_null',
): Jsonb | null {
  if (value === null || path === null || creates === null) return null;
  if (treatment !== null && (item !== null || treatment === 'use_json_null')) {
    return set(value, path, item ?? new Jsonb(null), creates);
  }
  if (treatment === 'delete_key') return deletePath(value, path);
  if (treatment === 'return_target') return value;
  if (treatment === 'raise_exception') throw new SqlError(SqlState.NullValueNotAllowed, 'JSON value must not be null');
  throw invalidParameter('null_value_treatment must be "delete_key", "return_target", "use_json_null", or "raise_exception"');
}

const EDIT = ['jsonb', 'text[]', 'jsonb', 'bool'] as const;
const EDIT_NAMES = ['jsonb_in', 'path', 'replacement'];

export const jsonbFunctions: readonly ScalarFunction[] = [
  scalar('@>', ['jsonb', 'jsonb'], 'bool', jsonbContains),
  scalar('<@', ['jsonb', 'jsonb'], 'bool', (part: Jsonb, whole: Jsonb) => jsonbContains(whole, part)),
  ...['?', 'jsonb_exists'].map((name) => scalar(name, ['jsonb', 'text'], 'bool', hasKey, TOTAL)),
  ...['?|', 'jsonb_exists_any'].map((name) => scalar(name, ['jsonb', 'text[]'], 'bool', (value: Jsonb, keys: SqlArray) =>
    keysIn(keys).some((key) => hasKey(value, key)), TOTAL)),
  ...['?&', 'jsonb_exists_all'].map((name) => scalar(name, ['jsonb', 'text[]'], 'bool', (value: Jsonb, keys: SqlArray) =>
    keysIn(keys).every((key) => hasKey(value, key)), TOTAL)),
  scalar('||', ['jsonb', 'jsonb'], 'jsonb', concatenate),
  scalar('-', ['jsonb', 'text'], 'jsonb', (value: Jsonb, key: string) => deleteKeys(value, [key])),
  scalar('-', ['jsonb', 'text[]'], 'jsonb', (value: Jsonb, keys: SqlArray) =>
    deleteKeys(value, flatTexts(keys).filter((key) => key !== null))),
  scalar('-', ['jsonb', 'int4'], 'jsonb', deleteAt),
  scalar('#-', ['jsonb', 'text[]'], 'jsonb', deletePath),
  ...withOptional('jsonb_set', EDIT, 3, 'jsonb', set, { parameterNames: [...EDIT_NAMES, 'create_if_missing'], defaults: [true] }),
  ...withOptional('jsonb_insert', EDIT, 3, 'jsonb', insert, { parameterNames: [...EDIT_NAMES, 'insert_after'], defaults: [false] }),
  ...withOptional('jsonb_set_lax', [...EDIT, 'text'], 3, 'jsonb', setLax, {
    acceptsNull: true,
    parameterNames: [...EDIT_NAMES, 'create_if_missing', 'null_value_treatment'],
    defaults: [true, 'use_json_null'],
  }),
  scalar('jsonb_strip_nulls', ['jsonb'], 'jsonb', ({ root }: Jsonb) => new Jsonb(stripNulls(root))),
  scalar('jsonb_pretty', ['jsonb'], 'text', ({ root }: Jsonb) => formatJson(root, true)),
];
