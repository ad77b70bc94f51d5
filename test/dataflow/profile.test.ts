import { expect, test } from 'vitest';
import { Profile } from '../../src/dataflow/graph/profile.ts';

test("an operator's time leaves out that of the operators that it calls, also when they throw", () => {
  let now = 0;
  const profile = new Profile(() => now);
  const [caller, called] = [profile.meterOf(1), profile.meterOf(2)];
  const fail = () => {
    now += 20;
    throw new Error('failed');
  };
  caller.time(() => {
    now += 1;
    expect(() => called.time(fail)).toThrow('failed');
    now += 2;
  });
  now += 100;
  called.time(() => (now += 300));
  expect([caller.micros, called.micros]).toEqual([3, 320]);
});
