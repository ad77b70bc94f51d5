/** Aggregates that put their inputs together. */
import { SqlError, SqlState } from '../errors.ts';
import { stackArrays, subscriptError } from '../types/array-shape.ts';
import { arrayNameOf, elementNameOf } from '../types/catalog.ts';
import { SqlArray } from '../types/composite.ts';
import { joinTexts } from '../types/text-limits.ts';
import type { TypeName } from '../types/type.ts';
import type { Row } from '../types/value.ts';
import { aggregate, template } from './define.ts';
import { madeId } from './directory.ts';
import type { AggregateFunction, Collection } from './function.ts';
import type { Overload } from './polymorphism.ts';

/** No rows give NULL. */
export function collection(result: Collection['result']): Collection {
  return { kind: 'collection', result: (rows, context) => (rows.length === 0 ? null : result(rows, context)) };
}

function gather(rows: readonly Row[], type: TypeName): SqlArray {
  const values = rows.map(([value]) => value);
  if (!elementNameOf(type)) return new SqlArray(values);
  if (values.includes(null)) throw new SqlError(SqlState.NullValueNotAllowed, 'cannot accumulate null arrays');
  if ((values[0] as SqlArray | undefined)?.items.length === 0) throw subscriptError('cannot accumulate empty arrays');
  return stackArrays(values as SqlArray[]);
}

/** For `ARRAY(subquery)`: like array_agg, but no rows give an empty array. */
export function arrayOfRows(element: TypeName): AggregateFunction {
  const method: Collection = { kind: 'collection', result: (rows) => gather(rows, element) };
  return { ...aggregate('array', [element], arrayNameOf(element), method), id: madeId('array', element) };
}

/** Each value but the first follows its own row's delimiter. */
const stringAgg = collection((rows) => {
  const kept = rows.filter(([value]) => value !== null) as (readonly (string | null)[])[];
  return kept.length === 0 ? null : joinTexts(kept, '', ([value, delimiter], index) =>
    `${index > 0 ? (delimiter ?? '') : ''}${value}`);
});

export const collections: readonly Overload<AggregateFunction>[] = [
  aggregate('string_agg', ['text', 'text'], 'text', stringAgg),
  aggregate('string_agg', ['bytea', 'bytea'], 'bytea', stringAgg),
  template<AggregateFunction>('array_agg', ['anyelement'], (type) =>
    ({ returns: arrayNameOf(type), method: collection((rows) => gather(rows, type)) })),
];
