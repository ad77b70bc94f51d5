import type { Subscription } from '../database/index.ts';
import { columnsToJson, rowPrinter } from '../http/json.ts';

/** A subscription's events as `reset` and `changes` messages. `id` is JSON text. */
export async function* messagesOf(id: string, subscription: Subscription): AsyncGenerator<string> {
  let print = rowPrinter([]);
  for await (const event of subscription) {
    if (event.kind === 'reset') {
      print = rowPrinter(event.columns);
      const { columns, key, order } = event;
      yield `{"type":"reset","id":${id},"columns":${columnsToJson(columns)},"key":${JSON.stringify(key)},"order":${JSON.stringify(order)}}`;
    } else {
      const rows = `"delete":[${print(event.deleted)}],"insert":[${print(event.inserted)}]`;
      yield `{"type":"changes","id":${id},"position":${JSON.stringify(event.position)},${rows},"more":${event.more}}`;
    }
  }
}
