// Pieces of the plain computations that the queries' results are checked against. Values are in PostgreSQL's text form.

/** Takes `2025-01-01 00:00:00.120`, and drops the fraction's trailing zeros. */
export const timestampText = (time) => time.replace(/\.?0{1,3}$/, '');

export const timestampOf = (ms) => timestampText(new Date(ms).toISOString().slice(0, 23).replace('T', ' '));

export const dayOf = (bid) => bid.time.slice(0, 10);

/** `price * 0.908`, exactly. */
export function euros(price) {
  const thousandths = price * 908;
  return `${Math.floor(thousandths / 1000)}.${String(thousandths % 1000).padStart(3, '0')}`;
}

/** The bids that share each key, without the long strings that no aggregate reads. */
export function groups(bids, keyOf) {
  const byKey = new Map();
  for (const { url: _url, extra: _extra, ...bid } of bids) {
    const key = keyOf(bid);
    if (!byKey.has(key)) byKey.set(key, []);
    byKey.get(key).push(bid);
  }
  return byKey.values();
}
