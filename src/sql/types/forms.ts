/** What the text and binary forms of several types share. */
import { SqlError, SqlState } from '../errors.ts';

export function invalidSyntax(sqlName: string, text: string, code: string = SqlState.InvalidTextRepresentation): SqlError {
  return new SqlError(code, `invalid input syntax for type ${sqlName}: "${text}"`);
}

export function invalidParameter(message: string): SqlError {
  return new SqlError(SqlState.InvalidParameterValue, message);
}

export const isSpace = (code: number): boolean => code === 32 || (code >= 9 && code <= 13);

/** Unlike `trim`, removes only ASCII white space. */
export function trimSpace(text: string): string {
  let start = 0;
  let end = text.length;
  while (start < end && isSpace(text.charCodeAt(start))) start++;
  while (end > start && isSpace(text.charCodeAt(end - 1))) end--;
  return text.slice(start, end);
}

export function zeroPad(value: number | bigint, width: number): string {
  return String(value).padStart(width, '0');
}

export function expectSize(bytes: Buffer, size: number): Buffer {
  if (bytes.length < size) throw new SqlError(SqlState.ProtocolViolation, 'insufficient data left in message');
  if (bytes.length > size) throw new SqlError(SqlState.InvalidBinaryRepresentation, 'incorrect binary data format');
  return bytes;
}

export function written(size: number, write: (bytes: Buffer) => unknown): Buffer {
  const bytes = Buffer.allocUnsafe(size);
  write(bytes);
  return bytes;
}

/** C's `rint`: halves go to the even neighbour. */
export function roundHalfEven(value: number): number {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

export function invalidBinaryForm(message: string): SqlError {
  return new SqlError(SqlState.InvalidBinaryRepresentation, message);
}

export function int32s(values: readonly number[]): Buffer {
  return Buffer.from(Int32Array.from(values).buffer).swap32();
}

/** An element or a field in binary form: its length, or −1 for NULL, and its bytes. */
export function lengthPrefixed(bytes: Buffer | null): Buffer[] {
  return bytes === null ? [int32s([-1])] : [int32s([bytes.length]), bytes];
}
