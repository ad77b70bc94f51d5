import { Jsonb } from './composite.ts';
import { invalidBinaryForm } from './forms.ts';
import { formatJson } from './json-nodes.ts';
import { checkJson, parseJson } from './json-scanner.ts';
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
  decodeBinary(bytes: Buffer): Jsonb {
    if (bytes[0] !== BINARY_VERSION) throw invalidBinaryForm(`unsupported jsonb version number ${bytes[0] ?? 0}`);
    return parseJsonb(textType.decodeBinary(bytes.subarray(1)) as string);
  },
  encodeBinary: (value: Jsonb) => Buffer.from(String.fromCharCode(BINARY_VERSION) + formatJsonb(value)),
  toJson: formatJsonb,
  fromJson: parseJsonb,
};
