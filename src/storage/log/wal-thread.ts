// Copies the log's WAL into its file whenever it is asked. It answers with the failure, if there was one.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { type Report, toSqlError } from '../../sql/errors.ts';
import { copyWal, openFile } from '../sqlite.ts';
import { LOG_FORMAT, type LogFile } from './format.ts';

const port = parentPort as MessagePort;
const { path, identity } = workerData as LogFile;
const { connection } = openFile(path, LOG_FORMAT, identity);

function copy(): Report | undefined {
  try {
    copyWal(path, connection);
    return undefined;
  } catch (error) {
    return toSqlError(error).report;
  }
}

port.on('message', (message: 'copy' | 'close') => {
  if (message === 'copy') {
    port.postMessage(copy());
  } else {
    connection.close();
    port.close();
  }
});
