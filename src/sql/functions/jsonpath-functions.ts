import { SqlError, SqlState } from '../errors.ts';
import { checkItemCount, JsonArray, Jsonb, type JsonNode, JsonObject } from '../types/composite.ts';
import { invalidParameter } from '../types/forms.ts';
import { parseJsonPath } from '../types/jsonpath-syntax.ts';
import { cachedByText, scalar, table, type Traits, withOptional } from './define.ts';
import type { ScalarFunction, TableFunction } from './function.ts';
import { toJsonb } from './jsonb-paths.ts';
import { evaluatePath, hasItems, isDataError } from './jsonpath-evaluation.ts';

type Query = [target: Jsonb, path: string, variables?: Jsonb, isSilent?: boolean];

const NO_VARIABLES = new Jsonb(new JsonObject([], []));
const PARAMETERS = ['jsonb', 'jsonpath', 'jsonb', 'bool'] as const;
const NAMED: Traits = { parameterNames: ['target', 'path', 'vars', 'silent'], defaults: [NO_VARIABLES, false] };
const parsed = cachedByText(parseJsonPath);

/** NULL after an error in the data, if the query is silent. */
function run<Result>([target, path, variables = NO_VARIABLES, isSilent]: Query, use: (items: Generator<JsonNode>) =>
  Result): Result | null {
  if (!(variables.root instanceof JsonObject)) throw invalidParameter('"vars" argument is not an object');
  try {
    return use(evaluatePath(parsed(path), target.root, variables.root));
  } catch (error) {
    if (isSilent && isDataError(error)) return null;
    throw error;
  }
}

/** A silent query keeps what it found before an error. */
function found(query: Query): JsonNode[] {
  const nodes: JsonNode[] = [];
  run(query, (items) => {
    for (const item of items) checkItemCount(4 * nodes.push(item));
  });
  return nodes;
}

const exists = (...query: Query): boolean | null => run(query, (items) => hasItems(items, parsed(query[1]).isStrict));

function match(...query: Query): boolean | null {
  const [first, more] = found(query);
  if (more === undefined && (first === null || typeof first === 'boolean')) return first;
  if (query[3]) return null;
  throw new SqlError(SqlState.SingletonSqlJsonItemRequired, 'single boolean result is expected');
}

export const jsonpathFunctions: readonly ScalarFunction[] = [
  scalar('@?', ['jsonb', 'jsonpath'], 'bool', (target: Jsonb, path: string) => exists(target, path, NO_VARIABLES, true)),
  scalar('@@', ['jsonb', 'jsonpath'], 'bool', (target: Jsonb, path: string) => match(target, path, NO_VARIABLES, true)),
  ...withOptional('jsonb_path_exists', PARAMETERS, 2, 'bool', exists, NAMED),
  ...withOptional('jsonb_path_match', PARAMETERS, 2, 'bool', match, NAMED),
  ...withOptional('jsonb_path_query_array', PARAMETERS, 2, 'jsonb', (...query: Query) =>
    new Jsonb(new JsonArray(found(query))), NAMED),
  ...withOptional('jsonb_path_query_first', PARAMETERS, 2, 'jsonb', (...query: Query) => toJsonb(found(query)[0]), NAMED),
];

export const jsonpathTables: readonly TableFunction[] = [2, 3, 4].map((count) =>
  table('jsonb_path_query', PARAMETERS.slice(0, count), 'jsonb', (...query: Query) => found(query).map((node) => [new Jsonb(node)])));
