import type { Cell, Column, Row } from './api.ts';

const FADE_MS = 900;

function isNumber({ type }: Column): boolean {
  return /^(smallint|integer|bigint|numeric|real|double)/.test(type);
}

function isTime({ type }: Column): boolean {
  return /^(timestamp|date)/.test(type);
}

/** Shows a changing result: the latest time first, then the largest measure, which is the last number and is drawn as a bar. */
export class LiveTable {
  /** The indexes of the columns that rows are sorted by, all descending. */
  readonly sortColumns: readonly number[];
  readonly #columns: readonly Column[];
  readonly #measure: number;
  readonly #body: HTMLTableSectionElement;
  /** Rows on show, by what they are about, so that a changed value stays in its cell. */
  #shown = new Map<string, HTMLTableRowElement>();

  constructor(table: HTMLTableElement, columns: readonly Column[]) {
    this.#columns = columns;
    this.#measure = columns.findLastIndex(isNumber);
    this.sortColumns = [columns.findLastIndex(isTime), this.#measure].filter((index) => index >= 0);
    table.replaceChildren();
    const head = table.createTHead().insertRow();
    for (const [index, { name, type }] of columns.entries()) {
      const cell = this.#styled(document.createElement('th'), index);
      const caption = document.createElement('small');
      caption.textContent = type.replace(' with time zone', 'tz').replace(' without time zone', '');
      cell.append(name, caption);
      head.append(cell);
    }
    this.#body = table.createTBody();
  }

  show(rows: readonly Row[]): void {
    const sizeOf = (row: Row): number => Math.abs(Number(row[this.#measure])) || 0;
    const largest = Math.max(Number.MIN_VALUE, ...rows.map(sizeOf));
    const shown = new Map<string, HTMLTableRowElement>();
    for (const [place, row] of rows.toSorted((a, b) => this.#compare(a, b)).entries()) {
      let identity = JSON.stringify(row.filter((_, index) => !isNumber(this.#columns[index])));
      while (shown.has(identity)) identity += '+';
      const line = this.#shown.get(identity) ?? this.#newLine();
      shown.set(identity, line);
      row.forEach((value, index) => this.#fill(line.cells[index], value, this.#columns[index]));
      line.style.setProperty('--share', String(sizeOf(row) / largest));
      if (this.#body.rows[place] !== line) this.#body.insertBefore(line, this.#body.rows[place] ?? null);
    }
    while (this.#body.rows.length > rows.length) this.#body.deleteRow(-1);
    this.#shown = shown;
  }

  #compare(a: Row, b: Row): number {
    for (const index of this.sortColumns) {
      const [x, y] = [a[index], b[index]].map((value) => (index === this.#measure ? Number(value) : Date.parse(String(value))));
      // NaN, from a value that is no time or number, counts as a tie.
      if (y - x) return y - x;
    }
    return JSON.stringify(a).localeCompare(JSON.stringify(b));
  }

  #newLine(): HTMLTableRowElement {
    const line = document.createElement('tr');
    line.append(...this.#columns.map((_, index) => this.#styled(document.createElement('td'), index)));
    return line;
  }

  #styled(cell: HTMLTableCellElement, index: number): HTMLTableCellElement {
    cell.classList.toggle('number', isNumber(this.#columns[index]));
    cell.classList.toggle('measure', index === this.#measure);
    return cell;
  }

  #fill(cell: HTMLTableCellElement, value: Cell, column: Column): void {
    const text =
      value === null
        ? 'null'
        : isTime(column)
          ? String(value)
              .replace('T', ' ')
              .replace(/(Z|\+00:00)$/, '')
          : String(value);
    cell.classList.toggle('null', value === null);
    if (cell.textContent === text) return;
    cell.textContent = text;
    if (this.#shown.size > 0) cell.animate([{ color: 'var(--accent)', offset: 0 }], FADE_MS);
  }
}
