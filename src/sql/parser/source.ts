import { SqlError, SqlState } from '../errors.ts';
import type { Position } from './ast.ts';

/** SQL text. Postgres's scanner and grammar count in UTF-8 bytes, and clients in characters. */
export class Source {
  readonly text: string;
  readonly bytes: Buffer;
  /** By byte offset. Absent for ASCII. */
  private readonly positions?: Uint32Array;

  constructor(text: string) {
    this.text = text;
    this.bytes = Buffer.from(text);
    if (this.bytes.length !== text.length) this.positions = positionsOf(this.bytes);
    const invalid = text.search(/[\0\p{Surrogate}]/u);
    if (invalid >= 0) {
      const position = this.positionAt(Buffer.byteLength(text.slice(0, invalid)));
      const message = `invalid byte sequence for encoding "UTF8": 0x${text.charCodeAt(invalid).toString(16).padStart(2, '0')}`;
      throw new SqlError(SqlState.CharacterNotInRepertoire, message, { position });
    }
  }

  positionAt(offset: number): Position {
    const within = Math.min(offset, this.bytes.length);
    return this.positions ? this.positions[within] : within + 1;
  }

  slice(start: number, end: number): string {
    return this.positions ? this.bytes.toString('utf8', start, end) : this.text.slice(start, end);
  }
}

function positionsOf(bytes: Buffer): Uint32Array {
  const positions = new Uint32Array(bytes.length + 1);
  let position = 0;
  for (let offset = 0; offset < bytes.length; offset++) {
    if ((bytes[offset] & 0xc0) !== 0x80) position++;
    positions[offset] = position;
  }
  positions[bytes.length] = position + 1;
  return positions;
}
