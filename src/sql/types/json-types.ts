import { Jsonb } from './composite.ts';
import { invalidBinaryForm } from './forms.ts';
import { formatJson } from './json-nodes.ts';
import { checkJson, parseJson } from './json-scanner.ts';
import { parseJsonPath } from './jsonpath-syntax.ts';
import { textType } from './text-types.ts';
import type { TypeDefinition } from './type.ts';

function checked(text: string): string {
  checkJson(text);
  return text;
}

export const jsonType: TypeDefinition = {
  ...textType,
  name: 'json',
  sqlName: 'json',
  oid: 114,
  category: 'other',
  parse: (text, context) => checked(textType.parse(text, context) as string),
  decodeBinary: (bytes) => checked(textType.decodeBinary(bytes) as string),
  // A row must stay on one line, and a raw line break in JSON is only ever white space.
  toJson: (value: string) => value.replace(/[\n\r]/g, ' '),
  fromJson: checked,
};

const BINARY_VERSION = 1;
const encodeVersioned = (text: string): Buffer => Buffer.from(String.fromCharCode(BINARY_VERSION) + text);

function decodeVersioned(bytes: Buffer): string {
  if (bytes[0] !== BINARY_VERSION) throw invalidBinaryForm(`unsupported version number ${bytes[0] ?? 0}`);
  return textType.decodeBinary(bytes.subarray(1)) as string;
}

const parseJsonb = (text: string): Jsonb => new Jsonb(parseJson(text));
const formatJsonb = ({ root }: Jsonb): string => formatJson(root);

export const jsonbType: TypeDefinition = {
  name: 'jsonb',
  sqlName: 'jsonb',
  oid: 3802,
  size: -1,
  category: 'other',
  parse: parseJsonb,
  format: formatJsonb,
  decodeBinary: (bytes) => parseJsonb(decodeVersioned(bytes)),
  encodeBinary: (value: Jsonb) => encodeVersioned(formatJsonb(value)),
  toJson: formatJsonb,
  fromJson: parseJsonb,
};

function checkedPath(text: string): string {
  parseJsonPath(text);
  return text;
}

/** A path is held as it was written. */
export const jsonpathType: TypeDefinition = {
  ...textType,
  name: 'jsonpath',
  sqlName: 'jsonpath',
  oid: 4072,
  category: 'other',
  parse: (text, context) => checkedPath(textType.parse(text, context) as string),
  decodeBinary: (bytes) => checkedPath(decodeVersioned(bytes)),
  encodeBinary: encodeVersioned,
};
