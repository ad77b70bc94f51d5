import type { Batch } from '../../dataflow/batch/batch.ts';
import { encodeChunk, isReadInPlace } from '../../dataflow/batch/chunk.ts';
import { type CommitPart, encodeWatermark } from '../../dataflow/commit.ts';
import { keepAsChunk, keepWhole } from '../../dataflow/kept-rows.ts';
import { SqlError, SqlState } from '../../sql/errors.ts';
import type { RelationId } from '../../sql/plan/relation.ts';
import type { Integer } from '../../sql/types/value.ts';
import { INLINE_BYTES } from '../../storage/log/format.ts';
import type { ChunkId } from '../../storage/log/log.ts';
import { chunksOf, type CommitLoop } from './commit-loop.ts';

/** Past this, a transaction's rows are read back from the log when they are applied. */
const MOST_KEPT_BYTES = 16 << 20;
/** Past this, a load waits for the log. It is more than the log's thread gathers for one transaction. */
const MOST_UNWRITTEN_BYTES = 16 << 20;
/** What a part costs in memory, however small its rows. */
const PART_BYTES = 1000;
/** A backup keeps chunks in SQLite, which takes no value of 512 MB. */
const MOST_CHUNK_MB = 500;

/** The parts of a commit in the making. Large ones go to the log at once, so a load needs little memory whatever its size. */
export class DraftParts {
  parts: CommitPart[] = [];
  readonly #commits: CommitLoop;
  readonly #unwritten: { readonly bytes: number; readonly written: Promise<void> }[] = [];
  readonly #series = new Map<RelationId, ChunkId>();
  #unwrittenBytes = 0;
  #bytes = 0;
  #nextIndex = 0;

  constructor(commits: CommitLoop) {
    this.#commits = commits;
  }

  /** It keeps none of the rows' buffers. If it returns a promise, await it before adding more. */
  addRows(relation: RelationId, rows: Batch, timeRange?: CommitPart['timeRange']): Promise<void> | undefined {
    const batch = rows.withColumns(rows.columns.map((column) => column.gathered()));
    const bytes = encodeChunk(batch);
    const { length } = bytes;
    if (length > MOST_CHUNK_MB << 20) {
      const hint = 'Spread its values over several rows.';
      throw new SqlError(SqlState.ProgramLimitExceeded, `a row, with those in its batch, is larger than ${MOST_CHUNK_MB} MB`, { hint });
    }
    const isKept = (this.#bytes += length + PART_BYTES) <= MOST_KEPT_BYTES;
    const staged = isKept && length <= INLINE_BYTES ? undefined : this.#commits.stage(bytes, isKept, this.#series.get(relation));
    const kept = !isKept ? undefined : !batch.columns.some(isReadInPlace) ? keepWhole(batch) : staged && keepAsChunk(batch, staged.chunk);
    this.parts.push({ relation, kind: 'rows', index: this.#nextIndex, timeRange, chunk: staged?.chunk.id ?? bytes, kept, rows: batch.length, bytes: length });
    this.#nextIndex += batch.length;
    if (!staged) return undefined;
    this.#series.set(relation, staged.chunk.series);
    this.#unwritten.push({ bytes: length, written: staged.written });
    this.#unwrittenBytes += length;
    return this.#unwrittenBytes > MOST_UNWRITTEN_BYTES ? this.flush(MOST_UNWRITTEN_BYTES) : undefined;
  }

  addWatermark(relation: RelationId, time: Integer): void {
    this.parts.push({ relation, kind: 'watermark', index: this.#nextIndex++, chunk: encodeWatermark(time) });
  }

  /** Waits until the log has all but `allowedBytes` of the chunks. */
  async flush(allowedBytes = 0): Promise<void> {
    if (allowedBytes === 0 && this.#unwritten.length > 0) this.#commits.hurry();
    while (this.#unwrittenBytes > allowedBytes) {
      const [{ bytes, written }] = this.#unwritten.splice(0, 1);
      this.#unwrittenBytes -= bytes;
      await written;
    }
    this.#commits.checkStaged(this.parts);
  }

  discard(goes: (part: CommitPart, place: number) => boolean): void {
    this.#commits.discard(chunksOf(this.parts.filter(goes)));
    this.parts = this.parts.filter((part, place) => !goes(part, place));
  }
}
