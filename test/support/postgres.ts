import { PGlite } from '@electric-sql/pglite';
import { afterAll } from 'vitest';
import { definitionOf } from '../../src/server/database/index.ts';
import { TYPE_NAMES } from '../../src/sql/types/catalog.ts';
import type { TextRow } from './database.ts';

const parsers = Object.fromEntries(TYPE_NAMES.map((name) => [definitionOf({ name }).oid, (text: string) => text]));

/** An embedded Postgres for the tests of one file, which answers in text. It takes seconds to start. */
export function embeddedPostgres() {
  const postgres = new PGlite();
  afterAll(() => postgres.close());
  return {
    query: (sql: string) => postgres.query<TextRow>(sql, [], { rowMode: 'array', parsers }),
    reset: () => postgres.exec('ROLLBACK; RESET ALL; SET TIME ZONE UTC; DROP SCHEMA public CASCADE; CREATE SCHEMA public'),
  };
}
