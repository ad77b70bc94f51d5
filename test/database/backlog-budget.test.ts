import { expect, test } from 'vitest';
import { Batch } from '../../src/dataflow/batch/batch.ts';
import { BacklogBudget } from '../../src/server/database/backlog-budget.ts';
import { SubscriptionFeed } from '../../src/server/database/subscription-feed.ts';
import type { SqlError } from '../../src/sql/errors.ts';

const ROW = Batch.fromRows([['x'.repeat(1000)]], 1);

function step(feed: SubscriptionFeed, position: number) {
  try {
    feed.sink.output.push(ROW);
    feed.finishStep(position);
  } catch (error) {
    feed.fail(error as SqlError);
  }
}

test('stalled subscribers share one budget, and one that keeps up is spared', () => {
  const budget = new BacklogBudget(100_000);
  const [prompt, ...stalled] = Array.from({ length: 11 }, () => Object.assign(new SubscriptionFeed(true, budget, () => {}), { isPaced: false }));
  for (let position = 1; position <= 150; position++) {
    for (const feed of [...stalled, prompt]) if (!feed.hasOverflowed) step(feed, position);
    expect(prompt.takeStep().size).toBe(1);
    prompt.forgetTaken();
    expect(stalled.filter((feed) => !feed.hasOverflowed).length * position).toBeLessThanOrEqual(100);
  }
  expect(stalled.every((feed) => feed.hasOverflowed)).toBe(true);
});
