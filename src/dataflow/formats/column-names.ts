import { SqlError, SqlState } from '../../sql/errors.ts';
import type { DecoderOptions } from './decoder.ts';
import { clip, placeOf } from './input-errors.ts';

const MAX_WARNINGS = 20;

/** The field that each name of a CSV header stands for, or −1. */
export function matchHeader(names: readonly string[], { fields, relation }: DecoderOptions): number[] {
  const taken = new Set<number | string>();
  const exact = new Map(fields.map((field, index) => [field.name, index]));
  const foldedNames = fields.map((field) => fold(field.name));
  const matches = names.map((name) => {
    const index = exact.get(name) ?? matchLoosely(name, foldedNames);
    const column = index < 0 ? clip(name) : fields[index].name;
    if (taken.has(index < 0 ? name : index)) {
      throw new SqlError(SqlState.DuplicateColumn, `column "${column}" appears more than once in the header`, { column });
    }
    // Spreadsheets leave any number of nameless columns.
    if (name.trim() !== '') taken.add(index < 0 ? name : index);
    return index;
  });
  if (matches.every((index) => index < 0)) {
    const columns = clip(fields.map((field) => field.name).join(','), 500);
    throw new SqlError(SqlState.UndefinedColumn, `the header names no column of "${relation}"`, {
      hint: `The first line must name the columns, with commas between them: ${columns}`,
    });
  }
  return matches;
}

function matchLoosely(name: string, foldedNames: readonly string[]): number {
  const folded = fold(name);
  const index = foldedNames.indexOf(folded);
  if (index < 0 || index === foldedNames.lastIndexOf(folded)) return index;
  throw new SqlError(SqlState.AmbiguousColumn, `header column "${clip(name)}" is ambiguous`, {
    hint: 'Spell it exactly as the column is named.',
  });
}

/** Warns once of each name in the input that is no column. */
export class UnknownNames {
  readonly #options: DecoderOptions;
  readonly #seen = new Set<string>();

  constructor(options: DecoderOptions) {
    this.#options = options;
  }

  warn(fullName: string, line: number): void {
    if (this.#seen.size > MAX_WARNINGS || this.#seen.has(fullName)) return;
    const name = clip(fullName);
    if (this.#seen.has(name)) return;
    this.#seen.add(name);
    const { fields, relation, notify } = this.#options;
    const warning = { severity: 'WARNING', code: SqlState.Warning, where: placeOf(this.#options, line) } as const;
    if (this.#seen.size > MAX_WARNINGS) return notify({ ...warning, message: 'further unknown columns are ignored too' });
    const folded = fold(name);
    const similar = fields.find((field) => fold(field.name) === folded);
    notify({
      ...warning,
      message: `column "${name}" of relation "${relation}" does not exist, so its values are ignored`,
      hint: similar && `Perhaps you meant "${similar.name}".`,
    });
  }
}

function fold(name: string): string {
  return name.trim().toLowerCase();
}
