import type { Expression } from './expression.ts';
import { boundsOf, indexOfColumn, isWindowTime, labelsOf } from './nodes.ts';
import type { Aggregate, Plan, PlanMode, Scan, Timing, Window, WindowAggregate } from './plan.ts';
import type { CatalogReader, RowFacts } from './relation.ts';
import { keysOfFilter, keysOfJoin, keysOfOver, keysOfSort } from './unique-keys.ts';

type Keys = RowFacts['uniqueKeys'];
type TimeFacts = Omit<RowFacts, 'uniqueKeys'>;

const UPDATING: TimeFacts = { appendOnly: false, eventTime: [], windowBounds: [] };
const UNTIMED: TimeFacts = { appendOnly: true, eventTime: [], windowBounds: [] };
/** Stacked windows and joins multiply keys, and any few of them will do. */
const MAX_KEYS = 8;

const derived: Record<PlanMode, WeakMap<Plan, { readonly catalog: CatalogReader; readonly facts: RowFacts }>> = {
  bounded: new WeakMap(),
  continuous: new WeakMap(),
};

/**
 * Invariants: only an append-only result has `eventTime` or `windowBounds`, and all its bounds are those of one
 * window, which the watermark closes. A bounded plan is append-only and has neither.
 * The keys of a plan that reads outer columns hold for each value of those.
 */
export function factsOf(plan: Plan, catalog: CatalogReader, mode: PlanMode): RowFacts {
  const known = derived[mode].get(plan);
  if (known?.catalog === catalog) return known.facts;
  const all = derive(plan, catalog, (input) => factsOf(input, catalog, mode));
  const { appendOnly, eventTime, windowBounds } = mode === 'bounded' ? UNTIMED : all;
  const facts = { appendOnly, eventTime, windowBounds, uniqueKeys: all.uniqueKeys.slice(0, MAX_KEYS) };
  derived[mode].set(plan, { catalog, facts });
  return facts;
}

/** Whether the watermark of `input` speaks of the window's time column. */
export function isTimed(window: Window | WindowAggregate, input: RowFacts): boolean {
  return input.eventTime.includes(indexOfColumn(window.input, window.time));
}

function derive(plan: Plan, catalog: CatalogReader, factsOfInput: (input: Plan) => RowFacts): RowFacts {
  switch (plan.kind) {
    case 'scan':
      return scanFacts(plan, catalog);
    case 'values':
      return { ...UNTIMED, uniqueKeys: plan.rows.length <= 1 ? [[]] : [] };
    case 'filter': {
      const input = factsOfInput(plan.input);
      return { ...input, uniqueKeys: keysOfFilter(plan, input.uniqueKeys) };
    }
    case 'shared':
      return factsOfInput(plan.input);
    case 'project':
      return selectedFacts(plan.expressions, plan.input, factsOfInput(plan.input));
    case 'window':
      return windowFacts(plan, factsOfInput(plan.input));
    case 'aggregate':
      return aggregateFacts(plan, factsOfInput(plan.input));
    case 'windowAggregate': {
      const keys = plan.keys.map((_, index) => index);
      return { ...closedWindowFacts(plan), uniqueKeys: boundColumns(plan).map(({ column }) => [...keys, column]) };
    }
    case 'sort':
      return { ...UPDATING, uniqueKeys: keysOfSort(plan, factsOfInput(plan.input).uniqueKeys) };
    case 'over':
      return { ...UPDATING, uniqueKeys: keysOfOver(plan, factsOfInput(plan.input).uniqueKeys) };
    case 'join': {
      const [left, right] = [factsOfInput(plan.left), factsOfInput(plan.right)];
      const appendOnly = plan.type === 'inner' && left.appendOnly && right.appendOnly;
      return { ...UNTIMED, appendOnly, uniqueKeys: keysOfJoin(plan, left.uniqueKeys, right.uniqueKeys) };
    }
    case 'union':
      return unionFacts(plan.inputs.map(factsOfInput));
    case 'recursive':
      return { ...UPDATING, uniqueKeys: plan.distinct ? [plan.columns.map((_, index) => index)] : [] };
    case 'feedback':
      return { ...UPDATING, uniqueKeys: [] };
    case 'unnest': {
      const input = factsOfInput(plan.input);
      return { ...input, uniqueKeys: plan.ordinality ? input.uniqueKeys.map((key) => [...key, plan.columns.length - 1]) : [] };
    }
  }
}

function unionFacts(inputs: readonly RowFacts[]): RowFacts {
  const eventTime = inputs[0].eventTime.filter((column) => inputs.every((input) => input.eventTime.includes(column)));
  return { appendOnly: inputs.every(({ appendOnly }) => appendOnly), eventTime, windowBounds: [], uniqueKeys: [] };
}

function scanFacts(scan: Scan, catalog: CatalogReader): RowFacts {
  if (scan.part !== 'rows') return { ...(scan.part === 'late' ? UNTIMED : UPDATING), uniqueKeys: [] };
  const relation = catalog.get(scan.relation);
  if (!relation) throw new Error(`a plan reads "${scan.name}", which is not in the catalog`);
  switch (relation.kind) {
    case 'table':
      return { uniqueKeys: [relation.key], ...UPDATING };
    case 'stream':
      return { ...UNTIMED, eventTime: relation.watermark ? [relation.watermark.column] : [], uniqueKeys: [] };
    case 'plainView':
      return { ...UPDATING, uniqueKeys: [] };
    default:
      return relation.facts;
  }
}

/** What is left of the input's facts in those of `expressions` that are plain columns. */
function selectedFacts(expressions: readonly Expression[], input: Plan, facts: RowFacts): RowFacts {
  const sources = expressions.map((expression) => (expression.kind === 'column' ? indexOfColumn(input, expression.id) : -1));
  const copiesOf = (column: number): number[] => sources.flatMap((source, index) => (source === column ? [index] : []));
  return {
    appendOnly: facts.appendOnly,
    uniqueKeys: facts.uniqueKeys.map((key) => key.map((column) => sources.indexOf(column))).filter((key) => !key.includes(-1)),
    eventTime: facts.eventTime.flatMap(copiesOf),
    windowBounds: facts.windowBounds.flatMap(({ column, toEnd }) => copiesOf(column).map((copy) => ({ column: copy, toEnd }))),
  };
}

function boundColumns(node: Window | WindowAggregate): RowFacts['windowBounds'] {
  return boundsOf(node).map(({ id, toEnd }) => ({ column: indexOfColumn(node, id), toEnd }));
}

function windowTimeColumn(node: Window | WindowAggregate): number {
  return indexOfColumn(node, labelsOf(node)[2].id);
}

function isFinalAtClose(timing: Timing | undefined): boolean {
  return timing !== undefined && timing.onlyClosed && timing.allowedLateness === 0;
}

/** Rows held until their window closes come out behind the watermark in every column but window_time. */
function closedWindowFacts(node: Window | WindowAggregate): TimeFacts {
  if (!isFinalAtClose(node.timing)) return UPDATING;
  return { appendOnly: true, eventTime: [windowTimeColumn(node)], windowBounds: boundColumns(node) };
}

function windowFacts(window: Window, input: RowFacts): RowFacts {
  const { windows } = window;
  if (windows.kind === 'session') return { ...closedWindowFacts(window), uniqueKeys: input.uniqueKeys };
  const windowBounds = boundColumns(window);
  const overlaps = windows.size > (windows.kind === 'hop' ? windows.slide : windows.step);
  const uniqueKeys = overlaps
    ? input.uniqueKeys.flatMap((key) => windowBounds.map(({ column }) => [...key, column]))
    : input.uniqueKeys;
  if (!isTimed(window, input)) return { ...input, windowBounds: [], uniqueKeys };
  return { appendOnly: true, eventTime: [...input.eventTime, windowTimeColumn(window)], windowBounds, uniqueKeys };
}

function aggregateFacts(aggregate: Aggregate, input: RowFacts): RowFacts {
  const { eventTime, windowBounds } = selectedFacts(aggregate.keys, aggregate.input, input);
  // Any one bound of a window fixes the others.
  const others = aggregate.keys.map((_, index) => index).filter((key) => !windowBounds.some(({ column }) => column === key));
  const uniqueKeys: Keys = windowBounds.length === 0 ? [others] : windowBounds.map(({ column }) => [...others, column]);
  if (!isFinalAtClose(aggregate.window?.timing)) return { ...UPDATING, uniqueKeys };
  const windowTimes = windowBounds.filter((bound) => isWindowTime(bound) && eventTime.includes(bound.column));
  return { appendOnly: true, eventTime: windowTimes.map(({ column }) => column), windowBounds, uniqueKeys };
}
