import type { Row, Value } from '../../../sql/types/value.ts';
import { detachValue, heapBytes } from '../../../storage/state/stored.ts';
import { ChangeSet } from '../../batch/change-set.ts';
import { emptyGroup, type Group, type Measure } from './group.ts';

/** Roughly the heap that the partials of one operator have taken. */
export interface Footprint {
  bytes: number;
}

const MAP_ENTRY_BYTES = 40;
const CHANGE_BYTES = 100;

/** The values that some rows give one bagged measure, netted. Each of the three parts is there only if it is used. */
export class StagedBag {
  /** Single values that a Map can tell apart. It would turn −0 into 0, and take equal objects for different. */
  plain: Map<Value, number> | undefined;
  others: ChangeSet | undefined;
  /** Rows with an arrival number, so no two are alike. */
  arrived: Row[] | undefined;
  readonly #footprint: Footprint;

  constructor(footprint: Footprint) {
    this.#footprint = footprint;
  }

  addValue(value: Value, weight: number): void {
    if (typeof value === 'object' || value === 0) return this.addRow([value], weight);
    const known = (this.plain ??= new Map<Value, number>()).get(value);
    if (known === undefined) this.#footprint.bytes += MAP_ENTRY_BYTES + heapBytes(value);
    this.plain.set(known === undefined ? detachValue(value) : value, (known ?? 0) + weight);
  }

  /** Keeps the row, whose strings must be detached. So does `addArrived`. */
  addRow(row: Row, weight: number): void {
    const { size } = (this.others ??= new ChangeSet());
    this.others.add(row, weight);
    if (this.others.size > size) this.#footprint.bytes += CHANGE_BYTES + heapBytes(row);
  }

  addArrived(row: Row): void {
    (this.arrived ??= []).push(row);
    this.#footprint.bytes += heapBytes(row);
  }

  *[Symbol.iterator](): Iterator<[values: Row, weight: number]> {
    if (this.plain) for (const [value, weight] of this.plain) if (weight !== 0) yield [[value], weight];
    if (this.others) yield* this.others;
    if (this.arrived) for (const row of this.arrived) yield [row, 1];
  }
}

/** The sum of some rows of one group, held in memory until it is folded into state. Its counts may be negative. */
export class Partial {
  readonly group: Group;
  /** By the measure's place among the calls. */
  bags: (StagedBag | undefined)[] | undefined;
  readonly #footprint: Footprint;

  constructor(measures: readonly Measure[], footprint: Footprint) {
    this.#footprint = footprint;
    this.group = emptyGroup(measures);
  }

  bag(measure: number): StagedBag {
    return ((this.bags ??= [])[measure] ??= new StagedBag(this.#footprint));
  }
}
