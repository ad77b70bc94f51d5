/** Reading and changing the part of a jsonb value that a list of keys and positions leads to. */
import { SqlError, SqlState } from '../errors.ts';
import { Composite, JsonArray, Jsonb, type JsonNode, JsonObject } from '../types/composite.ts';
import { invalidParameter } from '../types/forms.ts';
import { fieldOf, indexOfKey, jsonObjectOf } from '../types/json-nodes.ts';

export type Path = readonly (string | null)[];

export const toJsonb = (node: JsonNode | undefined): Jsonb | null => (node === undefined ? null : new Jsonb(node));

/** A step of a path as a position in an array, if it is an integer. */
export function positionOf(step: string): number | undefined {
  return /^\s*[+-]?\d+$/.test(step) && Math.abs(Number(step)) < 2 ** 31 ? Number(step) : undefined;
}

export function nodeAt(root: JsonNode, path: Path): JsonNode | undefined {
  let node: JsonNode | undefined = root;
  for (const step of path) {
    if (step === null) return undefined;
    node = node instanceof JsonArray ? node.items.at(positionOf(step) ?? Infinity) : fieldOf(node, step);
  }
  return node;
}

export type Edit =
  | { readonly kind: 'delete' }
  /** `replace` only replaces, `set` also adds what is missing, and `before` and `after` only add. */
  | { readonly kind: 'replace' | 'set' | 'before' | 'after'; readonly value: JsonNode };

function editObject(object: JsonObject, key: string, edit: Edit): JsonNode {
  const index = indexOfKey(object, key);
  if (edit.kind === 'delete') {
    return index < 0 ? object : new JsonObject(object.keys.toSpliced(index, 1), object.items.toSpliced(index, 1));
  }
  if (index < 0) return edit.kind === 'replace' ? object : jsonObjectOf([...object.keys, key], [...object.items, edit.value]);
  if (edit.kind === 'replace' || edit.kind === 'set') return new JsonObject(object.keys, object.items.with(index, edit.value));
  throw new SqlError(SqlState.InvalidParameterValue, 'cannot replace existing key', {
    hint: 'Try using the function jsonb_set to replace key value.',
  });
}

function editArray(array: JsonArray, index: number, edit: Edit): JsonNode {
  const { items } = array;
  const exists = index >= 0 && index < items.length;
  if (edit.kind === 'delete') return exists ? new JsonArray(items.toSpliced(index, 1)) : array;
  if (!exists) return edit.kind === 'replace' ? array : new JsonArray(index < 0 ? [edit.value, ...items] : [...items, edit.value]);
  const replaces = edit.kind === 'replace' || edit.kind === 'set';
  return new JsonArray(items.toSpliced(index + Number(edit.kind === 'after'), Number(replaces), edit.value));
}

function editFrom(node: JsonNode, path: Path, level: number, edit: Edit): JsonNode {
  const step = path[level];
  if (step === null) throw new SqlError(SqlState.NullValueNotAllowed, `path element at position ${level + 1} is null`);
  const isLast = level === path.length - 1;
  if (node instanceof JsonObject) {
    if (isLast) return editObject(node, step, edit);
    const index = indexOfKey(node, step);
    return index < 0 ? node : new JsonObject(node.keys, node.items.with(index, editFrom(node.items[index], path, level + 1, edit)));
  }
  if (!(node instanceof JsonArray)) return node;
  const position = positionOf(step);
  if (position === undefined) {
    throw new SqlError(SqlState.InvalidTextRepresentation, `path element at position ${level + 1} is not an integer: "${step}"`);
  }
  const index = position < 0 ? position + node.items.length : position;
  if (isLast) return editArray(node, index, edit);
  return index in node.items ? new JsonArray(node.items.with(index, editFrom(node.items[index], path, level + 1, edit))) : node;
}

/** A path that leads nowhere changes nothing. */
export function editJsonb({ root }: Jsonb, path: Path, edit: Edit): Jsonb {
  if (!(root instanceof Composite)) throw invalidParameter(`cannot ${edit.kind === 'delete' ? 'delete' : 'set'} path in scalar`);
  const isIdle = path.length === 0 || (root.items.length === 0 && (edit.kind === 'delete' || edit.kind === 'replace'));
  return new Jsonb(isIdle ? root : editFrom(root, path, 0, edit));
}
