import type { ColumnId, Expression } from './expression.ts';
import type { Aggregate, Plan, PlanColumn, Scan, Sort, Timing, Window, WindowAggregate } from './plan.ts';
import { printCall, printExpression } from './print-expression.ts';
import { inputsOf } from './walk.ts';

const VALUES_SHOWN = 3;

/** An indented tree, with each node above its inputs. */
export function printPlan(plan: Plan): string[] {
  return [describeNode(plan), ...inputsOf(plan).flatMap((input) => printPlan(input).map((line) => `  ${line}`))];
}

export function describeNode(plan: Plan): string {
  // A name or a constant may hold a line break.
  return describe(plan).replaceAll('\n', '\\n').replaceAll('\r', '\\r');
}

function describe(plan: Plan): string {
  const nameOf = namerOf(plan);
  const print = (expression: Expression): string => printExpression(expression, nameOf);
  switch (plan.kind) {
    case 'scan':
      return `Scan ${scanned(plan)}`;
    case 'values': {
      const shown = plan.rows.slice(0, VALUES_SHOWN).map((row) => `(${row.map(print).join(', ')})`);
      const rest = plan.rows.length > VALUES_SHOWN ? `, … (${plan.rows.length} rows)` : '';
      return plan.rows.length === 0 ? 'Values (no rows)' : `Values ${shown.join(', ')}${rest}`;
    }
    case 'filter':
      return `Filter ${print(plan.predicate)}`;
    case 'project':
      return `Project ${plan.expressions.map((item, index) => labelled(print(item), plan.columns[index])).join(', ')}`.trimEnd();
    case 'window':
      return `Window ${describeWindows(plan)}${describeTiming(plan.timing, plan.reportsLate)}`;
    case 'aggregate':
      return `Aggregate${describeGrouping(plan)}${describeTiming(plan.window?.timing, plan.reportsLate)}`;
    case 'windowAggregate':
      return `WindowAggregate${describeGrouping(plan)} over ${describeWindows(plan)}${describeTiming(plan.timing, plan.reportsLate)}`;
    case 'sort':
      return describeSort(plan);
  }
}

/** Names the columns of a node's inputs. Those that share a name are told apart by their ids. */
function namerOf(plan: Plan): (id: ColumnId) => string {
  const columns = inputsOf(plan).flatMap((input) => input.columns);
  return (id) => {
    const name = columns.find((column) => column.id === id)?.name;
    return name === undefined || columns.some((column) => column.name === name && column.id !== id) ? `${name ?? ''}#${id}` : name;
  };
}

function labelled(text: string, { name }: PlanColumn): string {
  return text === name || text.startsWith(`${name}(`) || text.startsWith(`${name}#`) || name === '?column?'
    ? text
    : `${text} AS ${name}`;
}

function scanned({ name, part }: Scan): string {
  return part === 'rows' ? name : `${part === 'late' ? 'LATE_ROWS' : 'VIEW_ERRORS'}(${name})`;
}

function describeGrouping(node: Aggregate | WindowAggregate): string {
  const nameOf = namerOf(node);
  const calls = node.calls.map((call) => ` ${printCall(call, nameOf)}`).join(',');
  const keys = node.keys.map((key, index) => labelled(printExpression(key, nameOf), node.columns[index]));
  return keys.length === 0 ? calls : `${calls} by ${keys.join(', ')}`;
}

function describeWindows(node: Window | WindowAggregate): string {
  const { windows } = node;
  const nameOf = namerOf(node);
  const time = nameOf(node.time);
  if (windows.kind === 'session') {
    const partition = windows.partitionBy.length > 0 ? ` partition by ${windows.partitionBy.map(nameOf).join(', ')}` : '';
    return `SESSION(${time}, gap ${duration(windows.gap)})${partition}`;
  }
  const size = `size ${duration(windows.size)}${windows.offset === 0 ? '' : `, offset ${duration(windows.offset)}`}`;
  if (windows.kind === 'cumulate') return `CUMULATE(${time}, step ${duration(windows.step)}, ${size})`;
  return windows.slide === windows.size ? `TUMBLE(${time}, ${size})` : `HOP(${time}, slide ${duration(windows.slide)}, ${size})`;
}

function describeTiming(timing: Timing | undefined, reportsLate: boolean | undefined): string {
  if (!timing) return '';
  const notes = [
    timing.onlyClosed ? 'emit on close' : 'emit updates',
    ...(timing.allowedLateness > 0 ? [`allowed lateness ${duration(timing.allowedLateness)}`] : []),
    ...(reportsLate ? ['reports late rows'] : []),
  ];
  return ` [${notes.join(', ')}]`;
}

function describeSort(sort: Sort): string {
  const nameOf = namerOf(sort);
  const keys = sort.keys.map(({ column, descending, nullsFirst }) => {
    const nulls = nullsFirst === descending ? '' : nullsFirst ? ' NULLS FIRST' : ' NULLS LAST';
    return `${nameOf(column)}${descending ? ' DESC' : ''}${nulls}`;
  });
  const offset = sort.offset > 0 ? ` offset ${sort.offset}` : '';
  if (keys.length === 0) return `Limit ${sort.limit ?? 'all'}${offset}`;
  return `Sort ${keys.join(', ')}${sort.limit === undefined ? '' : ` limit ${sort.limit}`}${offset}`;
}

const UNITS: readonly (readonly [string, number])[] = [
  ['d', 86_400_000_000],
  ['h', 3_600_000_000],
  ['min', 60_000_000],
  ['s', 1_000_000],
];

function duration(micros: number): string {
  const [unit, length] = UNITS.find(([, candidate]) => micros % candidate === 0) ?? ['ms', 1000];
  return `${micros / length} ${unit}`;
}
