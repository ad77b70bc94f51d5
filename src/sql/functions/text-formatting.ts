/** Functions that build text from values of any type. */
import { SqlError, SqlState } from '../errors.ts';
import { characterCount } from '../types/code-points.ts';
import { invalidParameter, invalidSyntax } from '../types/forms.ts';
import { scalar, type Traits } from './define.ts';
import type { ScalarFunction } from './function.ts';
import { quoteIdentifier, quoteLiteral } from './quoting.ts';
import { checkLength, TextBuilder } from '../types/text-limits.ts';

type Printed = string | null;

const PRINTS_ALL: Traits = { variadic: true, acceptsNull: true, printsArguments: true };
/** `%[position$][-][width | *[position$]]type`, or a run of plain text. */
const SPECIFIER = /[^%]+|%%|%(?:(\d+)\$)?(-*)(?:(\*)(?:(\d+)\$)?|(\d+))?(.?)/gsu;

function concatWithSeparator(separator: Printed, ...values: Printed[]): Printed {
  if (separator === null) return null;
  const present = values.filter((value) => value !== null);
  checkLength(present.reduce((length, value) => length + value.length + separator.length, 0));
  return present.join(separator);
}

function checked(text: string): string {
  checkLength(text.length);
  return text;
}

function convert(type: string, value: Printed): string {
  if (type === 's') return value ?? '';
  if (type === 'L') return quoteLiteral(value);
  if (value === null) throw new SqlError(SqlState.NullValueNotAllowed, 'null values cannot be formatted as an SQL identifier');
  return quoteIdentifier(value);
}

function format(template: Printed, ...values: Printed[]): Printed {
  if (template === null) return null;
  let next = 0;
  const take = (position: string | undefined): Printed => {
    if (position !== undefined) next = Number(position) - 1;
    if (next < 0) throw invalidParameter('format specifies argument 0, but arguments are numbered from 1');
    if (next >= values.length) throw invalidParameter('too few arguments for format()');
    return values[next++];
  };
  const result = new TextBuilder();
  for (const [token, position, minus, star, widthPosition, digits, type] of template.matchAll(SPECIFIER)) {
    if (type === undefined) {
      result.add(token === '%%' ? '%' : token);
      continue;
    }
    if (!/^[sIL]$/.test(type)) {
      throw invalidParameter(type === '' ? 'unterminated format() type specifier' : `unrecognized format() type specifier "${type}"`);
    }
    const widthText = (star ? take(widthPosition) : digits) ?? '0';
    if (!/^\s*[+-]?\d+\s*$/.test(widthText)) throw invalidSyntax('integer', widthText);
    const width = Number(widthText);
    checkLength(Math.abs(width));
    const text = convert(type, take(position));
    const padding = ' '.repeat(Math.max(Math.abs(width) - characterCount(text), 0));
    result.add(minus !== '' || width < 0 ? text + padding : padding + text);
  }
  return result.finish();
}

export const textFormatting: readonly ScalarFunction[] = [
  scalar('concat', ['any'], 'text', (...values: Printed[]) => concatWithSeparator('', ...values), PRINTS_ALL),
  scalar('concat_ws', ['text', 'any'], 'text', concatWithSeparator, PRINTS_ALL),
  scalar('format', ['text'], 'text', format),
  scalar('format', ['text', 'any'], 'text', format, PRINTS_ALL),
  scalar('quote_ident', ['text'], 'text', (name: string) => checked(quoteIdentifier(name))),
  ...(['text', 'bool', 'any'] as const).flatMap((type) =>
    ['quote_literal', 'quote_nullable'].map((name) =>
      scalar(name, [type], 'text', (value: Printed | boolean) => checked(quoteLiteral(value === null ? null : String(value))), {
        acceptsNull: name === 'quote_nullable',
        printsArguments: type === 'any',
      }))),
];
