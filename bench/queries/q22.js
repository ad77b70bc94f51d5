const sql = (segment) => `
  SELECT auction, bidder, price, channel, ${segment(3)} AS segment1, ${segment(4)} AS segment2, ${segment(5)} AS segment3
  FROM bid`;

export const title = 'URL directories';
export const appendOnly = true;
export const freshet = sql((index) => `split_part(url, '/', ${index + 1})`);
export const flink = sql((index) => `SPLIT_INDEX(url, '/', ${index})`);

export function* expected(bids) {
  for (const bid of bids) yield [bid.auction, bid.bidder, bid.price, bid.channel, ...bid.url.split('/').slice(3, 6)];
}
