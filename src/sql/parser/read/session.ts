/** Transactions and settings. */
import type { Node, TransactionStmt, VariableSetStmt } from 'libpg-query';
import { notSupported } from '../../errors.ts';
import type { TransactionModes } from '../../plan/command.ts';
import type { StatementBody } from '../statement-ast.ts';
import { featureName } from './feature-names.ts';
import { readLiteralText, readOptions } from './options.ts';
import type { Reader } from './reader.ts';

export function readTransaction(reader: Reader, node: TransactionStmt): StatementBody {
  const { kind = 'TRANS_STMT_BEGIN' } = node;
  switch (kind) {
    case 'TRANS_STMT_BEGIN':
    case 'TRANS_STMT_START':
      return {
        kind: 'begin',
        tag: kind === 'TRANS_STMT_BEGIN' ? 'BEGIN' : 'START TRANSACTION',
        modes: readModes(reader, node.options),
      };
    case 'TRANS_STMT_COMMIT':
    case 'TRANS_STMT_ROLLBACK':
      reader.allow(node, ['kind']);
      return { kind: kind === 'TRANS_STMT_COMMIT' ? 'commit' : 'rollback' };
    default:
      throw reader.refuse(featureName(kind));
  }
}

/** [NOT] DEFERRABLE means nothing below SERIALIZABLE, as in Postgres. */
function readModes(reader: Reader, nodes: readonly Node[] | undefined): TransactionModes {
  let modes: TransactionModes = {};
  for (const { name, value, position } of readOptions(reader, nodes)) {
    if (name === 'transaction_read_only') modes = { readOnly: value === '1' };
    if (name === 'transaction_isolation' && typeof value === 'string' && value !== 'read committed') {
      throw notSupported(`isolation level ${value.toUpperCase()}`, { position, hint: 'Transactions are READ COMMITTED.' });
    }
  }
  return modes;
}

export function readSet(reader: Reader, node: VariableSetStmt): StatementBody {
  const name = (node.name ?? '').toLowerCase();
  const local = node.is_local ?? false;
  switch (node.kind) {
    case 'VAR_SET_VALUE':
      return { kind: 'set', name, value: (node.args ?? []).map((arg) => readLiteralText(reader, arg)).join(', '), local };
    case 'VAR_SET_DEFAULT':
      return { kind: 'set', name, local };
    case 'VAR_RESET':
      return { kind: 'reset', name };
    case 'VAR_RESET_ALL':
      return { kind: 'reset' };
    case 'VAR_SET_MULTI':
      return readSetTransaction(reader, name, node);
    default:
      throw reader.refuse('SET … FROM CURRENT');
  }
}

/** SET TRANSACTION and SET SESSION CHARACTERISTICS are spellings of settings. */
function readSetTransaction(reader: Reader, spelling: string, node: VariableSetStmt): StatementBody {
  if (spelling === 'transaction snapshot') throw reader.refuse('SET TRANSACTION SNAPSHOT');
  const { readOnly } = readModes(reader, node.args);
  const prefix = spelling === 'transaction' ? 'transaction' : 'default_transaction';
  const local = spelling === 'transaction' || (node.is_local ?? false);
  if (readOnly === undefined) return { kind: 'set', name: `${prefix}_isolation`, value: 'read committed', local };
  return { kind: 'set', name: `${prefix}_read_only`, value: readOnly ? 'on' : 'off', local };
}
