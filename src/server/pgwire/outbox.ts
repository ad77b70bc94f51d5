import type { Socket } from 'node:net';
import { drained } from './drain.ts';
import { connectionLost } from './errors.ts';

const SLAB_BYTES = 8 * 1024;
/** Up to this, a loop in JavaScript beats a call into native code. */
const SHORT_TEXT = 32;
const FLUSH_BYTES = 64 * 1024;
/** A slab that grew past this for one large value is let go, so that an idle connection stays small. */
const MAX_KEPT_BYTES = 256 * 1024;

/**
 * Gathers messages so that a response leaves in one write.
 *
 * The slab holds, in order: bytes handed to the socket, which are never touched again; whole messages; the message
 * being built. One that is begun and not ended, because a value could not be printed, is overwritten by the next.
 */
export class Outbox {
  readonly #socket: Socket;
  #slab = Buffer.allocUnsafe(SLAB_BYTES);
  #sent = 0;
  #whole = 0;
  #offset = 0;

  constructor(socket: Socket) {
    this.#socket = socket;
  }

  /** Whether to `pace` before adding more. */
  get full(): boolean {
    return this.#whole - this.#sent >= FLUSH_BYTES || this.#socket.writableNeedDrain;
  }

  begin(type: string): this {
    this.#offset = this.#whole;
    return this.char(type).int32(0);
  }

  end(): void {
    this.#slab.writeInt32BE(this.#offset - this.#whole - 1, this.#whole + 1);
    this.#whole = this.#offset;
  }

  char(char: string): this {
    this.#reserve(1);
    this.#slab[this.#offset++] = char.charCodeAt(0);
    return this;
  }

  /** Signed or unsigned. */
  int16(value: number): this {
    this.#reserve(2);
    this.#offset = this.#slab.writeUInt16BE(value & 0xffff, this.#offset);
    return this;
  }

  int32(value: number): this {
    this.#reserve(4);
    this.#offset = this.#slab.writeInt32BE(value, this.#offset);
    return this;
  }

  bytes(bytes: Buffer): this {
    this.#reserve(bytes.length);
    this.#slab.set(bytes, this.#offset);
    this.#offset += bytes.length;
    return this;
  }

  /** Ends with NUL, so one that an error quotes from bad input must not end it early. */
  string(text: string): this {
    this.#text(text.includes('\0') ? text.replaceAll('\0', '\uFFFD') : text);
    return this.char('\0');
  }

  /** Text after its length. */
  sizedText(text: string): this {
    this.int32(0);
    const length = this.#text(text);
    this.#slab.writeInt32BE(length, this.#offset - length - 4);
    return this;
  }

  flush(): void {
    if (this.#whole > this.#sent && this.#socket.writable) this.#socket.write(this.#slab.subarray(this.#sent, this.#whole));
    this.#sent = this.#whole;
    if (this.#slab.length <= MAX_KEPT_BYTES) return;
    this.#slab = Buffer.allocUnsafe(SLAB_BYTES);
    this.#sent = this.#whole = this.#offset = 0;
  }

  /** Sends what there is, and waits for the client to take it. */
  async pace(): Promise<void> {
    this.flush();
    await drained(this.#socket);
    if (!this.#socket.writable) throw connectionLost();
  }

  /** Sends what there is only if `work` takes a while: a quick result stays one write, and a live one is not held back. */
  async flushDuring<T>(work: Promise<T>): Promise<T> {
    const flush = setImmediate(() => this.flush());
    try {
      return await work;
    } finally {
      clearImmediate(flush);
    }
  }

  #text(text: string): number {
    this.#reserve(text.length < SLAB_BYTES ? text.length * 3 : Buffer.byteLength(text));
    const length = this.#writeShortAscii(text) ? text.length : this.#slab.write(text, this.#offset);
    this.#offset += length;
    return length;
  }

  #writeShortAscii(text: string): boolean {
    if (text.length > SHORT_TEXT) return false;
    for (let i = 0; i < text.length; i++) {
      const code = text.charCodeAt(i);
      if (code > 0x7f) return false;
      this.#slab[this.#offset + i] = code;
    }
    return true;
  }

  #reserve(length: number): void {
    if (this.#offset + length <= this.#slab.length) return;
    const unsent = this.#offset - this.#sent;
    const slab = Buffer.allocUnsafe(Math.max(SLAB_BYTES, 2 * unsent + length));
    this.#slab.copy(slab, 0, this.#sent, this.#offset);
    this.#slab = slab;
    this.#whole -= this.#sent;
    this.#offset = unsent;
    this.#sent = 0;
  }
}
