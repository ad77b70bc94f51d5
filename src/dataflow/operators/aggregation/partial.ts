import type { Row, Value } from '../../../sql/types/value.ts';
import { ChangeSet } from '../../batch/change-set.ts';
import { emptyGroup, type Group, type Measure } from './group.ts';

/** The values that some rows give one bagged measure, netted. Each of the three parts is there only if it is used. */
export class StagedBag {
  /** Single values that a Map can tell apart. It would turn −0 into 0, and take equal objects for different. */
  plain: Map<Value, number> | undefined;
  others: ChangeSet | undefined;
  /** Rows with an arrival number, so no two are alike. */
  arrived: Row[] | undefined;

  get size(): number {
    return (this.plain?.size ?? 0) + (this.others?.size ?? 0) + (this.arrived?.length ?? 0);
  }

  addValue(value: Value, weight: number): void {
    if (typeof value === 'object' || value === 0) this.addRow([value], weight);
    else (this.plain ??= new Map()).set(value, (this.plain.get(value) ?? 0) + weight);
  }

  addRow(row: Row, weight: number): void {
    (this.others ??= new ChangeSet()).add(row, weight);
  }

  addArrived(row: Row): void {
    (this.arrived ??= []).push(row);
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

  constructor(measures: readonly Measure[]) {
    this.group = emptyGroup(measures);
  }

  bag(measure: number): StagedBag {
    return ((this.bags ??= [])[measure] ??= new StagedBag());
  }
}
