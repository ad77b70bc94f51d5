import type { Scanner } from './scanner/scanner.ts';

/** The NULLs of a column in the making. Most columns have none, and then this takes no memory. */
export class NullMarks {
  /** A Buffer's `includes` is many times faster than a Uint8Array's. */
  #marks: Buffer | undefined;
  #capacity = 0;

  set(row: number, isNull: boolean): void {
    if (isNull || this.#marks) this.#allocated()[row] = isNull ? 1 : 0;
  }

  take(scanner: Scanner, field: number, row: number): void {
    const marks = scanner.nulls(field);
    if (marks) this.#allocated().set(marks, row);
  }

  grow(capacity: number): void {
    const marks = this.#marks;
    this.#capacity = capacity;
    this.#marks = undefined;
    if (marks) this.#allocated().set(marks);
  }

  finish(length: number): Uint8Array | undefined {
    const marks = this.#marks?.subarray(0, length);
    this.#marks = undefined;
    return marks?.includes(1) ? marks : undefined;
  }

  #allocated(): Buffer {
    return (this.#marks ??= Buffer.alloc(this.#capacity));
  }
}
