import Sqlite from 'better-sqlite3';
import { notSupported } from '../sql/errors.ts';
import type { ChunkFiles } from './log/chunk-files.ts';
import { LOG_FORMAT } from './log/format.ts';
import { LogAppender } from './log/log-appender.ts';
import { SqliteLogReader } from './log/log-reader.ts';
import { InlineLogWriter } from './log/log-writer.ts';
import type { SpillFile } from './spill-file.ts';
import { prepareFile } from './sqlite.ts';
import { SqliteStateFile } from './state/file/state-file.ts';
import { STATE_FORMAT } from './state/file/format.ts';
import type { Storage } from './storage.ts';

function unreachable(): never {
  throw new Error('a log in memory has no files');
}

const NO_FILES: ChunkFiles = {
  leastBytes: Infinity, pathOf: unreachable, read: unreachable, create: unreachable, append: unreachable, remove: unreachable, sync: () => {}, removeAfter: () => {},
};

function spillInMemory(): SpillFile {
  const parts: Buffer[] = [];
  return {
    append: (bytes) => [parts.push(Buffer.from(bytes)) - 1, bytes.length],
    read: ([index]) => parts[index],
    close: () => void parts.splice(0),
  };
}

/** The same two databases, in SQLite's memory. It touches no file, and leaves nothing behind. */
export function openStorageInMemory(): Promise<Storage> {
  const [log, state] = [LOG_FORMAT, STATE_FORMAT].map((format) => prepareFile(format.name, new Sqlite(':memory:'), format, 'in memory').connection);
  const reserve = { hold: (): boolean => true, isTight: false, lend: (): boolean => false };
  return Promise.resolve({
    logWriter: new InlineLogWriter(new LogAppender('the log', log, NO_FILES, reserve, { set: () => {}, close: () => {} })),
    logReader: new SqliteLogReader('the log', log, NO_FILES),
    stateFile: new SqliteStateFile('the state', state),
    openScratchFile: () => new SqliteStateFile('the state of queries', new Sqlite(':memory:').exec(STATE_FORMAT.schema)),
    openSpillFile: spillInMemory,
    dump: () => {
      throw notSupported('a backup of a database in memory');
    },
  });
}
