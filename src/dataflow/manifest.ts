import type { RelationDefinition, RelationId } from '../sql/plan/relation.ts';
import { Catalog } from '../storage/catalog.ts';
import type { Dataflow } from './dataflow.ts';
import { View } from './view.ts';

interface ManifestRelation {
  readonly definition: RelationDefinition;
  /** Otherwise its CREATE may follow in the log, or never commit. */
  readonly isCommitted: boolean;
  readonly failure?: string;
}

/** What a checkpoint holds beside keyed state. */
export interface Manifest {
  readonly position: number;
  readonly lastRelationId: RelationId;
  /** Oldest first. */
  readonly relations: readonly ManifestRelation[];
}

/** Call between steps. */
export function manifestOf({ position, lastRelationId, relations, catalog }: Dataflow): Manifest {
  return {
    position,
    lastRelationId,
    relations: Array.from(relations.all(), ({ definition, instance }) => ({
      definition,
      isCommitted: catalog.get(definition.id) !== undefined,
      failure: instance instanceof View ? instance.failure : undefined,
    })),
  };
}

export function restore(dataflow: Dataflow, { position, lastRelationId, relations }: Manifest): void {
  dataflow.position = position;
  dataflow.lastRelationId = lastRelationId;
  dataflow.catalog = new Catalog(relations.filter(({ isCommitted }) => isCommitted).map(({ definition }) => definition));
  for (const { definition, failure } of relations) dataflow.relations.open(definition, 'restored', failure);
}
