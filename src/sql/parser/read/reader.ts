import type { Node, RangeVar } from 'libpg-query';
import { notSupported, SqlError, SqlState } from '../../errors.ts';
import type { Position, QualifiedName, QueryExpr } from '../ast.ts';
import type { Lifted } from '../lift/lifted.ts';
import type { Span } from '../lift/tokens.ts';
import type { Source } from '../source.ts';
import type { Statement } from '../statement-ast.ts';
import { featureName } from './feature-names.ts';
import { readQuery } from './query.ts';

/** How deep expressions and subqueries may nest. Every later pass recurses over them. */
export const MAX_NESTING = 400;

/** What the readers of one statement's tree share. Postgres leaves zero, false and empty lists out of that tree. */
export class Reader {
  readonly source: Source;
  readonly span: Span;
  readonly lifted: Lifted;
  /** The byte offset in the source of the tree's location 0. */
  readonly base: number;
  /** Reads the INSERT, UPDATE or DELETE of a common table. */
  readWrite?: (node: Node) => Statement;
  /** Stands in for the positions that Postgres does not record. */
  private latest: Position;
  private depth = 0;

  constructor(source: Source, base: number, span: Span, lifted: Lifted) {
    this.source = source;
    this.base = base;
    this.span = span;
    this.lifted = lifted;
    this.latest = source.positionAt(span.start);
  }

  /** A reader for a piece of the same statement that was parsed by itself. */
  fragment(base: number, span: Span): Reader {
    return new Reader(this.source, base, span, this.lifted);
  }

  /** For the readers of a query's parts, which cannot import their caller. */
  subquery(node: Node | undefined): QueryExpr {
    return readQuery(this, node);
  }

  position({ location }: { readonly location?: number }): Position {
    if (location !== undefined && location >= 0) this.latest = this.source.positionAt(this.base + location);
    return this.latest;
  }

  positionWithin(subtree: unknown): Position {
    return this.position({ location: firstLocation(subtree) });
  }

  /** Refuses a node with a field beyond `known`, so that no clause is ever ignored. */
  allow(node: object, known: readonly string[]): void {
    for (const field in node) {
      if (field === 'location' || known.includes(field)) continue;
      throw this.refuse(featureName(field), (node as Record<string, unknown>)[field]);
    }
  }

  /** The error for `what`, placed at the first location within `subtree`. */
  refuse(what: string, subtree?: unknown, hint?: string): SqlError {
    return notSupported(what, { position: this.positionWithin(subtree), hint });
  }

  unknown(node: Node | undefined): SqlError {
    return this.refuse(featureName(Object.keys(node ?? {})[0] ?? 'this syntax'), node);
  }

  nested<Result>(read: () => Result): Result {
    if (++this.depth > MAX_NESTING) {
      const detail = `Expressions and subqueries may nest ${MAX_NESTING} deep.`;
      throw new SqlError(SqlState.StatementTooComplex, 'statement is nested too deeply', { position: this.latest, detail });
    }
    const result = read();
    this.depth--;
    return result;
  }

  strings(nodes: readonly Node[] = []): string[] {
    return nodes.map((node) => {
      if ('String' in node) return node.String.sval ?? '';
      throw this.unknown(node);
    });
  }

  list(node: Node | undefined): Node[] {
    if (node && 'List' in node) return node.List.items ?? [];
    throw this.unknown(node);
  }

  qualifiedName(parts: readonly string[], position: Position): QualifiedName {
    if (parts.length > 2) throw notSupported('a name with a database', { position });
    return parts.length === 2 ? { schema: parts[0], name: parts[1], position } : { name: parts[0], position };
  }

  relationName(node: RangeVar = {}): QualifiedName {
    const position = this.position(node);
    this.allow(node, ['catalogname', 'schemaname', 'relname', 'inh', 'relpersistence', 'alias']);
    if (node.relpersistence !== 'p') throw this.refuse('a temporary or unlogged relation');
    const parts = [node.catalogname, node.schemaname, node.relname].filter((part) => part !== undefined);
    return this.qualifiedName(parts, position);
  }
}

/** Breadth first and without recursion, since the subtree's depth has not been checked. */
function firstLocation(subtree: unknown): number | undefined {
  const queue = [subtree];
  for (const item of queue) {
    if (typeof item !== 'object' || item === null) continue;
    if ('location' in item && typeof item.location === 'number' && item.location >= 0) return item.location;
    for (const child of Object.values(item)) queue.push(child);
  }
  return undefined;
}
