import { dayOf, groups } from '../nexmark/model.js';
import { ALL_COUNTS, allCounts, BANDS } from '../nexmark/price-bands.js';

const sql = (day) => `
  SELECT bid_day, ${ALL_COUNTS}
  FROM (SELECT auction, bidder, ${day} AS bid_day, ${BANDS} FROM bid) AS banded
  GROUP BY bid_day`;

export const title = 'bidding statistics';
export const appendOnly = false;
export const freshet = sql(`to_char(date_time, 'YYYY-MM-DD')`);
export const flink = sql(`DATE_FORMAT(date_time, 'yyyy-MM-dd')`);

export function* expected(bids) {
  for (const group of groups(bids, dayOf)) yield [dayOf(group[0]), ...allCounts(group)];
}
