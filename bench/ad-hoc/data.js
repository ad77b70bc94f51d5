// A shop's orders, customers and products, as CSV.
import { Random } from '../nexmark/random.js';

const BLOCK_ROWS = 10_000;
const FIRST_ORDER = Date.UTC(2023, 0, 1);
const SPAN_MS = 2 * 365 * 86_400_000;

const COUNTRIES = ['US', 'US', 'US', 'DE', 'DE', 'GB', 'FR', 'JP', 'BR', 'IN', 'CA', 'ES', 'IT', 'NL', 'SE', 'PL'];
const SEGMENTS = ['consumer', 'consumer', 'consumer', 'business', 'education'];
const CATEGORIES = ['books', 'clothing', 'electronics', 'garden', 'grocery', 'health', 'kitchen', 'music', 'office', 'sports', 'tools', 'toys'];
const STATUSES = [...Array(14).fill('delivered'), 'shipped', 'shipped', 'paid', 'pending', 'cancelled', 'returned'];

export const SCHEMA = [
  'CREATE TABLE customers (id INT PRIMARY KEY, name TEXT NOT NULL, country TEXT NOT NULL, segment TEXT NOT NULL)',
  'CREATE TABLE products (id INT PRIMARY KEY, name TEXT NOT NULL, category TEXT NOT NULL, price NUMERIC(10, 2) NOT NULL)',
  `CREATE TABLE orders (
    id BIGINT PRIMARY KEY, customer_id INT NOT NULL, product_id INT NOT NULL, quantity INT NOT NULL,
    amount NUMERIC(12, 2) NOT NULL, status TEXT NOT NULL, ordered_at TIMESTAMP NOT NULL, coupon TEXT)`,
];

const money = (cents) => (cents / 100).toFixed(2);

function table(name, rows, fieldsOf) {
  const blocks = [];
  for (let first = 1; first <= rows; first += BLOCK_ROWS) {
    const lines = Array.from({ length: Math.min(BLOCK_ROWS, rows - first + 1) }, (_, i) => `${[first + i, ...fieldsOf(first + i)].join()}\n`);
    blocks.push(Buffer.from(lines.join('')));
  }
  return { name, rows, blocks };
}

/** The same `orders` and `seed` give the same bytes. */
export function generateTables(orders, seed) {
  const random = new Random(seed);
  const [customers, products] = [Math.ceil(orders / 10), Math.ceil(orders / 100)];
  const prices = Array.from({ length: products }, () => Math.round(199 * 400 ** random.next()));
  /** A quarter of the ids get half of the orders. */
  const popular = (count) => 1 + Math.floor(count * random.next() ** 2);

  function order(id) {
    const product = popular(products);
    const quantity = popular(10);
    const coupon = random.chance(0.15) ? random.letters(8, 8).toUpperCase() : '';
    const cents = prices[product - 1] * quantity * (coupon ? 0.7 + 0.25 * random.next() : 1) + random.between(0, 1500);
    const time = new Date(FIRST_ORDER + (SPAN_MS * (id - random.next())) / orders).toISOString().replace('T', ' ').slice(0, -1);
    return [popular(customers), product, quantity, money(cents), random.pick(STATUSES), time, coupon];
  }

  return [
    table('customers', customers, () => [`${random.letters(3, 9)} ${random.letters(4, 12)}`, random.pick(COUNTRIES), random.pick(SEGMENTS)]),
    table('products', products, (id) => [random.letters(10, 30), random.pick(CATEGORIES), money(prices[id - 1])]),
    table('orders', orders, order),
  ];
}
