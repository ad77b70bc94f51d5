import { expect, test } from 'vitest';
import { seededRandom, temporaryDirectory } from '../support/database.ts';
import { openStore } from './support.ts';

const sorted = (model: Map<number, number>) => [...model].toSorted(([a], [b]) => a - b);
const keyOf = (n: number) => [Math.floor(n / 100), n % 100];
const flat = ([[high, low], value]: [readonly unknown[], number]) => [(high as number) * 100 + (low as number), value];

test.each([
  ['in memory', 1 << 30, 12_000],
  ['past memory', 20_000, 2500],
])('an ordered map and its snapshots agree with a sorted list, %s', async (_, budget, steps) => {
  const random = seededRandom(budget);
  const below = (limit: number) => Math.floor(random() * limit);
  const { store, space } = await openStore(temporaryDirectory(), budget);
  const map = space.orderedMap<number>(0);
  const model = new Map<number, number>();
  let earlier = { snapshot: map.snapshot(), model: new Map(model) };
  for (let step = 1; step <= steps; step++) {
    // It grows for the first half, deep enough to split branches, and then empties.
    for (let i = 0; i < 3; i++) {
      const n = below(steps);
      if (random() < (step < steps / 2 ? 0.9 : 0.02)) {
        map.set(keyOf(n), step);
        model.set(n, step);
      } else {
        map.delete(keyOf(n));
        model.delete(n);
      }
    }
    if (step % 20 === 0) store.trim();
    if (step % 250 !== 0) continue;
    const entries = sorted(model);
    const n = below(steps);
    const prefix = Math.floor(n / 100);
    const seen = (entry: [readonly unknown[], number] | undefined) => entry && flat(entry);
    expect(map.size).toBe(model.size);
    expect(Array.from(map.entries(), flat)).toEqual(entries);
    expect(map.get(keyOf(n))).toBe(model.get(n));
    expect(seen(map.first({ probe: keyOf(n), inclusive: false }))).toEqual(entries.find(([k]) => k > n));
    expect(seen(map.last({ probe: keyOf(n), inclusive: true }))).toEqual(entries.findLast(([k]) => k <= n));
    expect(seen(map.first({ probe: [prefix], inclusive: true }))).toEqual(entries.find(([k]) => k >= prefix * 100));
    expect(seen(map.last({ probe: [prefix], inclusive: false }))).toEqual(entries.findLast(([k]) => k < prefix * 100));
    expect(Array.from(map.entries({ probe: [prefix], inclusive: false }), flat)).toEqual(entries.filter(([k]) => k >= prefix * 100 + 100));
    expect(Array.from(map.entries({ probe: keyOf(n), inclusive: false }, true), flat)).toEqual(entries.filter(([k]) => k < n).toReversed());

    const snapshot = map.snapshot();
    expect(Array.from(earlier.snapshot.entries(), flat)).toEqual(sorted(earlier.model));
    for (const [key, value, sign] of snapshot.changesSince(earlier.snapshot, ([, a], [, b]) => a === b)) {
      const [k] = flat([key, value]);
      expect(earlier.model.get(k)).toBe(sign < 0 ? value : undefined);
      if (sign < 0) earlier.model.delete(k);
      else earlier.model.set(k, value);
    }
    expect(sorted(earlier.model)).toEqual(entries);
    earlier.snapshot.release();
    earlier = { snapshot, model: new Map(model) };
  }
  const taken = [];
  for (let run; (run = map.takeThrough([steps])); ) taken.push(...run[1]);
  expect(taken).toEqual(sorted(model).map(([, value]) => value));
  expect(map.first()).toBeUndefined();
  expect(space.handles[0].entries.size).toBeLessThanOrEqual(budget === 1 << 30 ? 1 : 100);
});
