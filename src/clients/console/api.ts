// The server's public HTTP and WebSocket protocols, as far as this page needs them.
export type Cell = string | number | boolean | null;
export type Row = readonly Cell[];

export interface Column {
  readonly name: string;
  readonly type: string;
}

export interface Result {
  readonly columns: readonly Column[];
  readonly rows: readonly Row[];
}

type Message =
  | { readonly type: 'reset' | 'progress' }
  | { readonly type: 'changes'; readonly position: string; readonly delete: Row[]; readonly insert: Row[]; readonly more: boolean }
  | { readonly type: 'error'; readonly message: string };

export interface Listener {
  /** The whole result, after each step. */
  readonly onStep: (rows: Row[], position: string) => void;
  /** The subscription is over. There is no message if the connection was lost. */
  readonly onEnd: (message?: string) => void;
}

/** A page opened as `http://user:password@host` would pass those on to relative URLs, which `fetch` refuses. */
function urlOf(path: string): URL {
  return new URL(path, location.origin + location.pathname);
}

export async function query(sql: string): Promise<Result> {
  const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify({ sql }) };
  const answer = (await (await fetch(urlOf('v1/sql'), request)).json()) as Result | { error: { message: string } };
  if ('error' in answer) throw new Error(answer.error.message);
  return answer;
}

/** Follows a query. Returns what stops it. */
export function subscribe(sql: string, { onStep, onEnd }: Listener): () => void {
  const socket = new WebSocket(urlOf('v1/subscribe').href.replace(/^http/, 'ws'));
  /** A multiset: the copies of each row, by its JSON. */
  const held = new Map<string, Row[]>();
  const stop = (): void => {
    socket.onmessage = socket.onclose = null;
    socket.close();
  };

  socket.onopen = () => socket.send(JSON.stringify({ type: 'subscribe', id: 1, sql }));
  socket.onclose = () => onEnd();
  socket.onmessage = (event: MessageEvent<string>) => {
    const message = JSON.parse(event.data) as Message;
    if (message.type === 'reset') {
      held.clear();
    } else if (message.type === 'changes') {
      for (const json of message.delete.map((row) => JSON.stringify(row))) {
        held.get(json)?.pop();
        if (held.get(json)?.length === 0) held.delete(json);
      }
      for (const row of message.insert) {
        const json = JSON.stringify(row);
        held.set(json, [...(held.get(json) ?? []), row]);
      }
      if (!message.more) onStep([...held.values()].flat(), message.position);
    } else if (message.type === 'error') {
      stop();
      onEnd(message.message);
    }
  };
  return stop;
}
