import type { RelationId } from '../../sql/plan/relation.ts';

/** Names a chunk that was written ahead of its commit. */
export type ChunkId = number;

/** A commit's effect on one relation: some rows, or a move of its watermark. */
export interface LogPart {
  readonly relation: RelationId;
  readonly kind: 'rows' | 'watermark';
  /** Where it begins among the commit's rows; a watermark's move counts as one row. */
  readonly index: number;
  /** The least and greatest event time of its rows, to the nearest double. */
  readonly timeRange?: readonly [number, number];
  /** Its commit's reading of the clock. A stream's parts outlast the commit's own record. */
  readonly clock?: number;
  /** The verdict of `max_future`: rows with a later event time move no watermark. */
  readonly ceiling?: number;
  readonly chunk: Uint8Array | ChunkId;
}

export interface LogCommit {
  readonly position: number;
  /** Everything that is not in a part. The log does not look inside. */
  readonly record: Uint8Array;
  readonly parts: readonly LogPart[];
}

export interface StagedChunk {
  readonly kind: 'stage';
  readonly id: ChunkId;
  /** The same for the chunks that one transaction writes to one relation, which are likely to be deleted together. */
  readonly series: ChunkId;
  /** It must have an ArrayBuffer to itself, which the writer may take away. */
  bytes: Uint8Array;
  /** The caller goes on using it, and so will not read it from the log: `bytes` is put back once the write has ended. */
  readonly isKept: boolean;
}

export type LogWrite =
  /** One that `freesRoom` may use the reserve of a full disk. */
  | { readonly kind: 'commit'; readonly commit: LogCommit; readonly freesRoom?: boolean }
  /** Until 10 MB of them have gathered, chunks may wait for a write of another kind. A `sync` is one that changes nothing. */
  | StagedChunk
  | { readonly kind: 'sync' }
  | { readonly kind: 'discard'; readonly ids: readonly ChunkId[] }
  /** Deletes some of what only a replay up to `position` would need: all but the parts of each of `streams` after its own position. */
  | { readonly kind: 'trim'; readonly position: number; readonly streams: ReadonlyMap<RelationId, number> };

export interface LogWriter {
  /**
   * Resolves once the write is synced, in the order of the calls. Writes that wait together share one sync.
   * A write that fails with 53100 has not happened, nor will a commit that needs it. After any other failure, every later
   * write fails too. A trim resolves to true while it has more to do.
   */
  write(write: LogWrite): Promise<boolean>;
  /** Finishes the writes under way. */
  close(): Promise<void>;
}

/** Sees what has been synced. Its iterators hold no lock between items. */
export interface LogReader {
  /** To name in errors. */
  readonly path: string;
  lastPosition(): number;
  lastChunkId(): ChunkId;
  commitsAfter(position: number): Iterable<LogCommit>;
  /** In order, from the commit after `after` up to and including `through`. */
  partsOf(relation: RelationId, after: number, through: number): Iterable<LogPart & { readonly position: number }>;
  /** The `clock` of the relation's last part up to and including `through`. */
  clockOf(relation: RelationId, through: number): number | undefined;
  bytesOf(chunk: Uint8Array | ChunkId): Uint8Array;
  /** The length of those bytes, without reading them. */
  sizeOf(chunk: Uint8Array | ChunkId): number;
  close(): void;
}
