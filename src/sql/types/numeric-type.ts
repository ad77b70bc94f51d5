import { SqlError, SqlState } from '../errors.ts';
import {
  checkedDecimal, formatDecimal, isSpecial, leadingGroup, MAX_SCALE, MAX_WHOLE_DIGITS, numericOverflow, rescale, unscaledAt,
  wholeDecimal,
} from './decimal.ts';
import { readSpecialFloat } from './float-types.ts';
import { expectSize, invalidParameter, invalidSyntax, trimSpace, zeroPad } from './forms.ts';
import { absolute, divideIntegers, integerOfDigits, multiplyIntegers, negate, powerOfTen } from './integer.ts';
import { readWholeNumber } from './integer-types.ts';
import type { TypeDefinition } from './type.ts';
import { Decimal, type Integer } from './value.ts';

const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;
const NEGATIVE = 0x4000;
const SPECIAL_SIGNS = new Map([[0xc000, NaN], [0xd000, Infinity], [0xf000, -Infinity]]);

function shifted(digits: Integer, scale: number): Decimal {
  return scale >= 0 ? new Decimal(digits, scale) : wholeDecimal(digits === 0 ? 0 : multiplyIntegers(digits, powerOfTen(-scale)));
}

function parseUnusual(text: string): Decimal {
  const trimmed = trimSpace(text);
  const special = readSpecialFloat(trimmed);
  if (special !== undefined && !/^[+-]n/i.test(trimmed)) return wholeDecimal(special);
  const plain = trimmed.replace(/(?<=\d)_(?=\d)/g, '');
  if (DECIMAL.test(plain)) return parseDecimal(plain);
  const whole = readWholeNumber(trimmed, MAX_WHOLE_DIGITS);
  if (whole === undefined) throw invalidSyntax('numeric', text);
  if (whole === Infinity) throw numericOverflow();
  return checkedDecimal(whole, 0);
}

export function parseDecimal(text: string): Decimal {
  const match = DECIMAL.exec(text);
  if (match === null) return parseUnusual(text);
  const [, sign, whole, fraction = '', exponent = '0'] = match;
  const scale = fraction.length - Number(exponent);
  const digits = (whole + fraction).replace(/^0+/, '');
  if (scale > MAX_SCALE || (digits !== '' && digits.length - scale > MAX_WHOLE_DIGITS)) throw numericOverflow();
  const magnitude = integerOfDigits(digits);
  return shifted(sign === '-' ? negate(magnitude) : magnitude, scale);
}

/** Four 16-bit fields (groups, weight, sign, scale), then the digits in base 10,000. */
function encode(value: Decimal): Buffer {
  const groups: number[] = [];
  let fields = [0, value.unscaled < 0 ? NEGATIVE : 0, value.scale];
  if (isSpecial(value)) {
    fields = Number.isNaN(value.unscaled) ? [0, 0xc000, 0] : [0, value.unscaled > 0 ? 0xd000 : 0xf000, 32];
  } else {
    fields[0] = leadingGroup(value).weight;
    const digits = String(absolute(unscaledAt(value, (value.scale + 3) & ~3)));
    for (let end = digits.length % 4 || 4; end <= digits.length; end += 4) {
      groups.push(Number(digits.slice(Math.max(end - 4, 0), end)));
    }
    while (groups.at(-1) === 0) groups.pop();
  }
  return Buffer.from(Uint16Array.from([groups.length, ...fields, ...groups]).buffer).swap16();
}

function invalidBinary(part: string): SqlError {
  return new SqlError(SqlState.InvalidBinaryRepresentation, `invalid ${part} in external "numeric" value`);
}

function decode(bytes: Buffer): Decimal {
  const count = bytes.length < 2 ? 0 : bytes.readUInt16BE(0);
  expectSize(bytes, 8 + 2 * count);
  const sign = bytes.readUInt16BE(4);
  const scale = bytes.readUInt16BE(6);
  const special = SPECIAL_SIGNS.get(sign);
  if (special !== undefined) return wholeDecimal(special);
  if (sign !== 0 && sign !== NEGATIVE) throw invalidBinary('sign');
  if (scale > MAX_SCALE) throw invalidBinary('scale');
  let digits = sign === NEGATIVE ? '-0' : '0';
  for (let i = 0; i < count; i++) {
    const group = bytes.readUInt16BE(8 + 2 * i);
    if (group > 9999) throw invalidBinary('digit');
    digits += zeroPad(group, 4);
  }
  return rescale(shifted(integerOfDigits(digits), 4 * (count - 1 - bytes.readInt16BE(2))), scale, divideIntegers);
}

export function numericModifier(modifiers: readonly number[]): number {
  const [precision, scale = 0] = modifiers;
  if (modifiers.length > 2) throw invalidParameter('invalid NUMERIC type modifier');
  if (precision < 1 || precision > 1000) throw invalidParameter(`NUMERIC precision ${precision} must be between 1 and 1000`);
  if (Math.abs(scale) > 1000) throw invalidParameter(`NUMERIC scale ${scale} must be between -1000 and 1000`);
  return ((precision << 16) | (scale & 0x7ff)) + 4;
}

export function precisionAndScale(modifier: number): [precision: number, scale: number] {
  return [(modifier - 4) >> 16, ((modifier - 4) << 21) >> 21];
}

function applyModifier(value: Decimal, modifier: number): Decimal {
  if (Number.isNaN(value.unscaled)) return value;
  const [precision, scale] = precisionAndScale(modifier);
  const rounded = rescale(value, scale);
  if (absolute(rounded.unscaled) < powerOfTen(precision - Math.min(scale, 0))) return rounded;
  const limit = precision === scale ? '1' : `10^${precision - scale}`;
  const rule = isSpecial(value) ? 'cannot hold an infinite value' : `must round to an absolute value less than ${limit}`;
  throw new SqlError(SqlState.NumericValueOutOfRange, 'numeric field overflow', {
    detail: `A field with precision ${precision}, scale ${scale} ${rule}.`,
  });
}

export const numericType: TypeDefinition = {
  name: 'numeric',
  sqlName: 'numeric',
  oid: 1700,
  size: -1,
  category: 'number',
  parse: parseDecimal,
  format: formatDecimal,
  decodeBinary: decode,
  encodeBinary: encode,
  toJson: (value: Decimal) => `"${formatDecimal(value)}"`,
  applyModifier,
};
