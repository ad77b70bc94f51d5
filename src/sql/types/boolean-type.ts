import { expectSize, invalidSyntax, trimSpace } from './forms.ts';
import type { TypeDefinition } from './type.ts';

function parseBoolean(text: string): boolean {
  const word = trimSpace(text).toLowerCase();
  if (word !== '' && word !== 'o') {
    if ('true'.startsWith(word) || 'yes'.startsWith(word) || word === 'on' || word === '1') return true;
    if ('false'.startsWith(word) || 'no'.startsWith(word) || 'off'.startsWith(word) || word === '0') return false;
  }
  throw invalidSyntax('boolean', text);
}

export const boolType: TypeDefinition = {
  name: 'bool',
  sqlName: 'boolean',
  oid: 16,
  size: 1,
  category: 'boolean',
  parse: parseBoolean,
  format: (value) => (value ? 't' : 'f'),
  decodeBinary: (bytes) => expectSize(bytes, 1)[0] !== 0,
  encodeBinary: (value) => Buffer.of(value ? 1 : 0),
  toJson: String,
};
