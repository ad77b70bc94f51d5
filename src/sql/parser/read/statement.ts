import type { Node } from 'libpg-query';
import type { Statement, StatementBody } from '../statement-ast.ts';
import { misplacedEmit } from '../lift/clauses.ts';
import { readCreateMaterializedView, readCreateSink, readCreateTable, readDrop } from './definition.ts';
import { featureName } from './feature-names.ts';
import { readOptions } from './options.ts';
import { readQueryStatement } from './query.ts';
import type { Reader } from './reader.ts';
import { readSet, readTransaction } from './session.ts';
import { readCopy, readDelete, readInsert, readUpdate } from './write.ts';

export function readStatement(reader: Reader, node: Node | undefined): Statement {
  const { source, span, lifted } = reader;
  if (!node) throw reader.unknown(node);
  const body = readBody(reader, node);
  if (lifted.emitOnClose !== undefined) throw misplacedEmit(lifted.emitOnClose);
  return { ...body, sql: source.slice(span.start, span.end).trim(), position: source.positionAt(span.start) };
}

function readBody(reader: Reader, node: Node): StatementBody {
  if ('SelectStmt' in node) return readQueryStatement(reader, node);
  if ('InsertStmt' in node) return readInsert(reader, node.InsertStmt);
  if ('UpdateStmt' in node) return readUpdate(reader, node.UpdateStmt);
  if ('DeleteStmt' in node) return readDelete(reader, node.DeleteStmt);
  if ('CopyStmt' in node) return readCopy(reader, node.CopyStmt);
  if ('CreateStmt' in node) return readCreateTable(reader, node.CreateStmt);
  if ('CreateTableAsStmt' in node) return readCreateMaterializedView(reader, node.CreateTableAsStmt);
  if ('ViewStmt' in node) return readCreateSink(reader, node.ViewStmt);
  if ('DropStmt' in node) return readDrop(reader, node.DropStmt);
  if ('TransactionStmt' in node) return readTransaction(reader, node.TransactionStmt);
  if ('VariableSetStmt' in node) return readSet(reader, node.VariableSetStmt);
  if ('VariableShowStmt' in node) return { kind: 'show', name: (node.VariableShowStmt.name ?? '').toLowerCase() };
  if ('CheckPointStmt' in node) return { kind: 'checkpoint' };
  if ('ExplainStmt' in node) {
    const { options, query } = node.ExplainStmt;
    return { kind: 'explain', options: readOptions(reader, options), statement: readStatement(reader, query) };
  }
  throw reader.refuse(featureName(Object.keys(node)[0]));
}
