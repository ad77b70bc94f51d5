import { euros, timestampText } from '../nexmark/model.js';

export const title = 'calculation';
export const appendOnly = true;
// Built-in functions count the letter c, where Nexmark has a user function.
export const freshet = `
  SELECT auction, bidder, price_eur,
    CASE WHEN hr BETWEEN 8 AND 18 THEN 'day' WHEN hr IN (7, 19) THEN 'twilight' ELSE 'night' END AS day_part,
    date_time, extra, char_length(extra) - char_length(replace(extra, 'c', '')) AS c_count
  FROM (SELECT *, price * 0.908 AS price_eur, extract(HOUR FROM date_time) AS hr FROM bid) AS priced
  WHERE price_eur > 1000000 AND price_eur < 50000000`;
export const flink = freshet;

export function* expected(bids) {
  for (const { auction, bidder, price, time, extra } of bids) {
    if (price * 908 <= 1e9 || price * 908 >= 5e10) continue;
    const hour = Number(time.slice(11, 13));
    const dayPart = hour >= 8 && hour <= 18 ? 'day' : hour === 7 || hour === 19 ? 'twilight' : 'night';
    yield [auction, bidder, euros(price), dayPart, timestampText(time), extra, extra.split('c').length - 1];
  }
}
