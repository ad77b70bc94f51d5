import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';

const HEADROOM_BYTES = 80 << 20;

/**
 * Lets a small heap grow by `HEADROOM_BYTES` between full collections.
 *
 * V8 allows growth in proportion to the heap, but counts buffers against it, so a load through a small heap sets off a
 * full collection every few megabytes. A fixed percentage would let a large heap balloon; 0 leaves that one to V8.
 */
export function keepHeapHeadroom(): void {
  let current = 0;
  const adjust = (): void => {
    const percent = 100 * Math.floor(HEADROOM_BYTES / getHeapStatistics().used_heap_size);
    if (percent !== current) setFlagsFromString(`--heap-growing-percent=${(current = percent)}`);
  };
  adjust();
  new PerformanceObserver(adjust).observe({ entryTypes: ['gc'] });
}
