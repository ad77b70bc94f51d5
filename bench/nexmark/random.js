/** Seeded draws from sfc32, a small generator with 128 bits of state. */
export class Random {
  #a = 0x9e3779b9;
  #b = 0x243f6a88;
  #c;
  #counter = 1;
  #letters;

  constructor(seed) {
    this.#c = seed | 0;
    for (let i = 0; i < 20; i++) this.next();
    this.#letters = Buffer.from(Array.from({ length: 1 << 20 }, () => this.between(97, 122))).toString('latin1');
  }

  /** In [0, 1). */
  next() {
    const sum = (((this.#a + this.#b) | 0) + this.#counter) | 0;
    this.#counter = (this.#counter + 1) | 0;
    this.#a = this.#b ^ (this.#b >>> 9);
    this.#b = (this.#c + (this.#c << 3)) | 0;
    this.#c = (((this.#c << 21) | (this.#c >>> 11)) + sum) | 0;
    return (sum >>> 0) / 2 ** 32;
  }

  chance(share) {
    return this.next() < share;
  }

  /** Both ends included. */
  between(low, high) {
    return low + Math.floor(this.next() * (high - low + 1));
  }

  pick(list) {
    return list[this.between(0, list.length - 1)];
  }

  letters(shortest, longest) {
    const length = this.between(shortest, longest);
    const at = this.between(0, this.#letters.length - length);
    return this.#letters.slice(at, at + length);
  }
}
