import { SqlError, SqlState } from '../../sql/errors.ts';
import type { Value } from '../../sql/types/value.ts';
import { CLOSE_BRACE, COMMA, countLineBreaks, LF, OPEN_BRACE, OPEN_BRACKET, QUOTE } from './ascii.ts';
import type { BatchBuilder, Layout } from './batch-builder.ts';
import { UnknownNames } from './column-names.ts';
import type { DecoderOptions } from './decoder.ts';
import { badEncoding, excerpt, findBadEncoding, locate } from './input-errors.ts';
import { isJsonSpace, JsonCursor, jsonString } from './json-cursor.ts';
import { framesOf, jsonLayout, type Member } from './json-layout.ts';
import { jsonValue } from './json-value.ts';

const MAX_MEMBERS = 100_000;
const MAX_LAYOUTS = 8;
const MAX_LAYOUT_MEMBERS = 500;
const MAX_LAYOUT_BYTES = 2 ** 16;

/** Turns JSON objects into rows, and learns layouts from them for the fast path. */
export class JsonObjects {
  readonly layouts: Layout[] = [];
  readonly #options: DecoderOptions;
  readonly #rows: BatchBuilder;
  readonly #fieldsByName = new Map<string, number>();
  readonly #unknown: UnknownNames;
  readonly #learned = new Set<string>();
  /** The member that is being read, for errors. */
  #current: { readonly field: number; readonly start: number; readonly end?: number } | undefined;

  constructor(options: DecoderOptions, rows: BatchBuilder) {
    this.#options = options;
    this.#rows = rows;
    this.#unknown = new UnknownNames(options);
    options.fields.forEach((field, index) => this.#fieldsByName.set(field.name, index));
  }

  /** Reads the object that fills `record` from `start` on. The record's first byte is on `firstLine`. */
  read(record: Buffer, start: number, firstLine: number): void {
    const line = firstLine + countLineBreaks(record, 0, start);
    const cursor = new JsonCursor(record, start);
    const bad = findBadEncoding(record);
    let members: Member[] | undefined;
    this.#current = undefined;
    try {
      if (bad >= 0) throw this.#badEncoding(record, start, bad);
      members = this.#readMembers(record, cursor);
      this.#rows.add(this.#convert(record, members, line), line, record.length);
    } catch (error) {
      const at = bad >= 0 ? bad : members ? start : cursor.at;
      return this.#rows.reject(this.#locate(error, record, firstLine, at, bad < 0));
    }
    this.#learn(record, members);
  }

  #readMembers(record: Buffer, cursor: JsonCursor): Member[] {
    if (!cursor.take(OPEN_BRACE)) {
      const isArrayBody = cursor.peek() === OPEN_BRACKET && this.#options.format.kind === 'ndjson';
      throw cursor.unexpected('an object for each row', isArrayBody ? 'Send an array of objects as application/json.' : undefined);
    }
    const members: Member[] = [];
    if (!cursor.take(CLOSE_BRACE)) {
      do {
        cursor.peek();
        const key = jsonString(record, cursor.at, cursor.skipKey());
        const field = this.#fieldsByName.get(key) ?? -1;
        cursor.peek();
        const start = cursor.at;
        this.#current = { field, start };
        cursor.skipValue();
        this.#current = undefined;
        members.push({ key, field, start, end: cursor.at });
        if (members.length > MAX_MEMBERS) throw new SqlError(SqlState.TooManyColumns, `a row has more than ${MAX_MEMBERS} keys`);
      } while (cursor.take(COMMA));
      cursor.expect(CLOSE_BRACE, '"," or "}"');
    }
    if (cursor.peek() >= 0) throw cursor.unexpected('the end of the line', 'Put each object on a line of its own.');
    return members;
  }

  #convert(record: Buffer, members: readonly Member[], line: number): (Value | undefined)[] {
    const { fields, context } = this.#options;
    // Of a key that is repeated, the last value counts.
    const lastOf = new Array<Member | undefined>(fields.length);
    for (const member of members) {
      if (member.field >= 0) lastOf[member.field] = member;
      else this.#unknown.warn(member.key, line);
    }
    const values = lastOf.map((member) => {
      this.#current = member;
      return member && jsonValue(record, member.start, member.end, fields[member.field].type, context);
    });
    this.#current = undefined;
    return values;
  }

  /** Reads up to the bad byte, to learn which member holds it. */
  #badEncoding(record: Buffer, start: number, bad: number): SqlError {
    const good = record.subarray(0, bad);
    try {
      this.#readMembers(good, new JsonCursor(good, start));
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
    }
    return badEncoding(record, bad);
  }

  #locate(error: unknown, record: Buffer, firstLine: number, position: number, printable: boolean): SqlError {
    const member = this.#current;
    const column = member && member.field >= 0 ? this.#options.fields[member.field].name : undefined;
    let end = record.length;
    while (end > 0 && isJsonSpace(record[end - 1])) end--;
    const at = Math.min(member?.end === undefined ? position : member.start, end);
    const line = firstLine + countLineBreaks(record, 0, at);
    if (!printable) return locate(error, this.#options, { line, column });
    let text: string;
    if (member?.end !== undefined) {
      text = record[at] === QUOTE ? jsonString(record, at, member.end) : excerpt(record, at, member.end);
    } else {
      const from = column === undefined ? startOfLine(record, at) : member!.start;
      text = excerpt(record, from, end).split(/[\r\n]/)[0];
    }
    return locate(error, this.#options, { line, column, text });
  }

  #learn(record: Buffer, members: readonly Member[]): void {
    const { columns } = this.#rows;
    if (!columns || this.layouts.length === MAX_LAYOUTS) return;
    if (members.length > MAX_LAYOUT_MEMBERS || record.length > MAX_LAYOUT_BYTES) return;
    const frames = framesOf(record, members);
    const signature = frames.map((frame) => frame.toString('latin1')).join('\0');
    if (this.#learned.has(signature) || new Set(members.map((member) => member.key)).size < members.length) return;
    this.#learned.add(signature);
    this.layouts.push(jsonLayout(frames, members.map((member) => member.field), columns, this.#options));
  }
}

/** Where the text of the line that holds `at` begins, past any comma that parts it from the row before. */
function startOfLine(record: Buffer, at: number): number {
  let start = at;
  while (start > 0 && record[start - 1] !== LF) start--;
  while (start < at && (isJsonSpace(record[start]) || record[start] === COMMA)) start++;
  return start;
}
