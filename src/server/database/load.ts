import { compileRowFunction } from '../../dataflow/codegen/row-loop.ts';
import { createDecoder } from '../../dataflow/formats/create-decoder.ts';
import type { DecodedRows, Field, InputFormat } from '../../dataflow/formats/decoder.ts';
import { type SqlError, toSqlError } from '../../sql/errors.ts';
import type { WritableDefinition } from '../../sql/plan/command.ts';
import type { Load } from './api.ts';
import { RowWriter } from './row-writer.ts';
import type { StatementContext } from './statement-context.ts';

/** Decodes bytes into a table or stream, within a transaction. With `skip`, bad rows go there instead of failing the load. */
export function startLoad(target: WritableDefinition, format: InputFormat, context: StatementContext, skip?: (error: SqlError) => void): Load {
  const { execution, evaluation, notify } = context;
  const fields = target.columns.map(({ name, type, notNull = false, default: expression }): Field => {
    const compute = expression && compileRowFunction(expression, evaluation);
    return { name, type, notNull, fallback: compute && (() => compute([])) };
  });
  const decoder = createDecoder({ format, relation: target.name, fields, context: evaluation, skip, notify });
  const writer = new RowWriter(target, context);
  const insert = async (decode: () => DecodedRows[]): Promise<void> => {
    try {
      execution.check();
      for (const { batch, where } of decode()) {
        await writer.insert(batch, (error, row) => {
          const placed = error.with({ where: where(row) });
          if (!skip) throw placed;
          skip(placed);
        });
      }
    } catch (error) {
      throw toSqlError(error);
    }
  };
  return {
    write: (bytes) => insert(() => decoder.write(bytes)),
    async finish(): Promise<number> {
      await insert(() => decoder.end());
      execution.check();
      execution.stop();
      return writer.count;
    },
  };
}
