import { SqlError } from '../../../sql/errors.ts';
import type { Value } from '../../../sql/types/value.ts';
import { type Instance, instantiate } from '../../../wasm/instance.ts';
import { SPACE } from '../ascii.ts';
import type { Window } from '../window.ts';
import { DECLINED, type Layout } from './layout.ts';
import { CELL_COUNT, HEAP_BYTES, MEMORY, STEP } from './memory.ts';
import { SCAN_ROWS } from './scan-rows.ts';
import { SCAN_VALUES } from './scan-values.ts';
import { FIRST_STEP, type ScannedField, writeLayouts, type WrittenStep } from './write-layouts.ts';

interface Exports {
  readonly rows: (at: number, most: number, layouts: number) => number;
  readonly gather: (cell: number, count: number, base: number) => number;
}

/** Whoever takes the rows. */
export interface ScanTarget {
  readonly fields: readonly ScannedField[];
  /** The value of a field that a row omits. It may throw a SqlError to decline. */
  fallback(field: number): Value;
  /** Takes a value that no cell can hold. `row` counts from the start of the scan. */
  setAside(field: number, row: number, value: Value): void;
}

let shared: Scanner | null | undefined;

/** The thread's one scanner; none on a processor that lacks the vector instructions. */
export function sharedScanner(): Scanner | undefined {
  if (shared === undefined) {
    const unusual = (step: number, at: number, row: number): number => shared!.readUnusual(step, at, row);
    const instance = instantiate<Exports>(SCAN_ROWS + SCAN_VALUES, MEMORY.size, { unusual });
    shared = instance ? new Scanner(instance) : null;
  }
  return shared ?? undefined;
}

/**
 * The fast path of every text format: reads runs of rows into cells, by WebAssembly, which is quick from its first row
 * and looks at 16 bytes at a time. What a scan has read must be copied out before the next, which may be another load's.
 */
export class Scanner {
  /** The rows of the last scan. */
  count = 0;
  /** What fallbacks have added to them, beyond the bytes of the input. */
  addedBytes = 0;
  /** Whether the scan ended at a row that it could not read. */
  hasDeclined = false;
  readonly #exports: Exports;
  readonly #bytes: Buffer;
  readonly #words: Uint32Array;
  readonly #doubles: Float64Array;
  #target!: ScanTarget;
  #layouts: readonly Layout[] = [];
  #layoutCount = 0;
  #steps: readonly WrittenStep[] = [];
  #stride = 0;
  #window!: Window;
  /** From a position in the window to its address. */
  #shift = 0;
  #heapUsed = 0;

  constructor({ exports, memory }: Instance<Exports>) {
    this.#exports = exports;
    this.#bytes = memory;
    this.#words = new Uint32Array(memory.buffer);
    this.#doubles = new Float64Array(memory.buffer);
    memory.fill(SPACE - 1, MEMORY.lastControl, MEMORY.lastControl + 16);
    for (let power = 0; power <= 18; power++) this.#bytes.writeBigInt64LE(10n ** BigInt(power), MEMORY.powers + 8 * power);
  }

  /** Reads up to `mostRows` from `start` on, and stops once they have `mostBytes`. Returns how many. Layouts may be added to their list, but never changed. */
  scan(target: ScanTarget, layouts: readonly Layout[], window: Window, start: number, mostRows: number, mostBytes: number): number {
    if (target !== this.#target || layouts !== this.#layouts || layouts.length !== this.#layoutCount) {
      this.#stride = Math.floor(CELL_COUNT / (target.fields.length + 1));
      this.#steps = writeLayouts(this.#bytes, layouts, target.fields, this.#stride);
      this.#target = target;
      this.#layouts = layouts;
      this.#layoutCount = layouts.length;
    }
    if (window !== this.#window) {
      this.#window = window;
      this.#shift = MEMORY.input - window.start;
      this.#bytes[MEMORY.input + window.bytes.copy(this.#bytes, MEMORY.input, window.start)] = 0;
    }
    const words = this.#words;
    const most = Math.min(mostRows, this.#stride);
    words[MEMORY.stopAt / 4] = Math.min(window.bytes.length, start + mostBytes) + this.#shift;
    words[MEMORY.hasNulls / 4] = this.#heapUsed = this.addedBytes = 0;
    const count = (this.count = this.#exports.rows(start + this.#shift, most, layouts.length));
    this.hasDeclined = count < most && (count > 0 ? this.endOf(count - 1) : start) + this.#shift < words[MEMORY.stopAt / 4];
    return count;
  }

  /** The position after one of the rows. */
  endOf(row: number): number {
    return this.#words[MEMORY.rows / 4 + 2 * row] - this.#shift;
  }

  layoutOf(row: number): Layout {
    return this.#layouts[this.#words[MEMORY.rows / 4 + 2 * row + 1]];
  }

  numbers(field: number): Float64Array {
    return new Float64Array(this.#doubles.buffer, MEMORY.cells + 8 * field * this.#stride, this.count);
  }

  /** Absent if no field has any. */
  nulls(field: number): Uint8Array | undefined {
    return this.#words[MEMORY.hasNulls / 4] ? new Uint8Array(this.#doubles.buffer, MEMORY.nulls + field * this.#stride, this.count) : undefined;
  }

  /** Also sets `offsets` after `row` to where each text ends, given that the first starts at `offsets[row]`. */
  texts(field: number, offsets: Uint32Array, row: number): Uint8Array {
    const { buffer } = this.#doubles;
    const length = this.#exports.gather(MEMORY.cells + 8 * field * this.#stride, this.count, offsets[row]);
    offsets.set(new Uint32Array(buffer, MEMORY.offsets, this.count), row + 1);
    return new Uint8Array(buffer, MEMORY.text, length);
  }

  /** For the scanner's own loop. */
  readUnusual(address: number, at: number, row: number): number {
    const { layout, index, field } = this.#steps[(address - FIRST_STEP) / STEP.size];
    try {
      if (index === undefined) return this.#fill(field, row) ? at : DECLINED;
      const read = layout.readUnusual(this.#window.bytes, at - this.#shift, index);
      return read && (field < 0 || this.#set(field, row, read.value)) ? read.end + this.#shift : DECLINED;
    } catch (error) {
      if (error instanceof SqlError) return DECLINED;
      throw error;
    }
  }

  #fill(field: number, row: number): boolean {
    const value = this.#target.fallback(field);
    if (!this.#set(field, row, value)) return false;
    const added = typeof value === 'string' ? value.length : 0;
    this.addedBytes += added;
    this.#words[MEMORY.stopAt / 4] -= Math.min(added, this.#words[MEMORY.stopAt / 4]);
    return true;
  }

  #set(field: number, row: number, value: Value): boolean {
    const { form: { kind }, notNull } = this.#target.fields[field];
    if (value === null && notNull) return false;
    const index = field * this.#stride + row;
    const cell = MEMORY.cells + 8 * index;
    this.#doubles[cell / 8] = 0;
    this.#bytes[MEMORY.nulls + index] = value === null ? 1 : 0;
    if (kind === 'other' || typeof value === 'bigint') this.#target.setAside(field, row, value);
    else if (value === null) this.#words[MEMORY.hasNulls / 4] = 1;
    else if (kind !== 'text') this.#doubles[cell / 8] = Number(value);
    else {
      if (this.#heapUsed + 3 * (value as string).length > HEAP_BYTES) return false;
      this.#words[cell / 4] = MEMORY.heap + this.#heapUsed;
      this.#heapUsed += this.#words[cell / 4 + 1] = this.#bytes.write(value as string, MEMORY.heap + this.#heapUsed);
    }
    return true;
  }
}
