import { meter } from '../machine.js';
import { END_OF_TIME } from '../nexmark/events.js';
import { tableElements } from '../nexmark/schema.js';
import { Digest } from './digest.js';
import { withServer } from './server.js';

/** About 8 MB. */
const BLOCKS_PER_REQUEST = 128;

const createStream = (server, { table }) => server.client.query(`CREATE STREAM ${table} (${tableElements(table)})`);

function expectEqual(what, actual, expected) {
  if (actual !== expected) throw new Error(`wrong result: ${what} is ${actual}, not ${expected}`);
}

/** One request at a time, each acknowledged before the next; then closes the last windows, as the end of its input does in Flink. */
async function load(server, { table, header, blocks, rows }) {
  let acknowledged = 0;
  for (let at = 0; at < blocks.length; at += BLOCKS_PER_REQUEST) {
    acknowledged += (await server.ingest(table, [header, ...blocks.slice(at, at + BLOCKS_PER_REQUEST)])).rows;
  }
  await server.client.query(`ALTER STREAM ${table} ADVANCE WATERMARK TO TIMESTAMP '${END_OF_TIME}'`);
  expectEqual('the number of rows acknowledged', acknowledged, rows);
}

/** Times the query into a blackhole sink. */
export function timeQuery(query, csv, expected) {
  return withServer(async (server) => {
    await createStream(server, csv);
    await server.client.query(`CREATE SINK result WITH (connector = 'blackhole') AS ${query.freshet}`);
    const usage = meter([server.child]);
    const began = performance.now();
    await load(server, csv);
    const run = { wall: (performance.now() - began) / 1000, ...usage() };

    const [sink] = (await server.client.query('SHOW SINKS')).rows;
    // An updating query's changes depend on how its input was cut into commits, but each row of the result took at least one.
    const changes = query.appendOnly ? Number(sink.changes) : Math.min(Number(sink.changes), expected.rows);
    expectEqual(`the sink's count`, changes, expected.rows);
    return run;
  });
}

/** Keeps the query as a view, untimed, and compares all its rows with the plain computation's. */
export function checkQuery(query, csv, expected) {
  return withServer(async (server) => {
    await createStream(server, csv);
    await server.client.query(`CREATE MATERIALIZED VIEW result AS ${query.freshet}`);
    await load(server, csv);
    const actual = new Digest();
    server.client.connection.on('copyData', ({ chunk }) => actual.add(chunk));
    await server.client.query('COPY (SELECT * FROM result) TO STDOUT');
    expectEqual(`the view's number of rows`, actual.rows, expected.rows);
    expectEqual(`the hash of the view's rows`, actual.sum, expected.sum);
  });
}
