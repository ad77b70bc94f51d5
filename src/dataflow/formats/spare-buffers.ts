// A load fills buffers only to copy them into the log. Left to the collector, they would be cold memory each time, and hasten it.

/** Smaller ones are cheap to make. */
const LEAST_BYTES = 16 << 10;
/** One load needs about 10 MB. */
const MOST_SPARE_BYTES = 16 << 20;
/** Whoever keeps a buffer should not keep much spare room with it. */
const MOST_OVERSIZE = 3;

/** The oldest first. */
const spares: ArrayBufferLike[] = [];
let spareBytes = 0;

/** It has at least that many bytes, with anything in them. */
export function takeBuffer(bytes: number): ArrayBufferLike {
  let best = -1;
  for (let i = 0; i < spares.length; i++) {
    const { byteLength } = spares[i];
    if (byteLength >= bytes && byteLength <= (best < 0 ? MOST_OVERSIZE * bytes : spares[best].byteLength)) best = i;
  }
  if (best < 0) return Buffer.allocUnsafeSlow(8 * Math.ceil(bytes / 8)).buffer;
  spareBytes -= spares[best].byteLength;
  return spares.splice(best, 1)[0];
}

/** Requires: it came from `takeBuffer`, and nobody will read it again. */
export function spareBuffer(buffer: ArrayBufferLike): void {
  if (buffer.byteLength < LEAST_BYTES) return;
  spares.push(buffer);
  for (spareBytes += buffer.byteLength; spareBytes > MOST_SPARE_BYTES; ) spareBytes -= spares.shift()!.byteLength;
}
