import type { Batch } from '../../dataflow/batch/batch.ts';
import { ValueColumn } from '../../dataflow/batch/column.ts';
import { compileRowFunction } from '../../dataflow/codegen/row-loop.ts';
import { createDecoder } from '../../dataflow/formats/create-decoder.ts';
import type { DecodedRows, DecoderOptions, Field, InputFormat } from '../../dataflow/formats/decoder.ts';
import { toSqlError } from '../../sql/errors.ts';
import { loadedColumns, type Query, type WritableDefinition } from '../../sql/plan/command.ts';
import type { EvalContext } from '../../sql/types/type.ts';
import type { Load } from './api.ts';
import type { StatementContext } from './statement-context.ts';
import { inserterFor } from './writes/inserter.ts';
import { checkingPolicies } from './writes/policy-check.ts';
import { StatementWrites } from './writes/statement-writes.ts';

export interface LoadTarget {
  readonly target: WritableDefinition;
  /** From `guardLoad`. */
  readonly forbidden?: Query;
}

export function fieldsOf(target: WritableDefinition, evaluation: EvalContext): Field[] {
  return loadedColumns(target).map((index) => target.columns[index]).map(({ name, type, notNull = false, default: expression }) => {
    const compute = expression && compileRowFunction(expression, evaluation);
    return { name, type, notNull, fallback: compute && (() => compute([])) };
  });
}

/** From a column for each field to one for each of the target's. */
export function widen(batch: Batch, target: WritableDefinition): Batch {
  const loaded = loadedColumns(target);
  if (loaded.length === target.columns.length) return batch;
  return batch.withColumns(target.columns.map((_, index) => batch.columns[loaded.indexOf(index)] ?? new ValueColumn(new Array<null>(batch.length).fill(null))));
}

/** Decodes bytes into a table or stream, within a transaction. With `skip`, bad rows go there instead of failing the load. */
export function startLoad({ target, forbidden }: LoadTarget, format: InputFormat, context: StatementContext, skip?: DecoderOptions['skip']): Load {
  const { execution, evaluation, notify } = context;
  const fields = fieldsOf(target, evaluation);
  const decoder = createDecoder({ format, relation: target.name, fields, context: evaluation, skip, notify });
  const writes = new StatementWrites(context);
  const unchecked = inserterFor(target, writes, context, true);
  const inserter = forbidden ? checkingPolicies(unchecked, target, forbidden, context) : unchecked;
  let count = 0;
  const insert = async (decode: () => DecodedRows[]): Promise<void> => {
    try {
      execution.check();
      for (const { batch, where, record, recycle } of decode()) {
        const inserted = await inserter(widen(batch, target), (error, row) => {
          const placed = error.with({ where: where(row) });
          if (!skip) throw placed;
          skip(placed, record(row));
        });
        count += inserted.length;
        // A stream's rows have been copied into their chunk.
        if (target.kind === 'stream') recycle();
      }
    } catch (error) {
      throw toSqlError(error);
    }
  };
  return {
    write: (bytes) => insert(() => decoder.write(bytes)),
    async finish(): Promise<number> {
      await insert(() => decoder.end());
      await writes.finish();
      execution.check();
      execution.stop();
      return count;
    },
  };
}
