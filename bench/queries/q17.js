import { dayOf, groups } from '../nexmark/model.js';
import { BANDS, counts, countsSql } from '../nexmark/price-bands.js';

const sql = (day, mean) => `
  SELECT auction, bid_day, ${countsSql('*', 'bids')},
    min(price) AS lowest, max(price) AS highest, ${mean} AS mean_price, sum(price) AS turnover
  FROM (SELECT auction, price, ${day} AS bid_day, ${BANDS} FROM bid) AS banded
  GROUP BY auction, bid_day`;

export const title = 'auction statistics';
export const appendOnly = false;
// Flink's average of integers is an integer.
export const freshet = sql(`to_char(date_time, 'YYYY-MM-DD')`, 'trunc(avg(price))');
export const flink = sql(`DATE_FORMAT(date_time, 'yyyy-MM-dd')`, 'avg(price)');

export function* expected(bids) {
  for (const group of groups(bids, (bid) => `${bid.auction} ${dayOf(bid)}`)) {
    const prices = group.map((bid) => bid.price).sort((a, b) => a - b);
    const sum = prices.reduce((a, b) => a + b);
    yield [group[0].auction, dayOf(group[0]), ...counts(group), prices[0], prices.at(-1), Math.floor(sum / prices.length), sum];
  }
}
