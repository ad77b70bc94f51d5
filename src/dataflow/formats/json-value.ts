import { SqlError, SqlState } from '../../sql/errors.ts';
import { definitionOf, parseValue, valueFromJson } from '../../sql/types/catalog.ts';
import type { DataType, EvalContext } from '../../sql/types/type.ts';
import type { Value } from '../../sql/types/value.ts';
import { isDigit, MINUS, OPEN_BRACE, OPEN_BRACKET, QUOTE } from './ascii.ts';
import { JSON_NULL, jsonString } from './json-cursor.ts';

const INTEGER_TYPES: ReadonlySet<string> = new Set(['int2', 'int4', 'int8']);
/** More digits than any integer type holds. */
const MAX_WHOLE_DIGITS = 40;

/** What a JSON value, already checked by a cursor, means in a column of the type. */
export function jsonValue(bytes: Buffer, start: number, end: number, type: DataType, context: EvalContext): Value {
  const first = bytes[start];
  if (first === JSON_NULL[0]) return null;
  const definition = definitionOf(type);
  if (definition.fromJson) return valueFromJson(bytes.toString('utf8', start, end), type, context) ?? null;
  if (first === QUOTE) return parseValue(jsonString(bytes, start, end), type, context);
  const text = bytes.toString('utf8', start, end);
  const { category, sqlName } = definition;
  if ((first === OPEN_BRACE || first === OPEN_BRACKET) && category !== 'string') {
    const what = first === OPEN_BRACE ? 'object' : 'array';
    throw new SqlError(SqlState.InvalidTextRepresentation, `a JSON ${what} is not a value of type ${sqlName}`, {
      hint: 'A jsonb column takes objects and arrays, and a text column takes their JSON text.',
    });
  }
  const isNumber = first === MINUS || isDigit(first);
  if (isNumber && category === 'datetime') {
    throw new SqlError(SqlState.InvalidDatetimeFormat, `invalid input syntax for type ${sqlName}: "${text}"`, {
      hint: 'A number could count seconds or milliseconds. Send an ISO 8601 string, or load the number into a bigint column.',
    });
  }
  return parseValue(isNumber && INTEGER_TYPES.has(type.name) ? spellWhole(text) : text, type, context);
}

/** Spells a whole number such as 1.0 or 1e3 in plain digits, without rounding. Leaves any other as it is. */
function spellWhole(number: string): string {
  if (!/[.e]/i.test(number)) return number;
  const [, sign, whole, fraction = '', exponent = '0'] = /^(-?)(\d+)(?:\.(\d+))?(?:e(.+))?$/i.exec(number)!;
  const digits = whole + fraction;
  const first = digits.search(/[1-9]/);
  if (first < 0) return '0';
  const point = whole.length + Number(exponent);
  if (point <= first || point - first > MAX_WHOLE_DIGITS || /[1-9]/.test(digits.slice(point))) return number;
  return sign + digits.slice(first, point).padEnd(point - first, '0');
}
