import type { Node } from 'libpg-query';
import type { Option } from '../statement-ast.ts';
import { readExpr } from './expression.ts';
import type { Reader } from './reader.ts';

export function readOptions(reader: Reader, nodes: readonly Node[] = []): Option[] {
  return nodes.map((node) => {
    if (!('DefElem' in node)) throw reader.unknown(node);
    const { defnamespace, defname = '', arg } = node.DefElem;
    const position = reader.position(node.DefElem);
    return { name: defnamespace ? `${defnamespace}.${defname}` : defname, value: arg && readValue(reader, arg), position };
  });
}

function readValue(reader: Reader, node: Node): Option['value'] {
  if ('String' in node) return node.String.sval ?? '';
  if ('Integer' in node) return String(node.Integer.ival ?? 0);
  if ('Float' in node) return node.Float.fval;
  if ('Boolean' in node) return String(node.Boolean.boolval ?? false);
  if ('A_Star' in node) return { all: true };
  if ('List' in node) return reader.strings(node.List.items);
  // The grammar takes a bare word for a type's name.
  if ('TypeName' in node) return reader.strings(node.TypeName.names).join('.');
  return readLiteralText(reader, node);
}

export function readLiteralText(reader: Reader, node: Node): string {
  const literal = readExpr(reader, node);
  if (literal.kind === 'string' || literal.kind === 'number') return literal.text;
  throw reader.refuse('a value other than a word, a string or a number', node);
}
