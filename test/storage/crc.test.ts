import { createHash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { crcOf } from '../../src/storage/crc.ts';

const noise = createHash('shake256', { outputLength: 600_000 }).digest();
/** Around where folding starts, and where a piece ends. */
const edges = [32_768, 131_072 + 4800, 262_144 + 4800].map((edge) => fc.integer({ min: edge - 40, max: edge + 40 }));

it("gives zlib's CRC-32 for any length, alignment and start", () => {
  fc.assert(
    fc.property(fc.nat(64), fc.oneof(fc.nat(500_000), ...edges), fc.nat(0xffffffff), (start, length, before) => {
      const bytes = noise.subarray(start, start + length);
      expect(crcOf(bytes, before)).toBe(crc32(bytes, before));
    }),
    { seed: 1, numRuns: 500 },
  );
});
