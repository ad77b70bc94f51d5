import { euros, timestampText } from '../nexmark/model.js';

export const title = 'currency conversion';
export const appendOnly = true;
export const freshet = 'SELECT auction, bidder, price * 0.908 AS price_eur, date_time, extra FROM bid';
export const flink = freshet;

export function* expected(bids) {
  for (const bid of bids) yield [bid.auction, bid.bidder, euros(bid.price), timestampText(bid.time), bid.extra];
}
