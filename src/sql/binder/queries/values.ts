import { SqlError, SqlState } from '../../errors.ts';
import { startOf, type ValuesBody } from '../../parser/ast.ts';
import type { Values } from '../../plan/plan.ts';
import { unify } from '../expressions/coerce.ts';
import { bindOperand } from '../expressions/expression.ts';
import type { Site } from '../expressions/site.ts';
import { Scope } from '../scope.ts';
import type { Environment } from './environment.ts';
import { checkWidth } from './select-list.ts';

/** The number of values in each row. */
export function widthOf({ rows }: ValuesBody): number {
  const ragged = rows.find((row) => row.length !== rows[0].length);
  if (ragged)
    throw new SqlError(SqlState.SyntaxError, 'VALUES lists must all be the same length', { position: startOf(ragged[0]) });
  checkWidth(rows[0].length, rows[0][0].position);
  return rows[0].length;
}

export function bindValues(body: ValuesBody, environment: Environment): Values {
  const { binder } = environment;
  const site: Site = { binder, scope: new Scope(), clause: 'VALUES', environment };
  const columns = Array.from({ length: widthOf(body) }, (_, index) => {
    const operands = body.rows.map((row) => bindOperand(row[index], site));
    return unify(binder, operands, 'VALUES');
  });
  return {
    kind: 'values',
    rows: body.rows.map((_, row) => columns.map(({ values }) => values[row])),
    columns: columns.map(({ type }, index) => binder.column(`column${index + 1}`, type)),
  };
}
