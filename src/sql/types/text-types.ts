import { isUtf8 } from 'node:buffer';
import { SqlError, SqlState } from '../errors.ts';
import { characterCount, offsetAfter } from './code-points.ts';
import { PaddedText } from './composite.ts';
import { invalidParameter } from './forms.ts';
import type { TypeDefinition } from './type.ts';

const MAX_VARCHAR_LENGTH = 10_485_760;
const NUL_OR_SURROGATE = /[\0\ud800-\udfff]/;

function invalidEncoding(suffix: string): SqlError {
  return new SqlError(SqlState.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8"${suffix}`);
}

/** JSON can spell a NUL or half a surrogate pair, and text can hold neither. */
function parseText(text: string): string {
  if (!NUL_OR_SURROGATE.test(text)) return text;
  if (text.includes('\0')) throw invalidEncoding(': 0x00');
  if (/\p{Surrogate}/u.test(text)) throw invalidEncoding('');
  return text;
}

export function lengthModifier(modifiers: readonly number[], type: 'varchar' | 'char'): number {
  const [length] = modifiers;
  if (modifiers.length > 1) throw invalidParameter('invalid type modifier');
  if (length < 1) throw invalidParameter(`length for type ${type} must be at least 1`);
  if (length > MAX_VARCHAR_LENGTH) throw invalidParameter(`length for type ${type} cannot exceed ${MAX_VARCHAR_LENGTH}`);
  return length + 4;
}

export const textType: TypeDefinition = {
  name: 'text',
  sqlName: 'text',
  oid: 25,
  size: -1,
  category: 'string',
  parse: parseText,
  format: String,
  decodeBinary(bytes: Buffer): string {
    if (!isUtf8(bytes)) throw invalidEncoding('');
    return parseText(bytes.toString());
  },
  encodeBinary: (value: string) => Buffer.from(value),
  toJson: (value) => JSON.stringify(value),
};

export const varcharType: TypeDefinition = {
  ...textType,
  name: 'varchar',
  sqlName: 'character varying',
  oid: 1043,
  applyModifier(value: string, modifier: number, explicit: boolean): string {
    const end = offsetAfter(value, modifier - 4);
    if (end === value.length) return value;
    if (explicit || !/[^ ]/.test(value.slice(end))) return value.slice(0, end);
    throw new SqlError(SqlState.StringDataRightTruncation, `value too long for type character varying(${modifier - 4})`);
  },
};

export function toPadded(text: string): PaddedText {
  let end = text.length;
  while (text.charCodeAt(end - 1) === 32) end--;
  return new PaddedText(text.slice(0, end), text.length - end);
}

export const withPadding = ({ text, padding }: PaddedText): string => text + ' '.repeat(padding);

export const bpcharType: TypeDefinition = {
  name: 'bpchar',
  sqlName: 'character',
  oid: 1042,
  size: -1,
  category: 'string',
  parse: (text) => toPadded(parseText(text)),
  format: withPadding,
  decodeBinary: (bytes) => toPadded(textType.decodeBinary(bytes) as string),
  encodeBinary: (value: PaddedText) => Buffer.from(withPadding(value)),
  toJson: (value: PaddedText) => JSON.stringify(withPadding(value)),
  applyModifier({ text }: PaddedText, modifier: number, explicit: boolean): PaddedText {
    const room = modifier - 4 - characterCount(text);
    if (room >= 0) return new PaddedText(text, room);
    if (explicit) return toPadded(text.slice(0, offsetAfter(text, modifier - 4)));
    throw new SqlError(SqlState.StringDataRightTruncation, `value too long for type character(${modifier - 4})`);
  },
};

export const unknownType: TypeDefinition = { ...textType, name: 'unknown', sqlName: 'unknown', oid: 705, category: 'unknown' };
