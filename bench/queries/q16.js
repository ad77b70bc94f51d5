import { dayOf, groups } from '../nexmark/model.js';
import { ALL_COUNTS, allCounts, BANDS } from '../nexmark/price-bands.js';

const sql = (day, minute) => `
  SELECT channel, bid_day, max(bid_minute) AS last_minute, ${ALL_COUNTS}
  FROM (SELECT channel, auction, bidder, ${day} AS bid_day, ${minute} AS bid_minute, ${BANDS} FROM bid) AS banded
  GROUP BY channel, bid_day`;

export const title = 'channel statistics';
export const appendOnly = false;
export const freshet = sql(`to_char(date_time, 'YYYY-MM-DD')`, `to_char(date_time, 'HH24:MI')`);
export const flink = sql(`DATE_FORMAT(date_time, 'yyyy-MM-dd')`, `DATE_FORMAT(date_time, 'HH:mm')`);

export function* expected(bids) {
  for (const group of groups(bids, (bid) => `${bid.channel} ${dayOf(bid)}`)) {
    const last = group.reduce((a, b) => (b.ms > a.ms ? b : a));
    yield [last.channel, dayOf(last), last.time.slice(11, 16), ...allCounts(group)];
  }
}
