// Where things lie in the scanner's memory. Pages that are never touched cost nothing.

/** The most input that the scanner holds at once. */
export const WINDOW_BYTES = 2 ** 20;
/** A cell holds one value: a double, or where a text starts and its length. A NULL's is zero. */
export const CELL_COUNT = 2 ** 16;
/** For texts that do not stand in the input as they are. */
export const HEAP_BYTES = 2 ** 20;
/** Reads and writes may run this far past the end of what they are after. */
const SLACK_BYTES = 128;

/** Lays areas out one after the other, each aligned to its own size or to 16 bytes. */
function arrange<Name extends string>(sizes: Record<Name, number>): Record<Name | 'size', number> {
  let at = 0;
  const places = Object.entries<number>(sizes).map(([name, size]) => {
    const start = Math.ceil(at / Math.min(size, 16)) * Math.min(size, 16);
    at = start + size;
    return [name, start];
  });
  return { ...Object.fromEntries(places), size: at } as Record<Name | 'size', number>;
}

export const MEMORY = arrange({
  /** No row may start at or after this address. */
  stopAt: 4,
  hasNulls: 4,
  /** The greatest control character, 16 times. */
  lastControl: 16,
  /** Ten to the powers 0 to 18, as i64. */
  powers: 8 * 19,
  input: WINDOW_BYTES + SLACK_BYTES,
  heap: HEAP_BYTES + SLACK_BYTES,
  cells: 8 * CELL_COUNT,
  nulls: CELL_COUNT,
  /** For each row, the address after it and the index of its layout. */
  rows: 8 * CELL_COUNT,
  /** One text column, as `gather` leaves it. */
  offsets: 4 * CELL_COUNT,
  text: WINDOW_BYTES + HEAP_BYTES + SLACK_BYTES,
  /** The address of each layout's first step, then the steps and the bytes that they compare. */
  layouts: 4 * 2 ** 20,
});

/** One step of a layout, which `Step` describes. A byte that is absent is −1. */
export const STEP = arrange({
  kind: 4,
  /** The index of the first cell of its field. */
  cell: 4,
  isLast: 4,
  /** The address of a table: by a value's first byte, its `LANE`. */
  lanes: 4,
  takesNull: 4,
  nullText: 4,
  nullLength: 4,
  nullStart: 4,
  quote: 4,
  padding: 4,
  leastBare: 4,
  doubtfulLength: 4,
  frame: 4,
  frameLength: 4,
  frameStart: 4,
  /** The same, if that is the whole frame. */
  shortFrame: 4,
  optional: 4,
  /** Two bytes that may follow a whole value, as `frameStart` may. */
  enders: 8,
  /** Outside quotes, and inside them. */
  points: 8,
  /** The most bytes of a text, or digits of a fraction. */
  longest: 4,
  withZone: 4,
  needsOffset: 4,
  /** The greatest number, as an i64 without its point. */
  greatest: 8,
  /** What the last `YYYY-MM-DD HH:MM` means, in seconds as an i64, and its text. */
  minute: 8,
  minuteText: 16,
  /** Two bytes outside quotes, and two inside them, each repeated 16 times. */
  stops: 64,
});

export const KIND = { text: 0, integer: 1, float8: 2, float4: 3, timestamp: 4, date: 5, boolean: 6, other: 7, nothing: 8, omitted: 9 } as const;

/** The commonest values need few checks beyond what their first byte has shown. Whatever a lane does not take goes the general way. */
export const LANE = { general: 0, text: 1, quotedText: 2, integer: 3, float: 4, timestamp: 5 } as const;
