import { isPairing } from '../../sql/plan/nodes.ts';
import type { Join, Plan } from '../../sql/plan/plan.ts';
import type { Value } from '../../sql/types/value.ts';
import { Batch } from '../batch/batch.ts';
import { BATCH_ROWS } from '../batch/batches-of.ts';
import { type Column, type Selection, ValueColumn } from '../batch/column.ts';
import type { ComputedColumns } from '../codegen/columns.ts';
import { isInLoop } from '../graph/feedback.ts';
import { BuildTable } from './joins/build-table.ts';
import { compileKeys, isPreserved, LEFT, partitioningOf, readsRightRows, RIGHT } from './joins/join-shape.ts';
import { compileJoin, type JoinCode, type Probe, UNSEEN } from './joins/probe.ts';
import type { Operator, OperatorContext, OperatorKind, Receiver, StateSize, Work } from './operator.ts';

const LINKED_ROWS = 16 * BATCH_ROWS;
/** Scratch for every probe, which is copied before any other can run. */
const PROBED = new Uint32Array(BATCH_ROWS + 1);
const BUILT = new Uint32Array(BATCH_ROWS + 1);

/** The right side, unless a recursion feeds it. Only an inner join can have that. */
const buildSideOf = (node: Join): number => (isInLoop(node.right) ? LEFT : RIGHT);

/**
 * Joins inputs that end: keeps one side, and streams the other past it. The job gives it all of the first before any
 * of the second. Output is in the order of the streamed rows, and is a selection of the columns of both.
 */
class HashJoin implements Operator {
  readonly inputs: readonly Receiver[];
  readonly #node: Join;
  readonly #context: OperatorContext;
  readonly #buildSide: number;
  readonly #keys: readonly ((batch: Batch) => ComputedColumns)[];
  readonly #table: BuildTable;
  readonly #code: JoinCode;
  /** Any one row of the build side decides for every row of the other. */
  readonly #asksExistence: boolean;

  constructor(node: Join, context: OperatorContext) {
    const sides = [node.left.columns, node.right.columns];
    const buildSide = buildSideOf(node);
    const needsRows = readsRightRows(node);
    this.#node = node;
    this.#context = context;
    this.#buildSide = buildSide;
    this.#keys = compileKeys(node, context.evaluation);
    this.#table = new BuildTable(node.keys.length, needsRows ? sides[buildSide].length : 0);
    this.#code = compileJoin(node, buildSide, context.evaluation);
    this.#asksExistence = !needsRows && node.keys.length === 0;
    this.inputs = sides.map((_, side) => ({
      push: (batch) => (side === buildSide ? this.#build(batch) : context.defer(this.#probe(batch))),
      advance: () => {},
    }));
  }

  endInput(side: number): void {
    if (side !== this.#buildSide) return;
    const { type } = this.#node;
    const needsMatch = type === 'semi' || !isPreserved(this.#node, LEFT);
    if (this.#table.size === 0 ? needsMatch : type === 'anti' && this.#asksExistence) this.#context.stopInputs();
    this.#context.defer(this.#link());
  }

  *drain(): Work {
    if (!isPreserved(this.#node, RIGHT)) return;
    const { found, size } = this.#table;
    for (let start = 0; start < size; start += BATCH_ROWS) {
      const rows: number[] = [];
      for (let row = start; row < Math.min(size, start + BATCH_ROWS); row++) if (found[row] === 0) rows.push(row);
      const nulls = new ValueColumn(rows.map(() => null));
      const padding = this.#node.left.columns.map(() => nulls);
      this.#context.output.push(new Batch(rows.length, [...padding, ...this.#table.select(Uint32Array.from(rows))]));
      yield;
    }
  }

  held(): StateSize {
    return { entries: this.#table.size, bytes: Math.round(this.#table.bytes) };
  }

  #build(batch: Batch): void {
    const { columns: keys, failures } = this.#keys[this.#buildSide](batch);
    if (failures.length > 0) throw failures[0].error;
    this.#table.append(batch.length, keys, this.#table.columns.map((_, c) => batch.columns[c].values()));
    if (this.#asksExistence) this.#context.stopInputs(this.#buildSide);
  }

  *#link(): Work {
    this.#table.seal();
    for (let end = this.#table.size; end > 0; end -= LINKED_ROWS) {
      this.#code.link(this.#table, Math.max(0, end - LINKED_ROWS), end);
      if (end > LINKED_ROWS) yield;
    }
  }

  /** A row that fails does so only after the rows before it have gone on, since they may be all that a LIMIT needs. */
  *#probe(batch: Batch): Work {
    const { columns: keys, failures } = this.#keys[1 - this.#buildSide](batch);
    const end = failures.at(0)?.row ?? batch.length;
    const probe: Probe = { batch, keys, end, row: 0, candidate: UNSEEN, isMatched: false, error: undefined };
    while (probe.row < end) {
      const count = this.#code.probe(this.#table, probe, PROBED, BUILT);
      if (count > 0) this.#emit(batch, PROBED.slice(0, count), BUILT.slice(0, count));
      yield probe.row < end ? BATCH_ROWS : count;
      if (probe.error !== undefined) throw probe.error as Error;
    }
    if (failures.length > 0) throw failures[0].error;
  }

  #emit(batch: Batch, probed: Selection, built: Selection): void {
    const { columns } = isWhole(probed, batch.length) ? batch : batch.select(probed);
    const others = this.#columnsBeside(built);
    this.#context.output.push(new Batch(probed.length, this.#buildSide === RIGHT ? [...columns, ...others] : [...others, ...columns]));
  }

  #columnsBeside(built: Selection): Column[] {
    if (isPairing(this.#node.type)) return this.#table.select(built);
    return this.#node.type === 'mark' ? [new ValueColumn(Array.from(built, (row): Value => row !== this.#table.size))] : [];
  }
}

function isWhole(rows: Selection, length: number): boolean {
  if (rows.length !== length) return false;
  for (let i = 0; i < length; i++) if (rows[i] !== i) return false;
  return true;
}

function kindOf(name: string, hasKeys: boolean): OperatorKind<Join> {
  return {
    name,
    layout: 1,
    partitioning: partitioningOf,
    readsFirst: buildSideOf,
    blocks: () => false,
    accepts: (node: Plan, mode): node is Join => node.kind === 'join' && mode === 'bounded' && node.keys.length > 0 === hasKeys,
    create: (node, context) => new HashJoin(node, context),
  };
}

export const hashJoin = kindOf('HashJoin', true);
export const nestedLoopJoin = kindOf('NestedLoopJoin', false);
