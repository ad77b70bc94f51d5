import { SqlError, SqlState } from '../../../sql/errors.ts';
import type { RelationDefinition } from '../../../sql/plan/relation.ts';
import { scansOf } from '../../../sql/plan/walk.ts';
import type { StatementContext } from '../statement-context.ts';

export const KIND_NAMES: Readonly<Record<RelationDefinition['kind'], string>> = {
  table: 'table', stream: 'stream', view: 'materialized view', sink: 'sink',
};

const describe = ({ kind, name }: RelationDefinition): string => `${KIND_NAMES[kind]} ${name}`;

export async function drop(named: readonly RelationDefinition[], cascade: boolean, context: StatementContext): Promise<void> {
  const { transaction, execution } = context;
  const doomed = new Map(named.map((relation) => [relation.id, relation]));
  const dependents: [dependent: RelationDefinition, input: RelationDefinition][] = [];
  for (const relation of transaction.catalog.relations) {
    if (doomed.has(relation.id) || !('plan' in relation)) continue;
    const input = scansOf(relation.plan).map((scan) => doomed.get(scan.relation)).find((each) => each !== undefined);
    if (!input) continue;
    doomed.set(relation.id, relation);
    dependents.push([relation, input]);
  }
  if (dependents.length > 0 && !cascade) {
    throw new SqlError(SqlState.DependentObjectsStillExist, `cannot drop ${describe(dependents[0][1])} because other objects depend on it`, {
      detail: dependents.map(([dependent, input]) => `${describe(dependent)} depends on ${describe(input)}`).join('\n'),
      hint: 'Use DROP ... CASCADE to drop the dependent objects too.',
    });
  }
  await transaction.drop([...doomed.values()], execution);
  if (dependents.length === 0) return;
  const lines = dependents.map(([dependent]) => `drop cascades to ${describe(dependent)}`);
  const report = lines.length === 1 ? { message: lines[0] } : { message: `drop cascades to ${lines.length} other objects`, detail: lines.join('\n') };
  context.notify({ severity: 'NOTICE', code: SqlState.SuccessfulCompletion, ...report });
}
