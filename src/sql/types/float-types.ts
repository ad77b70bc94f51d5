import { SqlError, SqlState } from '../errors.ts';
import { expectSize, invalidSyntax, trimSpace, written } from './forms.ts';
import type { TypeDefinition } from './type.ts';

const FLOAT = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;

export function readSpecialFloat(text: string): number | undefined {
  if (/^[+-]?nan$/i.test(text)) return NaN;
  if (/^[+-]?inf(?:inity)?$/i.test(text)) return text[0] === '-' ? -Infinity : Infinity;
  return undefined;
}

function parseFloating(text: string, sqlName: string, round: (value: number) => number): number {
  const trimmed = trimSpace(text);
  if (!FLOAT.test(trimmed)) {
    const special = readSpecialFloat(trimmed);
    if (special === undefined) throw invalidSyntax(sqlName, text);
    return special;
  }
  const value = round(Number(trimmed));
  if (Number.isFinite(value) && (value !== 0 || !/^[+-]?[0.]*[1-9]/.test(trimmed))) return value;
  throw new SqlError(SqlState.NumericValueOutOfRange, `"${trimmed}" is out of range for type ${sqlName}`);
}

/** Like `toExponential`, but an exact half goes to the even digit, as in C. */
export function toSignificantDigits(value: number, count: number): string {
  const [digits, exponent] = value.toExponential(count).split('e');
  const isEvenHalf = /[02468]\.?5$/.test(digits) && value.toExponential(count + 40).startsWith(digits + '0'.repeat(40));
  return isEvenHalf ? `${digits.replace(/\.?5$/, '')}e${exponent}` : value.toExponential(count - 1);
}

/** Whether `candidate` lies exactly between `value` and its neighbour. It would read back, but PostgreSQL avoids it. */
function isMidway(candidate: string, value: number, bits: number): boolean {
  if (value < 2 ** bits) return false;
  const [digits, exponent] = candidate.replace('.', '').split('e');
  const zeros = Number(exponent) + 1 - digits.length;
  if (zeros < 0) return false;
  const distance = BigInt(digits) * 10n ** BigInt(zeros) - BigInt(value);
  return Math.abs(Number(distance)) === 2 ** (BigInt(value).toString(2).length - bits - 1);
}

function shortestDigits(value: number, bits: number, round: (value: number) => number): string {
  const shortestDouble = value.toExponential();
  if (bits === 53 && !isMidway(shortestDouble, value, bits)) return shortestDouble;
  for (let count = 1; ; count++) {
    const candidate = toSignificantDigits(value, count);
    if (round(Number(candidate)) === value && !isMidway(candidate, value, bits)) return candidate;
  }
}

function formatFloating(value: number, bits: number, plainBelow: number, round: (value: number) => number): string {
  if (value === 0) return Object.is(value, -0) ? '-0' : '0';
  if (!Number.isFinite(value)) return String(value);
  const digits = (value < 0 ? '-' : '') + shortestDigits(Math.abs(value), bits, round);
  const shortest = Number(digits);
  return Math.abs(shortest) >= 1e-4 && Math.abs(shortest) < plainBelow ? String(shortest) : digits.replace(/(?<=e.)\d$/, '0$&');
}

function formatFloat4(value: number): string {
  return formatFloating(value, 24, 1e6, Math.fround);
}

function formatFloat8(value: number): string {
  const magnitude = Math.abs(value);
  return magnitude >= 1e-4 && magnitude < 1e15 ? String(value) : formatFloating(value, 53, 1e15, Number);
}

export function floatOutOfRange(how: 'overflow' | 'underflow'): SqlError {
  return new SqlError(SqlState.NumericValueOutOfRange, `value out of range: ${how}`);
}

export const float4Type: TypeDefinition = {
  name: 'float4',
  sqlName: 'real',
  oid: 700,
  size: 4,
  category: 'number',
  parse: (text) => parseFloating(text, 'real', Math.fround),
  format: formatFloat4,
  decodeBinary: (bytes) => expectSize(bytes, 4).readFloatBE(),
  encodeBinary: (value: number) => written(4, (bytes) => bytes.writeFloatBE(value)),
  toJson: (value: number) => (Number.isFinite(value) ? formatFloat4(value) : `"${value}"`),
};

export const float8Type: TypeDefinition = {
  name: 'float8',
  sqlName: 'double precision',
  oid: 701,
  size: 8,
  category: 'number',
  parse: (text) => parseFloating(text, 'double precision', Number),
  format: formatFloat8,
  decodeBinary: (bytes) => expectSize(bytes, 8).readDoubleBE(),
  encodeBinary: (value: number) => written(8, (bytes) => bytes.writeDoubleBE(value)),
  toJson: (value: number) => (Number.isFinite(value) ? formatFloat8(value) : `"${value}"`),
};
