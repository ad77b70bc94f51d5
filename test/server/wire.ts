// A Postgres client that sends exactly the bytes it is given.
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';

type Part = Buffer | string;

export const int16 = (value: number) => Buffer.from([value >> 8, value]);
export const int32 = (value: number) => Buffer.from([value >> 24, value >> 16, value >> 8, value]);
const join = (parts: Part[]) => Buffer.concat(parts.map((part) => (typeof part === 'string' ? Buffer.from(`${part}\0`) : part)));
const list = (items: Buffer[]) => join([int16(items.length), ...items]);
const sized = (value: Part | null) => (value === null ? int32(-1) : join([int32(Buffer.byteLength(value)), Buffer.from(value)]));

/** Strings get their NUL. */
export const packet = (...parts: Part[]) => join([int32(join(parts).length + 4), ...parts]);
export const message = (type: string, ...parts: Part[]) => join([Buffer.from(type), packet(...parts)]);

export const startup = (parameters: Record<string, string> = {}, version = 3 << 16) =>
  packet(int32(version), ...Object.entries({ user: 'freshet', ...parameters }).flat(), '');
export const query = (sql: string) => message('Q', sql);
export const parse = (sql: string, name = '', oids: number[] = []) => message('P', name, sql, list(oids.map(int32)));
export const bind = ({ portal = '', statement = '', formats = [], values = [], results = [] }: Bind = {}) =>
  message('B', portal, statement, list(formats.map(int16)), list(values.map(sized)), list(results.map(int16)));
export const describeOf = (kind: string, name = '') => message('D', kind + name);
export const closeOf = (kind: string, name = '') => message('C', kind + name);
export const execute = (portal = '', limit = 0) => message('E', portal, int32(limit));
export const copyData = (data: Part) => message('d', Buffer.from(data));
export const [flush, sync, copyDone] = ['H', 'S', 'c'].map((type) => message(type));

interface Bind {
  portal?: string;
  statement?: string;
  formats?: number[];
  values?: (Part | null)[];
  results?: number[];
}

export interface Received {
  type: string;
  body: Buffer;
}

export function fieldsOf({ body }: Received): Record<string, string> {
  return Object.fromEntries(
    body
      .toString()
      .split('\0')
      .filter(Boolean)
      .map((field) => [field[0], field.slice(1)]),
  );
}

export function valuesOf({ body }: Received): (Buffer | null)[] {
  let offset = 2;
  return Array.from({ length: body.readUInt16BE() }, () => {
    const length = body.readInt32BE(offset);
    offset += 4 + Math.max(length, 0);
    return length < 0 ? null : body.subarray(offset - length, offset);
  });
}

/** A message's type, and what matters most in it. */
function summarize(received: Received): string {
  const { type, body } = received;
  if (type === 'E' || type === 'N') return `${type} ${fieldsOf(received).C}`;
  if (type === 'D') return `D ${valuesOf(received).map(String).join('|')}`;
  return 'CZSd'.includes(type) ? `${type} ${body.toString().replaceAll('\0', ' ').trim()}` : type;
}

export class Wire {
  readonly socket: Socket;
  /** Every message read so far. */
  readonly received: Received[] = [];
  #buffer = Buffer.alloc(0);
  #wake = () => {};

  constructor(port: number) {
    this.socket = connect({ host: '127.0.0.1', port, noDelay: true });
    this.socket.on('error', () => undefined).on('close', () => this.#wake());
    this.socket.on('data', (chunk) => {
      this.#buffer = Buffer.concat([this.#buffer, chunk]);
      this.#wake();
    });
    onTestFinished(() => void this.socket.destroy());
  }

  /** Connects, and runs `sql`. */
  static async open(port: number, sql = ''): Promise<Wire> {
    const wire = new Wire(port);
    await wire.ask(startup());
    const answer = await wire.ask(query(sql));
    if (answer.some((line) => line.startsWith('E'))) throw new Error(fieldsOf(wire.last('E')).M);
    return wire;
  }

  send(...messages: Buffer[]): this {
    this.socket.write(Buffer.concat(messages));
    return this;
  }

  ask(...messages: Buffer[]): Promise<string[]> {
    return this.send(...messages).until('Z');
  }

  /** Summaries of the messages up to one of this type, or up to `closed`. */
  async until(last: string): Promise<string[]> {
    const summaries: string[] = [];
    for (;;) {
      const header = await this.bytes(5);
      const body = header && (await this.bytes(header.readInt32BE(1) - 4));
      if (!header || !body) return [...summaries, 'closed'];
      const received = { type: String.fromCharCode(header[0]), body };
      this.received.push(received);
      summaries.push(summarize(received));
      if (received.type === last) return summaries;
    }
  }

  async bytes(length: number): Promise<Buffer | undefined> {
    while (this.#buffer.length < length) {
      if (this.socket.closed) return undefined;
      await new Promise<void>((resolve) => (this.#wake = resolve));
    }
    const bytes = this.#buffer.subarray(0, length);
    this.#buffer = this.#buffer.subarray(length);
    return bytes;
  }

  last(type: string): Received {
    return this.received.findLast((received) => received.type === type)!;
  }

  /** Sends a CancelRequest on another connection, and waits until the server has dealt with it. */
  async cancel(key = this.last('K').body): Promise<void> {
    await once(new Wire(this.socket.remotePort!).send(packet(int32(80877102), key)).socket, 'close');
  }
}
