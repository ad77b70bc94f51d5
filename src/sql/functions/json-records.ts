/** `jsonb_to_recordset` and kin, whose columns the query lists. */
import { definitionOf, parseValue, valueFromJson } from '../types/catalog.ts';
import type { Jsonb } from '../types/composite.ts';
import type { DataType, EvalContext } from '../types/type.ts';
import type { Row, Value } from '../types/value.ts';
import { ClocklessContext } from './casts.ts';
import { table } from './define.ts';
import { madeId } from './directory.ts';
import type { TableFunction } from './function.ts';
import { JSON_FORM, JSONB_FORM, type JsonForm, membersOf } from './json-access.ts';

type Columns = readonly { readonly name: string; readonly type: DataType }[];

export function isRecordFunctionName(name: string): boolean {
  return /^jsonb?_to_record(set)?$/.test(name);
}

function reader<Json extends string | Jsonb>(form: JsonForm<Json>, name: string, columns: Columns): TableFunction {
  const read = (part: Json | undefined, type: DataType, context: EvalContext): Value => {
    if (part === undefined || form.kind(part) === 'null') return null;
    const text = form.text(part) ?? '';
    if (!definitionOf(type).fromJson) return parseValue(text, type, context);
    return valueFromJson(form.kind(part) === 'string' ? JSON.stringify(text) : text, type, context) ?? null;
  };
  const evaluate = ({ timeZone }: EvalContext, value: Json): Row[] => {
    const context = new ClocklessContext(timeZone);
    const objects = name.endsWith('set') ? membersOf(form, value, 'array', `call ${name} on`).map(([, object]) => object) : [value];
    return objects.map((object) => {
      const fields = new Map(membersOf(form, object, 'object', 'make a record of'));
      return columns.map((column) => read(fields.get(column.name), column.type, context));
    });
  };
  const results = columns.map((column) => ({ name: column.name, type: column.type.name }));
  return { ...table(name, [form.type], results, evaluate, { reads: 'timeZone' }), id: madeId('records', name, columns) };
}

/** Requires: `isRecordFunctionName(name)`. */
export function recordFunction(name: string, columns: Columns): TableFunction {
  return name.startsWith('jsonb') ? reader(JSONB_FORM, name, columns) : reader(JSON_FORM, name, columns);
}
