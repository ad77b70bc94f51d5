import { timestampText } from '../nexmark/model.js';

export const title = 'pass through';
export const appendOnly = true;
export const freshet = 'SELECT auction, bidder, price, date_time, extra FROM bid';
export const flink = freshet;

export function* expected(bids) {
  for (const bid of bids) yield [bid.auction, bid.bidder, bid.price, timestampText(bid.time), bid.extra];
}
