import type { CatalogReader, RelationDefinition, RelationId } from '../sql/plan/relation.ts';

export interface CatalogChange {
  /** Applied first, so a commit can put a new relation under an old name. */
  readonly dropped: readonly RelationId[];
  readonly created: readonly RelationDefinition[];
}

/** The relations at one position. Immutable, so a statement or a transaction can hold on to its own. */
export class Catalog implements CatalogReader {
  /** Oldest first, which puts every view after what it reads. */
  readonly relations: readonly RelationDefinition[];
  readonly #byName: ReadonlyMap<string, RelationDefinition>;
  readonly #byId: ReadonlyMap<RelationId, RelationDefinition>;

  constructor(relations: readonly RelationDefinition[]) {
    this.relations = relations;
    this.#byName = new Map(relations.map((relation) => [relation.name, relation]));
    this.#byId = new Map(relations.map((relation) => [relation.id, relation]));
  }

  named(name: string): RelationDefinition | undefined {
    return this.#byName.get(name);
  }

  get(id: RelationId): RelationDefinition | undefined {
    return this.#byId.get(id);
  }

  with({ dropped, created }: CatalogChange): Catalog {
    return new Catalog([...this.relations.filter(({ id }) => !dropped.includes(id)), ...created]);
  }
}
