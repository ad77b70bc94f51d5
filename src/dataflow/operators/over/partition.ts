import type { Datum, Row } from '../../../sql/types/value.ts';
import type { RowOrder } from '../row-order.ts';

/**
 * The rows of one partition in order, numbered from an origin. This class holds them all, from row 0 on; a subclass reads
 * them when they are asked for, and those before its origin have negative numbers.
 */
export class Partition {
  /** Rows 0, 1, 2… */
  protected readonly ahead: Row[];
  /** Rows −1, −2, −3… */
  protected readonly behind: Row[] = [];
  readonly #byKeys: RowOrder;
  readonly #groupsAhead = [0];
  readonly #groupsBehind: number[] = [];

  constructor(rows: Row[], byKeys: RowOrder) {
    this.ahead = rows;
    this.#byKeys = byKeys;
  }

  /** The number of the first row. */
  get start(): number {
    return this.clamp(-Infinity);
  }

  /** The number after that of the last row. */
  get end(): number {
    return this.clamp(Infinity);
  }

  has(index: number): boolean {
    return (index >= 0 ? index < this.ahead.length : -index <= this.behind.length) || this.readThrough(index);
  }

  /** Only for a row that it `has`. */
  at(index: number): Row {
    return index >= 0 ? this.ahead[index] : this.behind[~index];
  }

  /** The nearest number from `start` to `end`. */
  clamp(index: number): number {
    if (this.has(index)) return index;
    return index >= 0 ? this.ahead.length : 0 - this.behind.length;
  }

  followsPeer(index: number): boolean {
    return this.has(index - 1) && this.has(index) && this.#byKeys(this.at(index - 1), this.at(index)) === 0;
  }

  /** Peers share a number, and the next group has the next. */
  groupOf(index: number): number {
    const ahead = this.#groupsAhead;
    const behind = this.#groupsBehind;
    for (let i = ahead.length; i <= index; i++) ahead.push(ahead[i - 1] + Number(!this.followsPeer(i)));
    for (let i = behind.length; i <= ~index; i++) behind.push((i > 0 ? behind[i - 1] : 0) - Number(!this.followsPeer(-i)));
    return index >= 0 ? ahead[index] : behind[~index];
  }

  /** The running state that a call left at a row before the origin. */
  carryAt(_index: number, _call: number): Datum {
    throw new Error('no row comes before the origin');
  }

  /** Reads rows as far as `index`. False if the partition ends first. */
  protected readThrough(_index: number): boolean {
    return false;
  }
}
