import { SPACE, ZERO } from '../ascii.ts';
import type { Layout, PlainForm, Step, Syntax } from './layout.ts';
import { KIND, LANE, MEMORY, STEP } from './memory.ts';

const ABSENT = -1;
const IGNORED: PlainForm = { kind: 'text' };
const NO_FRAME = Buffer.alloc(0);

/** What the scanner must know of a field. */
export interface ScannedField {
  readonly form: PlainForm;
  readonly notNull: boolean;
  readonly hasFallback: boolean;
}

/** A step as the scanner has it. After a layout's own come those of the fields that it omits, which have no `index`. */
export interface WrittenStep {
  readonly layout: Layout;
  readonly index: number | undefined;
  readonly field: number;
}

/** The address of the first step. Before it lies the list of layouts. */
export const FIRST_STEP: number = MEMORY.layouts + 256;

/** Puts layouts into the scanner's memory. Each field has `stride` cells, and ignored values have as many after them. */
export function writeLayouts(memory: Buffer, layouts: readonly Layout[], fields: readonly ScannedField[], stride: number): WrittenStep[] {
  const words = new Int32Array(memory.buffer);
  const written: WrittenStep[] = [];
  // Bytes to compare are stacked from the other end, whose last 16 bytes stay free to be read.
  let stacked = memory.length - 16;
  const place = (bytes: Buffer): number => (stacked -= bytes.copy(memory, stacked - bytes.length));

  for (const [number, layout] of layouts.entries()) {
    const { quote = ABSENT, nullText, stops, points, enders, padding = ABSENT } = layout.syntax;
    const given = new Set(layout.steps.map(({ field }) => field));
    const steps: Step[] = [...layout.steps, ...[...fields.keys()].filter((field) => !given.has(field)).map((field) => ({ field, frame: NO_FRAME }))];
    const nullAddress = place(nullText);
    const tables = new Map<string, number>();
    const lanesFor = (kind: PlainForm['kind'], mayBeBare: boolean): number => {
      const key = `${kind} ${mayBeBare}`;
      if (!tables.has(key)) tables.set(key, place(lanesOf(kind, layout.syntax, mayBeBare)));
      return tables.get(key)!;
    };
    words[MEMORY.layouts / 4 + number] = FIRST_STEP + written.length * STEP.size;

    for (const [index, { field, frame, optional = ABSENT, leastBare = 1, doubtfulLength = ABSENT, hasUnusualNull }] of steps.entries()) {
      const address = FIRST_STEP + written.length * STEP.size;
      const set = (offset: number, value: number | boolean): void => void (words[(address + offset) / 4] = Number(value));
      const isOmitted = index >= layout.steps.length;
      const target: ScannedField | undefined = fields[field ?? ABSENT];
      const { kind, longest = 2 ** 31 - 1, greatest = 0, withZone = false, needsOffset = false } = target?.form ?? IGNORED;
      set(STEP.kind, isOmitted ? KIND.omitted : field === undefined ? KIND.nothing : KIND[kind]);
      set(STEP.cell, (target ? field! : fields.length) * stride);
      set(STEP.isLast, index === steps.length - 1);
      set(STEP.takesNull, !(hasUnusualNull || target?.notNull || kind === 'other' || (isOmitted && target.hasFallback)));
      set(STEP.nullText, nullAddress);
      set(STEP.nullLength, nullText.length);
      set(STEP.nullStart, nullText[0] ?? frame[0] ?? ABSENT);
      set(STEP.quote, quote);
      set(STEP.padding, padding);
      set(STEP.leastBare, leastBare);
      set(STEP.doubtfulLength, doubtfulLength);
      set(STEP.frame, place(frame));
      set(STEP.frameLength, frame.length);
      set(STEP.frameStart, frame[0] ?? ABSENT);
      set(STEP.shortFrame, frame.length === 1 ? frame[0] : ABSENT);
      set(STEP.optional, optional);
      for (let i = 0; i < 2; i++) {
        set(STEP.enders + 4 * i, enders[i]);
        set(STEP.points + 4 * i, kind === 'integer' ? ABSENT : (points[i] ?? ABSENT));
      }
      set(STEP.longest, longest);
      set(STEP.withZone, withZone);
      set(STEP.needsOffset, needsOffset);
      set(STEP.greatest, greatest % 2 ** 32);
      set(STEP.greatest + 4, greatest / 2 ** 32);
      // No UTF-8 has these bytes.
      words.fill(-1, (address + STEP.minuteText) / 4, (address + STEP.minuteText + 16) / 4);
      for (let i = 0; i < 16; i++) set(STEP.stops + 4 * i, stops[i >> 2] * 0x01010101);
      set(STEP.lanes, lanesFor(isOmitted || field === undefined ? 'other' : kind, leastBare === 1));
      written.push({ layout, index: isOmitted ? undefined : index, field: field ?? ABSENT });
    }
  }
  return written;
}

/** No lane begins with a byte that could make the value empty, padded or NULL. */
function lanesOf(kind: PlainForm['kind'], { quote, nullText, stops, padding }: Syntax, mayBeBare: boolean): Buffer {
  const lanes = Buffer.allocUnsafe(256).fill(LANE.general);
  if (mayBeBare && kind === 'text') lanes.fill(LANE.text, SPACE);
  else if (mayBeBare && kind === 'integer') lanes.fill(LANE.integer, ZERO + 1, ZERO + 10);
  else if (mayBeBare && (kind === 'float4' || kind === 'float8')) lanes.fill(LANE.float, ZERO, ZERO + 10);
  else if (mayBeBare && kind === 'timestamp') lanes.fill(LANE.timestamp, ZERO, ZERO + 10);
  lanes[stops[0]] = lanes[stops[1]] = LANE.general;
  if (padding !== undefined) lanes[padding] = LANE.general;
  if (quote !== undefined) lanes[quote] = kind === 'text' ? LANE.quotedText : LANE.general;
  if (nullText.length > 0) lanes[nullText[0]] = LANE.general;
  return lanes;
}
