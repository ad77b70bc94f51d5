// The log's own thread. Writes that arrive during one sync go into the next together.
import { type MessagePort, parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import { LogAppender } from './log-appender.ts';
import type { LogWrite } from './log.ts';

const port = parentPort as MessagePort;
const { path, identity } = workerData as { path: string; identity: string };
const appender = new LogAppender(path, identity);

/** Each message is a list of writes; `null` asks the thread to end. */
port.on('message', (first: LogWrite[] | null) => {
  const writes: LogWrite[] = [];
  let message: LogWrite[] | null | undefined = first;
  for (; message; message = receiveMessageOnPort(port)?.message as LogWrite[] | null | undefined) {
    for (const write of message) writes.push(write);
  }
  if (writes.length > 0) port.postMessage(appender.writeGroup(writes));
  if (message === null) {
    appender.close();
    port.close();
  }
});
