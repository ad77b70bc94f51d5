// CRC-32, several times faster than zlib's on long input.
//
// Its polynomial divides x^300 + x^155 + x^117 + x^89 + 1, and so that to the power of 128. A block of 128 bits can therefore
// be dropped without changing the CRC, if it is XORed into four later blocks. Only the last 300 blocks are left for zlib.
import { crc32 } from 'node:zlib';
import { type Instance, instantiate } from '../wasm/instance.ts';

const BLOCK_BYTES = 16;
const REACH = 300 * BLOCK_BYTES;
const DISTANCES = [0, 89, 117, 155].map((power) => REACH - power * BLOCK_BYTES);
const PIECE_BYTES = 128 << 10;
const LEAST_FOLDED_BYTES = 32 << 10;
/** In memory, the last blocks that were dropped come first, and then a piece. The end of the input lies apart, behind zeros. */
const END_AT = 2 * REACH;

const fromEarlier = (block: string, distance: number): string => `(v128.xor ${block} (v128.load offset=${REACH - distance} $at))`;

const FOLD = `
(func $fold (param $length $shift) (local $at $block)
  (loop $next
    (local.set $block (i32.add $at $shift))
    (v128.store $block ${DISTANCES.reduce(fromEarlier, '(v128.load $block)')})
    (br_if $next (i32.lt_u (local.tee $at (i32.add $at ${BLOCK_BYTES})) $length))))`;

let folder: Instance<{ fold: (length: number, address: number) => void }> | null | undefined;

/** Goes on from the CRC of what came before. */
export function crcOf(bytes: Uint8Array | string, before = 0): number {
  if (typeof bytes === 'string' || bytes.length < LEAST_FOLDED_BYTES) return crc32(bytes, before);
  if (folder === undefined) folder = instantiate(FOLD, REACH + PIECE_BYTES) ?? null;
  if (folder === null) return crc32(bytes, before);
  const { exports: { fold }, memory } = folder;
  const dropped = bytes.length - REACH - (bytes.length % BLOCK_BYTES);
  memory.fill(0, 0, REACH);
  for (let at = 0; at < dropped; at += PIECE_BYTES) {
    const length = Math.min(PIECE_BYTES, dropped - at);
    memory.set(bytes.subarray(at, at + length), REACH);
    if (at === 0) memory.writeInt32LE(memory.readInt32LE(REACH) ^ ~before, REACH);
    fold(length, REACH);
    memory.copyWithin(0, length, length + REACH);
  }
  memory.fill(0, REACH, END_AT).set(bytes.subarray(dropped), END_AT);
  fold(REACH, END_AT);
  // zlib inverts what it is given, and the register must start empty.
  return crc32(memory.subarray(END_AT, END_AT + bytes.length - dropped), 0xffffffff);
}
