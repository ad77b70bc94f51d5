import { SqlState } from '../errors.ts';
import { expectSize, invalidParameter, invalidSyntax } from './forms.ts';
import type { TypeDefinition } from './type.ts';

export const toBuffer = (bytes: string): Buffer => Buffer.from(bytes, 'latin1');
export const toBytea = (buffer: Buffer): string => buffer.toString('latin1');

export function decodeHex(text: string): string {
  const digits = text.replace(/([^ \t\n\r].?)?[ \t\n\r]*/gs, '$1');
  const bad = /[^\da-f]/iu.exec(digits);
  if (bad) throw invalidParameter(`invalid hexadecimal digit: "${bad[0]}"`);
  if (digits.length % 2 === 1) throw invalidParameter('invalid hexadecimal data: odd number of digits');
  return toBytea(Buffer.from(digits, 'hex'));
}

/** A backslash comes before another, or before three octal digits. */
export function decodeEscapes(text: string): string {
  return toBytea(Buffer.from(text)).replace(/\\(\\|[0-3][0-7][0-7])?/g, (_, escape?: string) => {
    if (escape === undefined) throw invalidSyntax('bytea', text, SqlState.InvalidTextRepresentation);
    return escape === '\\' ? escape : String.fromCharCode(parseInt(escape, 8));
  });
}

export const byteaType: TypeDefinition = {
  name: 'bytea',
  sqlName: 'bytea',
  oid: 17,
  size: -1,
  category: 'other',
  parse: (text) => (text.startsWith('\\x') ? decodeHex(text.slice(2)) : decodeEscapes(text)),
  format: (value: string) => `\\x${toBuffer(value).toString('hex')}`,
  decodeBinary: toBytea,
  encodeBinary: toBuffer,
  toJson: (value: string) => `"\\\\x${toBuffer(value).toString('hex')}"`,
};

const UUID = /^(?:[\da-f]{4}-?){7}[\da-f]{4}$/i;

export function uuidOfHex(hex: string): string {
  return [hex.slice(0, 8), hex.slice(8, 12), hex.slice(12, 16), hex.slice(16, 20), hex.slice(20)].join('-');
}

export const uuidType: TypeDefinition = {
  name: 'uuid',
  sqlName: 'uuid',
  oid: 2950,
  size: 16,
  category: 'other',
  parse(text: string): string {
    const bare = text.startsWith('{') && text.endsWith('}') ? text.slice(1, -1) : text;
    if (!UUID.test(bare)) throw invalidSyntax('uuid', text);
    return uuidOfHex(bare.replaceAll('-', '').toLowerCase());
  },
  format: String,
  decodeBinary: (bytes) => uuidOfHex(expectSize(bytes, 16).toString('hex')),
  encodeBinary: (value: string) => Buffer.from(value.replaceAll('-', ''), 'hex'),
  toJson: (value: string) => `"${value}"`,
};
