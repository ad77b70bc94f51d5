import type { Statistics } from '../../sql/plan/relation.ts';
import { compareValues } from '../../sql/types/compare.ts';
import type { Row, Value } from '../../sql/types/value.ts';
import { detachValue } from '../../storage/state/stored.ts';

export const SAMPLE_ROWS = 1000;
const KEPT_VALUES = 100;

/** Haas and Stokes's estimate, from the values that the sample holds once and those that it holds at all. */
function estimateDistinct(sorted: readonly Value[], total: number): number {
  let seen = 0;
  let once = 0;
  for (let start = 0, end = 1; start < sorted.length; start = end++) {
    while (end < sorted.length && compareValues(sorted[start], sorted[end]) === 0) end++;
    seen++;
    if (end === start + 1) once++;
  }
  const { length } = sorted;
  return length === 0 ? 0 : Math.round(Math.min(total, (length * seen) / (length - once + (once * length) / total)));
}

/** Each column is worked out when it is first asked for. */
export function statisticsOf(rows: readonly Row[], total: number, width: number): Statistics {
  const columns = Array.from({ length: width }, (_, column) => {
    let known: Statistics['columns'][number] | undefined;
    const measure = (): Statistics['columns'][number] => {
      const values = rows.map((row) => row[column] ?? null).filter((value) => value !== null).toSorted(compareValues);
      const nullShare = rows.length === 0 ? 0 : 1 - values.length / rows.length;
      const kept = Math.min(KEPT_VALUES, values.length);
      const sample = Array.from({ length: kept }, (__, i) => detachValue(values[Math.floor(((i + 0.5) * values.length) / kept)]));
      return { distinct: estimateDistinct(values, total * (1 - nullShare)), nullShare, sample };
    };
    return {
      get distinct(): number {
        return (known ??= measure()).distinct;
      },
      get nullShare(): number {
        return (known ??= measure()).nullShare;
      },
      get sample(): readonly Value[] {
        return (known ??= measure()).sample;
      },
    };
  });
  return { rows: total, columns };
}
