/** Both lists go from the most popular to the least. */
const CITIES = ['Lisbon', 'Berlin', 'Toronto', 'Osaka', 'Nairobi', 'São Paulo', 'Oslo', 'Auckland'];
const PRODUCTS = [
  { name: 'Wool socks', price: 14.5 },
  { name: 'Water bottle', price: 22 },
  { name: 'Dry bag', price: 27.9 },
  { name: 'Headlamp', price: 34 },
  { name: 'River map', price: 12.25 },
  { name: 'Camp stove', price: 48.5 },
  { name: 'Hammock', price: 54 },
  { name: 'Water filter', price: 39.95 },
  { name: 'Life vest', price: 69 },
  { name: 'Paddle', price: 84 },
  { name: 'Rain jacket', price: 95 },
  { name: 'Tent', price: 149 },
];

const SHOPPERS = 40;
const CUSTOMERS = 5000;
const ORDERS_PER_SECOND = 20;
const WAVE_MS = 90_000;
/** Less than the stream's watermark delay: orders arrive out of order, but none is late. */
const MAX_DELAY_MS = 1000;

interface Shopper {
  readonly customer: number;
  readonly city: string;
}

interface Order extends Shopper {
  readonly product: string;
  readonly amount: string;
  readonly ts: Date;
}

/** An outdoor shop whose trade comes in waves, and whose customers buy a few things and leave. */
export class Shop {
  readonly #random: () => number;
  readonly #shoppers: Shopper[];

  constructor(random: () => number) {
    this.#random = random;
    this.#shoppers = Array.from({ length: SHOPPERS }, () => this.#newShopper());
  }

  /** The orders of the `milliseconds` that end at `now`. */
  ordersWithin(now: number, milliseconds: number): Order[] {
    const wave = 1 + 0.6 * Math.sin((2 * Math.PI * now) / WAVE_MS);
    const count = Math.round((ORDERS_PER_SECOND * wave * milliseconds * 2 * this.#random()) / 1000);
    return Array.from({ length: count }, () => this.#order(now));
  }

  #order(now: number): Order {
    const place = Math.floor(this.#random() * SHOPPERS);
    const shopper = this.#shoppers[place];
    if (this.#random() < 0.25) this.#shoppers[place] = this.#newShopper();
    const { name, price } = this.#popular(PRODUCTS);
    const quantity = this.#random() < 0.15 ? 2 : 1;
    return { ...shopper, product: name, amount: (price * quantity).toFixed(2), ts: new Date(now - this.#random() * MAX_DELAY_MS) };
  }

  #newShopper(): Shopper {
    return { customer: 1 + Math.floor(this.#random() * CUSTOMERS), city: this.#popular(CITIES) };
  }

  #popular<T>(items: readonly T[]): T {
    return items[Math.floor(this.#random() ** 2 * items.length)];
  }
}
