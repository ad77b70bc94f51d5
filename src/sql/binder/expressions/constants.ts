/** Expressions whose values must be known while planning. */
import { SqlError, SqlState } from '../../errors.ts';
import { evaluateConstant } from '../../plan/evaluate.ts';
import type { Value } from '../../types/value.ts';
import { at, type Binder } from '../binder.ts';
import { Scope } from '../scope.ts';
import type { Operand, Site } from './site.ts';

export function constantSite(binder: Binder, clause: string): Site {
  const refuseColumn = (position: number): Error =>
    new SqlError(SqlState.InvalidColumnReference, `argument of ${clause} must not contain variables`, { position });
  return { binder, scope: new Scope(), clause, refuseColumn };
}

/** While describing, a parameter is NULL, and so is this. */
export function valueOf(binder: Binder, { value, position }: Operand): Value {
  return binder.parameters.hasPlaceholders ? null : at(position, () => evaluateConstant(value, binder.context.evaluation));
}
