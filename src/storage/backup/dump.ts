/** Reads a backup out of files that are in use, a few rows at a time. It writes nothing, and holds no lock between frames. */
import { checksumOfChunk } from '../log/format.ts';
import type { LogReader } from '../log/log.ts';
import { type Connection, guard } from '../sqlite.ts';
import { RETIRED } from '../state/file/format.ts';
import { type Cell, encodeFrame, type FileName, FORMAT_VERSION, type Frame } from './frames.ts';

const FRAME_BYTES = 512 << 10;
const FRAME_ROWS = 1000;
const FRAME_BLOCKS = 128;

export interface LiveFile {
  readonly path: string;
  readonly connection: Connection;
}

export interface LiveFiles {
  readonly state: LiveFile;
  readonly log: LiveFile;
  readonly reader: LogReader;
  readonly identity: string;
}

type RowsFrame = Extract<Frame, { kind: 'rows' }>;

/**
 * The last checkpoint, and the log up to `position`, whose name is `name`.
 *
 * Requires: no checkpoint is being written at the call, and until the last frame is read, nothing that this checkpoint
 * needs is deleted. All the rows that it reads later are then constant, whatever else is written meanwhile.
 */
export function dump({ state, log, reader, identity }: LiveFiles, position: number, name: string): Iterable<Buffer> {
  const isNeeded = `epoch <= (SELECT epoch FROM checkpoint) AND owner <> ${RETIRED}`;
  const select = (sql: string): Cell[][] => guard(state.path, () => state.connection.prepare<[], Cell[]>(sql).raw().all());
  const checkpoint = select('SELECT * FROM checkpoint');
  // A segment's row changes if it is retired, though its blocks stay.
  const segments = select(`SELECT * FROM segments WHERE ${isNeeded}`);
  const blockRanges = select(`SELECT id, id + blocks FROM segments WHERE ${isNeeded}`) as [number, number][];
  // The copy's tally follows from this file's, so that a segment which was lost here is missed there.
  const tally = select(`SELECT segments - (SELECT count(*) FROM segments WHERE NOT (${isNeeded})) FROM tally`);
  const [[epoch, lastValue]] = select('SELECT epoch, (SELECT ifnull(max(id), 0) FROM large_values) FROM checkpoint') as number[][];
  function* tables(): Iterable<RowsFrame> {
    yield { kind: 'rows', file: 'state.db', table: 'checkpoint', rows: checkpoint };
    yield { kind: 'rows', file: 'state.db', table: 'tally', rows: tally };
    for (let at = 0; at < segments.length; at += FRAME_ROWS) yield { kind: 'rows', file: 'state.db', table: 'segments', rows: segments.slice(at, at + FRAME_ROWS) };
    yield* blocksOf(state, blockRanges);
    yield* rowsOf(state, 'state.db', 'large_values', ['id'], `id <= ${lastValue} AND epoch <= ${epoch}`);
    yield* rowsOf(log, 'log.db', 'commits', ['position'], `position <= ${position}`);
    const chunkAt = columnsOf(log, 'parts').indexOf('chunk');
    for (const parts of rowsOf(log, 'log.db', 'parts', ['relation', 'position', 'first_row'], `position <= ${position}`)) {
      yield parts;
      for (const part of parts.rows) if (part[chunkAt] !== null) yield chunkOf(reader, part[chunkAt] as number);
    }
  }
  return (function* () {
    yield encodeFrame({ kind: 'begin', format: FORMAT_VERSION, identity, position: name });
    let rows = 0;
    for (const frame of tables()) {
      rows += frame.rows.length;
      yield encodeFrame(frame);
    }
    yield encodeFrame({ kind: 'end', rows });
  })();
}

function columnsOf({ path, connection }: LiveFile, table: string): string[] {
  return guard(path, () => connection.prepare(`SELECT * FROM ${table}`).columns().map(({ name }) => name));
}

function* rowsOf(source: LiveFile, file: FileName, table: string, key: readonly string[], condition: string): Iterable<RowsFrame> {
  const { path, connection } = source;
  const places = key.map((column) => columnsOf(source, table).indexOf(column));
  const sql = `SELECT * FROM ${table} WHERE (${key.join()}) > (${key.map(() => '?').join()}) AND ${condition} ORDER BY ${key.join()}`;
  const select = guard(path, () => connection.prepare<Cell[], Cell[]>(sql).raw());
  for (let after: Cell[] = key.map(() => -1); ; ) {
    const rows = guard(path, () => firstRows(select.iterate(...after)));
    if (rows.length === 0) return;
    yield { kind: 'rows', file, table, rows };
    after = places.map((place) => rows[rows.length - 1][place]);
  }
}

function* blocksOf({ path, connection }: LiveFile, ranges: readonly (readonly [first: number, last: number])[]): Iterable<RowsFrame> {
  const select = guard(path, () => connection.prepare<[number, number], Cell[]>('SELECT * FROM blocks WHERE id BETWEEN ? AND ?').raw());
  let rows: Cell[][] = [];
  for (const [i, [first, last]] of ranges.entries()) {
    rows.push(...guard(path, () => select.all(first, last)));
    if (rows.length === 0 || (rows.length < FRAME_BLOCKS && i < ranges.length - 1)) continue;
    yield { kind: 'rows', file: 'state.db', table: 'blocks', rows };
    rows = [];
  }
}

function firstRows(all: Iterable<Cell[]>): Cell[][] {
  const rows: Cell[][] = [];
  let bytes = 0;
  for (const row of all) {
    for (const cell of row) if (Buffer.isBuffer(cell)) bytes += cell.length;
    if (rows.push(row) === FRAME_ROWS || bytes >= FRAME_BYTES) break;
  }
  return rows;
}

/** With its bytes, even if they are in a file, so that a backup is two files whatever its size. */
function chunkOf(reader: LogReader, id: number): RowsFrame {
  const bytes = reader.bytesOf(id);
  const cell = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  return { kind: 'rows', file: 'log.db', table: 'chunks', rows: [[id, bytes.length, checksumOfChunk(id, bytes), null, null, cell]] };
}
