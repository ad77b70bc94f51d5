// The log's own thread. Writes that arrive during one sync go into the next together.
import { MessageChannel, type MessagePort, parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import type { LogFile } from './format.ts';
import { LogAppender } from './log-appender.ts';
import type { LogWrite, StagedChunk } from './log.ts';

/** `null` asks the thread to end, and an empty list to look at the disk. */
type Message = LogWrite[] | null;

/** Up to this much, chunks wait for a write of another kind, so that a load needs few transactions. */
const MOST_LINGERING_BYTES = 10 << 20;

const port = parentPort as MessagePort;
const appender = LogAppender.open(workerData as LogFile);

// What the log writes it seldom reads again.
appender.connection.pragma('cache_size = -2048');

/** A buffer that is moved to a closed port is freed at once. This thread makes so little garbage that it would wait long for a collection. */
const { port1: closedPort } = new MessageChannel();
closedPort.close();

const inbox: Message[] = [];
let wake: (() => void) | undefined;
port.on('message', (message: Message) => {
  inbox.push(message);
  wake?.();
});

async function nextGroup(): Promise<Message[]> {
  const group: Message[] = [];
  for (let bytes = 0; bytes < MOST_LINGERING_BYTES; ) {
    if (inbox.length === 0) await new Promise<void>((resolve) => (wake = resolve));
    for (let next; (next = receiveMessageOnPort(port)); ) inbox.push(next.message as Message);
    const messages = inbox.splice(0);
    for (const message of messages) group.push(message);
    if (!messages.every((message) => message?.length && message.every(({ kind }) => kind === 'stage'))) break;
    for (const chunk of messages.flat() as StagedChunk[]) {
      appender.begin(chunk);
      bytes += chunk.bytes.length;
    }
  }
  return group;
}

for (let isOpen = true; isOpen; ) {
  const group = await nextGroup();
  isOpen = !group.includes(null);
  const writes = group.flatMap((message) => message ?? []);
  if (writes.length === 0) {
    if (isOpen) appender.keepReserve();
    continue;
  }
  const outcomes = appender.writeGroup(writes);
  const chunks = writes.filter((write) => write.kind === 'stage');
  const kept = chunks.filter(({ isKept }) => isKept).map(({ bytes }) => bytes);
  for (const { bytes, isKept } of chunks) if (!isKept) closedPort.postMessage(null, [bytes.buffer as ArrayBuffer]);
  port.postMessage({ outcomes, kept }, kept.map(({ buffer }) => buffer as ArrayBuffer));
}
appender.close();
port.close();
