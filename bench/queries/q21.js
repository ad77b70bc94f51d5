const BIG_CHANNELS = ['apple', 'google', 'facebook', 'baidu'];

const sql = (idInUrl) => `
  SELECT * FROM (
    SELECT auction, bidder, price, channel,
      CASE lower(channel)
        WHEN 'apple' THEN '0' WHEN 'google' THEN '1' WHEN 'facebook' THEN '2' WHEN 'baidu' THEN '3' ELSE ${idInUrl}
      END AS channel_id
    FROM bid
  ) AS tagged
  WHERE channel_id IS NOT NULL`;

export const title = 'add channel id';
export const appendOnly = true;
export const freshet = sql(`substring(url FROM '[?&]channel_id=([^&]*)')`);
export const flink = sql(`REGEXP_EXTRACT(url, '[?&]channel_id=([^&]*)', 1)`);

export function* expected(bids) {
  for (const { auction, bidder, price, channel, url } of bids) {
    const big = BIG_CHANNELS.indexOf(channel.toLowerCase());
    const id = big >= 0 ? big : /[?&]channel_id=([^&]*)/.exec(url)?.[1];
    if (id !== undefined) yield [auction, bidder, price, channel, id];
  }
}
