import { generateEvents } from './events.js';
import { TABLES } from './schema.js';

const BLOCK_CHARACTERS = 1 << 16;

/** One table of the events as CSV, in memory: a `header` line, and `blocks` of whole lines, about 64 KB each. */
export function generateCsv(table, events, seed) {
  const blocks = [];
  let rows = 0;
  let text = '';
  for (const event of generateEvents(events, seed)) {
    if (event.table !== table) continue;
    rows++;
    text += `${event.row.join(',')}\n`;
    if (text.length < BLOCK_CHARACTERS) continue;
    blocks.push(Buffer.from(text));
    text = '';
  }
  if (text !== '') blocks.push(Buffer.from(text));
  return { table, rows, header: Buffer.from(`${Object.keys(TABLES[table]).join(',')}\n`), blocks };
}

/** The bids, read back for the plain computations. */
export function* readBids(csv) {
  for (const block of csv.blocks) {
    for (const line of block.toString().trimEnd().split('\n')) {
      const [auction, bidder, price, channel, url, time, extra] = line.split(',');
      const ms = Date.parse(`${time.replace(' ', 'T')}Z`);
      yield { auction: Number(auction), bidder: Number(bidder), price: Number(price), channel, url, time, ms, extra };
    }
  }
}
