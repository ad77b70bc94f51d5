import pg from 'pg';
import { SCHEMA } from './data.js';

function copy(client, { name, blocks }) {
  return new Promise((resolve, reject) => {
    const query = new pg.Query(`COPY ${name} FROM STDIN (FORMAT csv)`, (error, result) => (error ? reject(error) : resolve(result.rowCount)));
    query.handleCopyInResponse = (connection) => {
      for (const block of blocks) connection.sendCopyFromChunk(block);
      connection.endCopyFrom();
    };
    client.query(query);
  });
}

export async function load(client, tables) {
  for (const statement of SCHEMA) await client.query(statement);
  for (const table of tables) {
    const rows = await copy(client, table);
    if (rows !== table.rows) throw new Error(`COPY took ${rows} of the ${table.rows} rows of ${table.name}`);
  }
}
