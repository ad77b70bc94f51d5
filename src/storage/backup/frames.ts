/** A backup on its way: frames, each a length, a checksum, a description and then the bytes of its blobs. */
import { type Report, SqlError, SqlState } from '../../sql/errors.ts';
import { decode, encode } from '../codec.ts';
import { crcOf } from '../crc.ts';
import { MIGRATIONS } from '../migrations.ts';

export const FORMAT_VERSION = MIGRATIONS.length + 1;

export type FileName = 'state.db' | 'log.db';
export type Cell = number | string | Buffer | null;

export type Frame =
  | { readonly kind: 'begin'; readonly format: number; readonly identity: string; readonly position: string }
  | { readonly kind: 'rows'; readonly file: FileName; readonly table: string; readonly rows: readonly (readonly Cell[])[] }
  | { readonly kind: 'failure'; readonly report: Report }
  | { readonly kind: 'end'; readonly rows: number };

const MAGIC = Buffer.from('Freshet backup\n');
const HEAD_BYTES = 12;

export function encodeFrame(frame: Frame): Buffer {
  const blobs: Buffer[] = [];
  const describe = (cell: Cell): unknown => {
    if (!Buffer.isBuffer(cell)) return cell;
    blobs.push(cell);
    return [cell.length];
  };
  const description = encode(frame.kind === 'rows' ? { ...frame, rows: frame.rows.map((row) => row.map(describe)) } : frame);
  const bytes = Buffer.concat([Buffer.alloc(HEAD_BYTES), description, ...blobs]);
  bytes.writeUInt32LE(bytes.length, 0);
  bytes.writeUInt32LE(description.length, 8);
  bytes.writeUInt32LE(crcOf(bytes.subarray(8)), 4);
  return frame.kind === 'begin' ? Buffer.concat([MAGIC, bytes]) : bytes;
}

function decodeFrame(bytes: Buffer): Frame {
  if (bytes.length < HEAD_BYTES || bytes.readUInt32LE(4) !== crcOf(bytes.subarray(8))) {
    throw new SqlError(SqlState.DataCorrupted, 'the backup was damaged on its way');
  }
  let at = HEAD_BYTES + bytes.readUInt32LE(8);
  const frame = decode(bytes.subarray(HEAD_BYTES, at)) as Frame;
  const restore = (cell: Cell | [number]): Cell => (Array.isArray(cell) ? bytes.subarray(at, (at += cell[0])) : cell);
  return frame.kind === 'rows' ? { ...frame, rows: frame.rows.map((row) => row.map(restore)) } : frame;
}

/** Leaves out a last frame that is not whole. */
export async function* framesIn(chunks: AsyncIterable<Buffer>): AsyncGenerator<Frame> {
  let held: Buffer[] = [];
  let heldBytes = 0;
  let wanted = MAGIC.length;
  let hasBegun = false;
  for await (const chunk of chunks) {
    held.push(chunk);
    if ((heldBytes += chunk.length) < wanted) continue;
    let bytes = Buffer.concat(held);
    if (!hasBegun) {
      if (!MAGIC.equals(bytes.subarray(0, MAGIC.length))) throw new SqlError(SqlState.ProtocolViolation, 'the answer is not a backup');
      [bytes, hasBegun] = [bytes.subarray(MAGIC.length), true];
    }
    while (bytes.length >= (wanted = bytes.length < HEAD_BYTES ? HEAD_BYTES : bytes.readUInt32LE(0))) {
      yield decodeFrame(bytes.subarray(0, wanted));
      bytes = bytes.subarray(wanted);
    }
    [held, heldBytes] = [[bytes], bytes.length];
  }
}
