import { SqlError, SqlState } from '../sql/errors.ts';
import { crcOf } from './crc.ts';

export type Checksummed<Row> = Row & { readonly checksum: number };

type Field = number | null | undefined;

const MOST_FIELDS = 16;
/** Stands for NULL, which is also how SQLite stores NaN. */
const ABSENT = Number.MIN_VALUE;
const scratch = Buffer.alloc(8 * MOST_FIELDS);
const prefixes = Array.from({ length: MOST_FIELDS + 1 }, (_, count) => scratch.subarray(0, 8 * count));

/**
 * The CRC-32 of a row: its numbers as little-endian doubles, then its bytes. SQLite checks its own structure but not what it
 * holds for us, and a value under the wrong key is as bad as a wrong value. Damage can put any type in any column.
 */
export function checksumOf(fields: readonly Field[], ...contents: readonly (Uint8Array | string | null)[]): number {
  // SQLite does not keep the sign of a zero.
  fields.forEach((field, i) => scratch.writeDoubleLE(typeof field === 'number' && !Number.isNaN(field) ? field + 0 : ABSENT, 8 * i));
  let checksum = crcOf(prefixes[fields.length]);
  for (const content of contents) if ((content instanceof Uint8Array || typeof content === 'string') && content.length > 0) checksum = crcOf(content, checksum);
  return checksum;
}

export function damaged(path: string, reason: string, hint = 'Restore the data directory from a backup.'): SqlError {
  return new SqlError(SqlState.DataCorrupted, `"${path}" is damaged: ${reason}`, { hint });
}

export function verify(path: string, { checksum }: Checksummed<unknown>, computed: number): void {
  if (checksum !== computed) throw damaged(path, 'a checksum does not match');
}
