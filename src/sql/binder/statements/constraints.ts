import { SqlError, SqlState } from '../../errors.ts';
import type { Position } from '../../parser/ast.ts';
import type { Constraint } from '../../parser/statement-ast.ts';
import { columnsRead } from '../../plan/expressions.ts';
import type { PlanColumn } from '../../plan/plan.ts';
import type { CheckConstraint, TableDefinition } from '../../plan/relation.ts';
import { compareText } from '../../types/compare.ts';
import type { Binder } from '../binder.ts';
import { bindCondition } from '../expressions/expression.ts';
import { Scope } from '../scope.ts';

const MAX_NAME_BYTES = 63;

export interface Constraints {
  readonly primaryKey?: TableDefinition['primaryKey'];
  /** In the order of their names, which is the order in which Postgres tests them. */
  readonly checks: readonly CheckConstraint[];
}

/** The ids of `columns` are their indexes. */
export function bindConstraints(
  binder: Binder,
  relation: string,
  columns: readonly PlanColumn[],
  written: readonly Constraint[],
): Constraints {
  const names = new ConstraintNames(relation);
  const scope = new Scope([{ name: relation, columns }]);
  const checks: CheckConstraint[] = [];
  let primaryKey: Constraints['primaryKey'];
  for (const constraint of written) {
    const { position } = constraint;
    if (constraint.kind === 'check') {
      const condition = bindCondition(constraint.value, { binder, scope, clause: 'check constraints' }, 'CHECK');
      const read = [...new Set(columnsRead([condition]))];
      checks.push({ name: names.claim(constraint, read.length === 1 ? [columns[read[0]].name] : [], 'check'), condition });
    } else if (constraint.kind === 'primaryKey') {
      if (primaryKey) {
        throw new SqlError(SqlState.InvalidTableDefinition, `multiple primary keys for table "${relation}" are not allowed`, {
          position,
        });
      }
      primaryKey = { name: names.claim(constraint, [], 'pkey'), columns: keyColumns(constraint.columns, columns, position) };
    }
  }
  return { primaryKey, checks: checks.sort((a, b) => compareText(a.name, b.name)) };
}

function keyColumns(names: readonly string[], columns: readonly PlanColumn[], position: Position): number[] {
  return names.map((name, place) => {
    const index = columns.findIndex((column) => column.name === name);
    if (index < 0) throw new SqlError(SqlState.UndefinedColumn, `column "${name}" named in key does not exist`, { position });
    if (names.indexOf(name) < place) {
      throw new SqlError(SqlState.DuplicateColumn, `column "${name}" appears twice in primary key constraint`, { position });
    }
    return index;
  });
}

/** Names constraints as Postgres does: `item_pkey`, `item_price_check`, `item_price_check1`. */
class ConstraintNames {
  private readonly relation: string;
  private readonly taken = new Set<string>();

  constructor(relation: string) {
    this.relation = relation;
  }

  claim({ name: given, position }: Constraint, columns: readonly string[], label: string): string {
    if (given !== undefined && this.taken.has(given)) {
      throw new SqlError(SqlState.DuplicateObject, `constraint "${given}" for relation "${this.relation}" already exists`, {
        position,
      });
    }
    let name = given ?? joinToFit([this.relation, ...columns], label);
    for (let attempt = 1; this.taken.has(name); attempt++) name = joinToFit([this.relation, ...columns], `${label}${attempt}`);
    this.taken.add(name);
    return name;
  }
}

/** Shortens the longest part until the name fits. */
function joinToFit(parts: readonly string[], label: string): string {
  const name = [...parts, label].join('_');
  if (Buffer.byteLength(name) <= MAX_NAME_BYTES) return name;
  const sizes = parts.map((part) => Buffer.byteLength(part));
  const longest = sizes.lastIndexOf(Math.max(...sizes));
  return joinToFit(parts.with(longest, parts[longest].replace(/.$/su, '')), label);
}
