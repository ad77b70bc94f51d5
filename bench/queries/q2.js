export const title = 'selection';
export const appendOnly = true;
export const freshet = 'SELECT auction, price FROM bid WHERE auction % 123 = 0';
export const flink = freshet;

export function* expected(bids) {
  for (const bid of bids) if (bid.auction % 123 === 0) yield [bid.auction, bid.price];
}
