export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export const geometricMean = (values) => Math.exp(values.reduce((total, value) => total + Math.log(value), 0) / values.length);

/** Of several runs: the median times, and the highest peak. */
export function summarize(runs) {
  const all = (field) => runs.map((run) => run[field]);
  return { wall: median(all('wall')), cpu: median(all('cpu')), peakMb: Math.max(...all('peakMb')) };
}
