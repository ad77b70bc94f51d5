import { notSupported } from '../errors.ts';
import type { SqlRecord } from './composite.ts';
import { int32s, lengthPrefixed } from './forms.ts';
import { checkLength, joinTexts } from './text-limits.ts';
import type { EvalContext, TypeDefinition, TypeName } from './type.ts';

function quoted(text: string): string {
  checkLength(text.length);
  return /^$|["\\(), \t-\r]/.test(text) ? `"${text.replace(/["\\]/g, '$&$&')}"` : text;
}

function refuseInput(): never {
  throw notSupported('input of anonymous composite types');
}

export function recordType(definitionOf: (name: TypeName) => TypeDefinition): TypeDefinition {
  return {
    name: 'record',
    sqlName: 'record',
    oid: 2249,
    size: -1,
    category: 'record',
    parse: refuseInput,
    format: ({ items, fields }: SqlRecord, context: EvalContext) =>
      `(${joinTexts(items, ',', (item, index) => (item === null ? '' : quoted(definitionOf(fields[index].type).format(item, context))))})`,
    decodeBinary: refuseInput,
    encodeBinary: ({ items, fields }: SqlRecord) => Buffer.concat([
      int32s([items.length]),
      ...items.flatMap((item, index) => {
        const definition = definitionOf(fields[index].type);
        return [int32s([definition.oid]), ...lengthPrefixed(item === null ? null : definition.encodeBinary(item))];
      }),
    ]),
    toJson: ({ items, fields }: SqlRecord) => `{${joinTexts(items, ',', (item, index) =>
      `${JSON.stringify(fields[index].name)}:${item === null ? 'null' : definitionOf(fields[index].type).toJson(item)}`)}}`,
  };
}
