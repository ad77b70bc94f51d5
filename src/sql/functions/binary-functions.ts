/** Functions of bytea and uuid. A bytea is held as a string, so most of JavaScript's string methods serve. */
import { createHash } from 'node:crypto';
import { notSupported, SqlError, SqlState } from '../errors.ts';
import { subscriptError } from '../types/array-shape.ts';
import { decodeEscapes, decodeHex, toBuffer, toBytea, uuidOfHex } from '../types/binary-types.ts';
import { invalidParameter } from '../types/forms.ts';
import { checkInt4 } from '../types/integer.ts';
import { checkLength, concatenate } from '../types/text-limits.ts';
import { textType } from '../types/text-types.ts';
import type { EvalContext } from '../types/type.ts';
import type { Integer, Value } from '../types/value.ts';
import { scalar, TOTAL, withOptional } from './define.ts';
import type { ScalarFunction } from './function.ts';
import { overlay, substring, trimEnd, trimStart } from './text-functions.ts';

function decodeBase64(text: string): string {
  const digits = text.replace(/[ \t\n\r]/g, '');
  const [, body] = /^([A-Za-z\d+/]*)={0,2}$/.exec(digits) ?? [];
  if (body === undefined) throw invalidParameter('invalid symbol found while decoding base64 sequence');
  if (digits.length % 4 !== 0) throw invalidParameter('invalid base64 end sequence');
  return toBytea(Buffer.from(body, 'base64'));
}

const escapeByte = (byte: string): string => (byte === '\\' ? '\\\\' : `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`);

type Codec = readonly [encode: (bytes: string) => string, decode: (text: string) => string];

const CODECS = new Map<string, Codec>([
  ['hex', [(bytes) => toBuffer(bytes).toString('hex'), decodeHex]],
  ['base64', [(bytes) => toBuffer(bytes).toString('base64').replace(/.{75}[^=]/g, '$&\n'), decodeBase64]],
  ['escape', [(bytes) => bytes.replace(/[\0\\\x80-\xff]/g, escapeByte), decodeEscapes]],
]);

function codecNamed(name: string): Codec {
  const codec = CODECS.get(name.toLowerCase());
  if (codec === undefined) throw invalidParameter(`unrecognized encoding: "${name}"`);
  return codec;
}

function encode(bytes: string, format: string): string {
  checkLength(2 * bytes.length);
  return codecNamed(format)[0](bytes);
}

function isLatin1(encoding: string): boolean {
  const name = encoding.toLowerCase().replace(/[^a-z\d]/g, '');
  if (!['utf8', 'unicode', 'sqlascii', 'latin1', 'iso88591'].includes(name)) throw notSupported(`encoding "${encoding}"`);
  return name.endsWith('1');
}

function convertTo(text: string, encoding: string): string {
  if (!isLatin1(encoding)) return toBytea(Buffer.from(text));
  const wide = /[\u0100-\u{10ffff}]/u.exec(text);
  if (wide) throw new SqlError(SqlState.UntranslatableCharacter, `character "${wide[0]}" has no equivalent in encoding "LATIN1"`);
  return text;
}

function convertFrom(bytes: string, encoding: string): Value {
  return textType.decodeBinary(isLatin1(encoding) ? Buffer.from(bytes) : toBuffer(bytes));
}

function checkIndex(index: Integer, count: number): number {
  if (index < 0 || index >= count) throw subscriptError(`index ${index} out of valid range, 0..${count - 1}`);
  return Number(index);
}

const getByte = (bytes: string, index: number): number => bytes.charCodeAt(checkIndex(index, bytes.length));

function setByte(bytes: string, index: number, byte: number): string {
  return bytes.slice(0, checkIndex(index, bytes.length)) + String.fromCharCode(byte & 0xff) + bytes.slice(index + 1);
}

function getBit(bytes: string, index: Integer): number {
  const bit = checkIndex(index, 8 * bytes.length);
  return (bytes.charCodeAt(bit >>> 3) >> (bit & 7)) & 1;
}

function setBit(bytes: string, index: number, bit: number): string {
  const change = (getBit(bytes, index) ^ bit) << (index & 7);
  if (bit !== 0 && bit !== 1) throw invalidParameter('new bit must be 0 or 1');
  return setByte(bytes, index >>> 3, getByte(bytes, index >>> 3) ^ change);
}

/** Version 4. Its bits come from the context's `random`, like all chance here. */
function randomUuid(context: EvalContext): string {
  const words = Array.from({ length: 4 }, () => Math.floor(context.random() * 2 ** 32));
  words[1] = (words[1] & 0xffff0fff) | 0x4000;
  words[2] = (words[2] & 0x3fffffff) | 0x80000000;
  return uuidOfHex(words.map((word) => (word >>> 0).toString(16).padStart(8, '0')).join(''));
}

export const binaryFunctions: readonly ScalarFunction[] = [
  scalar('||', ['bytea', 'bytea'], 'bytea', concatenate),
  ...['length', 'octet_length'].map((name) => scalar(name, ['bytea'], 'int4', (bytes: string) => bytes.length, TOTAL)),
  scalar('bit_length', ['bytea'], 'int4', (bytes: string) => checkInt4(8 * bytes.length)),
  ...['substring', 'substr'].flatMap((name) => withOptional(name, ['bytea', 'int4', 'int4'], 2, 'bytea', substring)),
  ...withOptional('overlay', ['bytea', 'bytea', 'int4', 'int4'], 3, 'bytea', overlay),
  scalar('position', ['bytea', 'bytea'], 'int4', (bytes: string, sought: string) => bytes.indexOf(sought) + 1, TOTAL),
  scalar('ltrim', ['bytea', 'bytea'], 'bytea', trimStart, TOTAL),
  scalar('rtrim', ['bytea', 'bytea'], 'bytea', trimEnd, TOTAL),
  scalar('btrim', ['bytea', 'bytea'], 'bytea', (bytes: string, unwanted: string) =>
    trimEnd(trimStart(bytes, unwanted), unwanted), TOTAL),
  scalar('get_byte', ['bytea', 'int4'], 'int4', getByte),
  scalar('set_byte', ['bytea', 'int4', 'int4'], 'bytea', setByte),
  scalar('get_bit', ['bytea', 'int8'], 'int4', getBit),
  scalar('set_bit', ['bytea', 'int8', 'int4'], 'bytea', setBit),
  scalar('encode', ['bytea', 'text'], 'text', encode),
  scalar('decode', ['text', 'text'], 'bytea', (text: string, format: string) => codecNamed(format)[1](text)),
  scalar('convert_to', ['text', 'text'], 'bytea', convertTo),
  scalar('convert_from', ['bytea', 'text'], 'text', convertFrom),
  scalar('md5', ['bytea'], 'text', (bytes: string) => createHash('md5').update(bytes, 'latin1').digest('hex'), TOTAL),
  ...['sha224', 'sha256', 'sha384', 'sha512'].map((name) =>
    scalar(name, ['bytea'], 'bytea', (bytes: string) => toBytea(createHash(name).update(bytes, 'latin1').digest()), TOTAL)),
  scalar('gen_random_uuid', [], 'uuid', randomUuid, { reads: 'volatile', ...TOTAL }),
];
