import { SqlError, SqlState } from '../errors.ts';
import type { Position } from '../parser/ast.ts';
import type { ColumnId } from '../plan/expression.ts';
import type { PlanColumn } from '../plan/plan.ts';

/** One item of FROM, as names see it. */
export interface Range {
  /** Absent for a subquery without an alias. */
  readonly name?: string;
  /** The relation's own name, if an alias hides it. */
  readonly hiddenName?: string;
  /** Without those that cannot be named, such as a row id. */
  readonly columns: readonly PlanColumn[];
  /** Grouping by all of these fixes the range's other columns. */
  readonly primaryKey?: readonly ColumnId[];
}

/** The columns that an expression can name. */
export class Scope {
  readonly ranges: readonly Range[];

  constructor(ranges: readonly Range[] = []) {
    this.ranges = ranges;
  }

  /** What `*` or `qualifier.*` stands for. */
  columns(qualifier: readonly string[], position: Position): readonly PlanColumn[] {
    return qualifier.length === 0 ? this.ranges.flatMap(({ columns }) => columns) : this.range(qualifier, position).columns;
  }

  has(name: string): boolean {
    return this.ranges.some(({ columns }) => columns.some((column) => column.name === name));
  }

  resolve(qualifier: readonly string[], name: string, position: Position): PlanColumn {
    const visible = this.columns(qualifier, position);
    const matches = visible.filter((column) => column.name === name);
    if (matches.length === 1) return matches[0];
    if (matches.length > 1) throw new SqlError(SqlState.AmbiguousColumn, `column reference "${name}" is ambiguous`, { position });
    if (qualifier.length === 0 && this.ranges.some((range) => range.name === name)) {
      throw new SqlError(SqlState.FeatureNotSupported, 'a whole row as a value is not supported', { position });
    }
    const similar = visible.find((column) => isSimilar(column.name, name));
    const hint = similar && `Perhaps you meant to reference the column "${this.qualifiedName(similar.id)}".`;
    const written = qualifier.length === 0 ? `"${name}"` : [...qualifier, name].join('.');
    throw new SqlError(SqlState.UndefinedColumn, `column ${written} does not exist`, { position, hint });
  }

  rangeOf(id: ColumnId): Range | undefined {
    return this.ranges.find(({ columns }) => columns.some((column) => column.id === id));
  }

  qualifiedName(id: ColumnId): string {
    const range = this.rangeOf(id);
    return [range?.name, range?.columns.find((column) => column.id === id)?.name].filter((part) => part !== undefined).join('.');
  }

  private range(qualifier: readonly string[], position: Position): Range {
    const name = qualifier[qualifier.length - 1];
    const inSchema = qualifier.length === 1 || (qualifier.length === 2 && qualifier[0] === 'public');
    const range = this.ranges.find((candidate) => candidate.name === name);
    if (range && inSchema) return range;
    const aliased = this.ranges.find(({ hiddenName }) => hiddenName === name);
    if (!aliased && !range)
      throw new SqlError(SqlState.UndefinedTable, `missing FROM-clause entry for table "${name}"`, { position });
    const hint = aliased && `Perhaps you meant to reference the table alias "${aliased.name}".`;
    throw new SqlError(SqlState.UndefinedTable, `invalid reference to FROM-clause entry for table "${name}"`, { position, hint });
  }
}

/** The same but for case, or for a slip of one or two neighbouring letters in a name long enough to tell. */
function isSimilar(known: string, written: string): boolean {
  const [a, b] = [known.toLowerCase(), written.toLowerCase()];
  if (a === b) return true;
  const shorter = Math.min(a.length, b.length);
  let prefix = 0;
  while (prefix < shorter && a[prefix] === b[prefix]) prefix++;
  let suffix = 0;
  while (prefix + suffix < shorter && a.at(-1 - suffix) === b.at(-1 - suffix)) suffix++;
  const differing = Math.max(a.length, b.length) - prefix - suffix;
  return differing <= 2 && differing < prefix + suffix;
}
