import { isPairing } from '../../../sql/plan/nodes.ts';
import type { Join } from '../../../sql/plan/plan.ts';
import { compareValues, hasOneSpelling } from '../../../sql/types/compare.ts';
import { hashRow } from '../../../sql/types/hash.ts';
import type { EvalContext } from '../../../sql/types/type.ts';
import type { Value } from '../../../sql/types/value.ts';
import type { Batch } from '../../batch/batch.ts';
import { BATCH_ROWS } from '../../batch/batches-of.ts';
import { ExpressionWriter } from '../../codegen/expression-writer.ts';
import { indexOfColumn } from '../../codegen/row-loop.ts';
import { type BuildTable, NONE } from './build-table.ts';
import { isPreserved, RIGHT } from './join-shape.ts';

/** The candidate of a row that has yet to be looked up. */
export const UNSEEN = -2;
/** A slice ends after this many candidates, if it has not filled a batch before. */
const MOST_CANDIDATES = 32 * BATCH_ROWS;

/** How far the probing of one batch has got. */
export interface Probe {
  readonly batch: Batch;
  readonly keys: readonly ArrayLike<Value>[];
  readonly end: number;
  row: number;
  candidate: number;
  isMatched: boolean;
  /** What the condition threw, after the rows that were returned. */
  error: unknown;
}

export interface JoinCode {
  /** Links the rows below `end` down to `start`. The last must come first, so that a key's rows stay in their order. */
  link(table: BuildTable, start: number, end: number): void;
  /**
   * Finds up to a batch of output rows, and returns how many: for each, its row in the batch, and that in the table.
   * The latter is `table.size` if there is none.
   */
  probe(table: BuildTable, probe: Probe, probed: Uint32Array, built: Uint32Array): number;
}

const oneValue: Value[] = [null];

function mixKey(hash: number, value: Value): number {
  if (typeof value === 'number' && (value | 0) === value) return Math.imul(hash ^ (hash >>> 15) ^ value, 0x9e3779b1);
  oneValue[0] = value;
  return Math.imul(hash ^ (hash >>> 15) ^ hashRow(oneValue), 0x9e3779b1);
}

/** What a probe row gives once all its candidates have been seen. */
function loneRowCode({ type }: Join): string {
  const emit = (built: string): string => `{ probed[count] = i; built[count++] = ${built}; }`;
  if (type === 'inner' || type === 'right') return '';
  if (type === 'mark') return emit('isMatched ? 0 : size');
  return `if (${type === 'semi' ? '' : '!'}isMatched) ${emit('size')}`;
}

/** Generates the loops of a join that keeps side `kept`. Without keys all rows have the same one, and the probe is a nested loop. */
export function compileJoin(node: Join, kept: number, context: EvalContext): JoinCode {
  const sides = [node.left.columns, node.right.columns];
  const [buildSide, probeSide] = [sides[kept], sides[1 - kept]];
  const reads = new Set<string>();
  const writer = new ExpressionWriter(context, (id) => {
    const c = probeSide.findIndex((column) => column.id === id);
    const b = c < 0 ? indexOfColumn(buildSide, id) : NONE;
    reads.add(c < 0 ? `const b${b} = table.columns[${b}];` : `const c${c} = probe.batch.columns[${c}].values();`);
    return c < 0 ? `b${b}[at]` : `c${c}[i]`;
  });
  const condition = node.condition && writer.write(node.condition);
  const eachKey = (code: (k: number) => string, separator = ''): string => node.keys.map((_, k) => code(k)).join(separator);
  const isEqual = (k: number): string =>
    hasOneSpelling(node.keys[k].left.type) ? `a${k} === t${k}[at]` : `${writer.reference(compareValues)}(a${k}, t${k}[at]) === 0`;
  const hash = node.keys.reduce((code, _, k) => `${writer.reference(mixKey)}(${code}, a${k})`, '0');
  const canMatch = eachKey((k) => (node.keys[k].nullsMatch ? '' : `a${k} !== null && `));
  const open = `const { slots, shift, next, found, size } = table, mask = slots.length - 1;
    ${eachKey((k) => `const t${k} = table.keys[${k}];`)}`;
  const findSlot = `let slot = ${hash} >>> shift;
    while ((at = slots[slot]) !== ${NONE} && !(${eachKey(isEqual, ' && ') || 'true'})) slot = (slot + 1) & mask;`;
  return writer.compile(`return {
    link(table, start, end) {
      ${open}
      for (let i = end - 1, at = 0; i >= start; i--) {
        ${eachKey((k) => `const a${k} = t${k}[i];`)}
        if (${canMatch} true) { ${findSlot} next[i] = at; slots[slot] = i; }
      }
    },
    probe(table, probe, probed, built) {
      ${open} ${eachKey((k) => `const k${k} = probe.keys[${k}];`)} ${[...reads].join('')}
      ${writer.declarations()}
      const { end } = probe;
      let { row: i, candidate: at, isMatched } = probe, count = 0, budget = ${MOST_CANDIDATES};
      try {
        rows: for (; i < end && count < ${BATCH_ROWS}; i++, at = ${UNSEEN}) {
          if (at === ${UNSEEN}) {
            ${eachKey((k) => `const a${k} = k${k}[i];`)}
            isMatched = false;
            at = ${NONE};
            if (${canMatch} true) { ${findSlot} }
          }
          for (; at !== ${NONE}; at = next[at]) {
            if (count === ${BATCH_ROWS} || budget-- === 0) break rows;
            ${condition ? `if (${condition} !== true) continue;` : ''}
            isMatched = true;
            ${isPreserved(node, RIGHT) ? 'found[at] = 1;' : ''}
            ${isPairing(node.type) ? 'probed[count] = i; built[count++] = at;' : 'break;'}
          }
          ${loneRowCode(node)}
        }
      } catch (error) {
        probe.error = error;
      }
      probe.row = i; probe.candidate = at; probe.isMatched = isMatched;
      return count;
    },
  };`);
}
