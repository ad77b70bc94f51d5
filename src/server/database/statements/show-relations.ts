import type { Blackhole } from '../../../dataflow/blackhole.ts';
import type { StreamSource } from '../../../dataflow/sources/stream-source.ts';
import type { TableSource } from '../../../dataflow/sources/table-source.ts';
import type { View } from '../../../dataflow/view.ts';
import type { ResultColumn } from '../../../sql/plan/command.ts';
import type { RelationDefinition, SinkDefinition, StreamDefinition } from '../../../sql/plan/relation.ts';
import { definitionOf, typeToSql } from '../../../sql/types/catalog.ts';
import { compareText } from '../../../sql/types/compare.ts';
import type { EvalContext, TypeName } from '../../../sql/types/type.ts';
import type { Row, Value } from '../../../sql/types/value.ts';
import type { StatementContext } from '../statement-context.ts';

type Kind = RelationDefinition['kind'];

interface Field<Definition = never, Instance = never> extends ResultColumn {
  read(definition: Definition, instance: Instance, context: EvalContext): Value;
}

function field<Definition, Instance>(name: string, type: TypeName, read: Field<Definition, Instance>['read']): Field {
  return { name, type: { name: type }, read };
}

const name = field('name', 'text', (relation: RelationDefinition) => relation.name);
const columns = field('columns', 'text', (relation: RelationDefinition) => relation.columns.map((column) => `${column.name} ${typeToSql(column.type)}`).join(', '));
const status = field('status', 'text', (_, { failure }: View) => (failure === undefined ? 'running' : `failed: ${failure}`));

const FIELDS: Readonly<Record<Kind, readonly Field[]>> = {
  table: [name, field('rows', 'int8', (_, table: TableSource) => table.size), columns],
  stream: [
    name,
    field('watermark', 'text', (stream: StreamDefinition, { watermark }: StreamSource, context) =>
      stream.watermark ? definitionOf(stream.columns[stream.watermark.column].type).format(watermark, context) : null),
    columns,
  ],
  view: [name, status, columns],
  sink: [
    name,
    field('changes', 'int8', (_, { output }: View) => (output as Blackhole).changes),
    field('connector', 'text', (sink: SinkDefinition) => sink.connector),
    status,
  ],
};

export function listingColumns(kind: Kind): ResultColumn[] {
  return FIELDS[kind].map((each) => ({ name: each.name, type: each.type }));
}

export async function listRelations(kind: Kind, { engine: { dataflow, checkpointer }, transaction, evaluation }: StatementContext): Promise<Row[]> {
  const rows = await dataflow.betweenSteps(() =>
    transaction.catalog.relations
      .filter((relation) => relation.kind === kind)
      .toSorted((a, b) => compareText(a.name, b.name))
      .map((relation) => FIELDS[kind].map((each) => each.read(relation as never, dataflow.relations.instanceOf(relation) as never, evaluation))));
  await checkpointer.recordFailures();
  return rows;
}
