/** Making, searching and printing the parts of a jsonb value. */
import { compareText } from './compare.ts';
import { Composite, JsonArray, type JsonNode, JsonObject } from './composite.ts';
import { formatDecimal } from './decimal.ts';
import type { JsonKind } from './json-scanner.ts';
import { TextBuilder } from './text-limits.ts';
import { Decimal } from './value.ts';

function utf8Length(text: string): number {
  for (let i = 0; i < text.length; i++) if (text.charCodeAt(i) > 0x7f) return Buffer.byteLength(text);
  return text.length;
}

/** PostgreSQL's order of an object's keys: by length in bytes, and then by content. */
const compareKeys = (a: string, b: string): number => utf8Length(a) - utf8Length(b) || compareText(a, b);

/** The last value of a repeated key wins. */
export function jsonObjectOf(keys: readonly string[], items: readonly JsonNode[]): JsonObject {
  const sorted = keys.map((_, index) => index).sort((a, b) => compareKeys(keys[a], keys[b]));
  const kept = sorted.filter((index, place) => keys[index] !== keys[sorted[place + 1]]);
  return new JsonObject(kept.map((index) => keys[index]), kept.map((index) => items[index]));
}

/** Where the key is, or −1. */
export function indexOfKey({ keys }: JsonObject, key: string): number {
  if (keys.length <= 32) return keys.indexOf(key);
  for (let low = 0, high = keys.length; low < high; ) {
    const middle = (low + high) >>> 1;
    const order = compareKeys(keys[middle], key);
    if (order === 0) return middle;
    if (order < 0) low = middle + 1;
    else high = middle;
  }
  return -1;
}

export function fieldOf(node: JsonNode | undefined, key: string): JsonNode | undefined {
  if (!(node instanceof JsonObject)) return undefined;
  const index = indexOfKey(node, key);
  return index < 0 ? undefined : node.items[index];
}

export function kindOfNode(node: JsonNode): JsonKind {
  if (typeof node !== 'object') return typeof node === 'string' ? 'string' : 'boolean';
  return node === null ? 'null' : node instanceof Decimal ? 'number' : node instanceof JsonArray ? 'array' : 'object';
}

/** `margin` begins each line, if there are to be lines. */
function write(node: JsonNode, output: TextBuilder, margin: string | undefined): void {
  if (!(node instanceof Composite)) return output.add(node instanceof Decimal ? formatDecimal(node) : JSON.stringify(node));
  const isObject = node instanceof JsonObject;
  const inner = margin && `${margin}    `;
  output.add(isObject ? '{' : '[');
  for (let index = 0; index < node.items.length; index++) {
    if (index > 0) output.add(inner ? ',' : ', ');
    if (inner) output.add(inner);
    if (isObject) output.add(`${JSON.stringify(node.keys[index])}: `);
    write(node.items[index], output, inner);
  }
  output.add((margin ?? '') + (isObject ? '}' : ']'));
}

export function formatJson(node: JsonNode, isIndented: boolean = false): string {
  const output = new TextBuilder();
  write(node, output, isIndented ? '\n' : undefined);
  return output.finish();
}
