import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** A heap may always grow to this. */
const SMALL_HEAP_BYTES = 112 << 20;
const HEADROOM_SHARE = 1 / 3;
const LEAST_GROWTH_PERCENT = 25;
/** glibc learns from no block of 32 MB or more. */
const MOST_TAUGHT_BYTES = 30 << 20;
const TAUGHT_SHARE = 1 / 16;
const COLLECTED_BYTES = 6 << 20;
/** Roughly the bytes of code that a WebAssembly function runs before it is optimized. The first is V8's own. */
const TIERING_BUDGET = 1_800_000;
const PARSER_TIERING_BUDGET = 1_000_000_000;

/**
 * Lets the heap grow by a fixed amount between full collections, in step with the budget.
 *
 * Left alone, V8 allows growth in proportion to the heap. A large one then takes up to four times what is live; and since
 * buffers count against the allowance, a load through a small one sets off a full collection every few megabytes.
 */
export function keepHeapHeadroom(memory: number): void {
  let current = 0;
  const adjust = (): void => {
    const used = getHeapStatistics().used_heap_size;
    const headroom = Math.max(SMALL_HEAP_BYTES - used, memory * HEADROOM_SHARE);
    const percent = Math.max(LEAST_GROWTH_PERCENT, 5 * Math.round((20 * headroom) / used));
    if (percent !== current) setFlagsFromString(`--heap-growing-percent=${(current = percent)}`);
  };
  adjust();
  new PerformanceObserver(adjust).observe({ entryTypes: ['gc'] });
}

/**
 * Has glibc keep the memory of a load's buffers for the next ones, rather than hand it to the system and fault it in again.
 * It keeps up to twice the largest block that was ever freed, so this makes one, and never touches it.
 */
export function keepFreedMemory(memory: number): void {
  Buffer.allocUnsafeSlow(Math.min(MOST_TAUGHT_BYTES, Math.floor(memory * TAUGHT_SHARE)));
}

/**
 * Returns a function to be told the bytes of each commit once it is applied, when its buffers are garbage and little else is young.
 * V8 would let 32 MB of them gather, all in fresh pages, and that much may also set off a full collection.
 */
export function collectAfterLoads(): (bytes: number) => void {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc') as (options: { type: 'minor' }) => void;
  setFlagsFromString('--no-expose-gc');
  let gathered = 0;
  return (bytes) => {
    if ((gathered += bytes) < COLLECTED_BYTES) return;
    gathered = 0;
    // By then the writer has its answer.
    setImmediate(collect, { type: 'minor' });
  };
}

/** V8's optimizing compiler takes up to a third of the CPU of a run of seconds. Inlining a third as much, and waiting longer, saves more than it costs. */
export function compileLess(): void {
  setFlagsFromString('--max-inlined-bytecode-size-cumulative=300');
  // Node 20's; later versions decide in another way, and would complain of the flag.
  if (process.versions.v8.startsWith('11.3.')) setFlagsFromString('--interrupt-budget=270000');
}

/**
 * Call before the engine is imported. That brings V8's first full collection, and the parser's memory would bring a second if it came later.
 *
 * The grammar is so large that V8 would take it for hot after a few statements, and spend half a second on optimizing it. So it waits for some thousands.
 */
export async function loadParserFirst(): Promise<void> {
  setFlagsFromString(`--wasm-tiering-budget=${PARSER_TIERING_BUDGET}`);
  await (await import('libpg-query')).loadModule();
  setFlagsFromString(`--wasm-tiering-budget=${TIERING_BUDGET}`);
}

/** The largest budget that leaves V8's heap room for garbage and for what the budget does not count. */
export function mostMemory(): number {
  return Math.floor(getHeapStatistics().heap_size_limit / 2);
}
