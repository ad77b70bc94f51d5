// Several queries count all bids, and those of each price band. This is that, as SQL for both systems and in JavaScript.

export const BANDS = 'price < 10000 AS is_low, price >= 10000 AND price < 1000000 AS is_mid, price >= 1000000 AS is_high';

/** Four select-list items: `count(argument)` of all bids, then of each band. */
export function countsSql(argument, name) {
  const banded = ['low', 'mid', 'high'].map((band) => `count(${argument}) FILTER (WHERE is_${band}) AS ${band}_${name}`);
  return [`count(${argument}) AS ${name}`, ...banded].join(', ');
}

/** The values of those four items: of rows, or of the distinct values of `column`. */
export function counts(bids, column) {
  const between = (low, high) => bids.filter(({ price }) => price >= low && price < high);
  const bands = [bids, between(0, 10_000), between(10_000, 1_000_000), between(1_000_000, Infinity)];
  return bands.map((band) => (column === undefined ? band.length : new Set(band.map((bid) => bid[column])).size));
}

export const ALL_COUNTS = [
  countsSql('*', 'bids'),
  countsSql('DISTINCT bidder', 'bidders'),
  countsSql('DISTINCT auction', 'auctions'),
].join(', ');

export const allCounts = (bids) => [...counts(bids), ...counts(bids, 'bidder'), ...counts(bids, 'auction')];
