import { query, subscribe } from './api.ts';
import { LiveTable } from './table.ts';

const MAX_ROWS = 20;
/** How often the list of views is read, and a lost subscription tried again. */
const REFRESH_MS = 2000;

let views: readonly string[] = [];
let following: { readonly view: string; stop?: () => void } | undefined;

function element(id: string): HTMLElement {
  const found = document.getElementById(id);
  if (found === null) throw new Error(`the page has no #${id}`);
  return found;
}

function showStatus(status: 'Live' | 'Connected' | 'Stopped' | 'Reconnecting', problem: string = ''): void {
  if (element('status').textContent !== status) element('status').textContent = status;
  element('status').classList.toggle('live', status === 'Live');
  element('problem').textContent = problem;
  element('problem').hidden = problem === '';
}

/** `fetch` throws a TypeError when the server is away, which the status already tells. */
function showFailure(error: unknown): void {
  if (error instanceof TypeError) showStatus('Reconnecting');
  else showStatus('Stopped', error instanceof Error ? error.message : String(error));
}

function linkTo(view: string): string {
  return `#${encodeURIComponent(view)}`;
}

function quote(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

async function follow(view: string): Promise<void> {
  following?.stop?.();
  const attempt: typeof following = { view };
  following = attempt;
  try {
    const { columns } = await query(`SELECT * FROM ${quote(view)} LIMIT 0`);
    if (following !== attempt) return;
    const table = new LiveTable(element('result') as HTMLTableElement, columns);
    const keys = table.sortColumns.map((index) => `${quote(columns[index].name)} DESC`);
    const sql = `SELECT * FROM ${quote(view)}${keys.length > 0 ? ` ORDER BY ${keys.join(', ')}` : ''} LIMIT ${MAX_ROWS}`;
    element('query').textContent = sql;
    attempt.stop = subscribe(sql, {
      onStep(rows, position) {
        table.show(rows);
        element('count').textContent = rows.length === 1 ? '1 row' : `${rows.length} rows`;
        element('position').textContent = `position ${position}`;
        showStatus('Live');
      },
      onEnd(message) {
        following = undefined;
        showStatus(message === undefined ? 'Reconnecting' : 'Stopped', message);
      },
    });
  } catch (error) {
    if (following !== attempt) return;
    following = undefined;
    for (const id of ['query', 'result', 'count', 'position']) element(id).replaceChildren();
    showFailure(error);
  }
}

function showChosenView(): void {
  const chosen =
    views.find((view) => linkTo(view) === location.hash) ?? views.find((view) => view === following?.view) ?? views.at(0);
  element('live').hidden = chosen === undefined;
  element('welcome').hidden = chosen !== undefined;
  for (const link of element('views').children) link.setAttribute('aria-current', String(link.textContent === chosen));
  if (chosen === undefined) showStatus('Connected');
  else if (chosen !== following?.view) void follow(chosen);
}

function listViews(names: readonly string[]): void {
  if (JSON.stringify(names) === JSON.stringify(views)) return;
  views = names;
  const links = names.map((name) => Object.assign(document.createElement('a'), { href: linkTo(name), textContent: name }));
  element('views').replaceChildren(...links);
}

async function refresh(): Promise<void> {
  try {
    listViews((await query('SHOW MATERIALIZED VIEWS')).rows.map(([name]) => String(name)));
    showChosenView();
  } catch (error) {
    showFailure(error);
  }
  setTimeout(() => void refresh(), REFRESH_MS);
}

addEventListener('hashchange', showChosenView);
await refresh();
