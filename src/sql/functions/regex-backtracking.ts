/** A matcher for what RE2 cannot do. It may take exponential time, so it counts its steps against a budget. */
import { SqlError, SqlState } from '../errors.ts';
import { widthAt } from '../types/code-points.ts';
import type { WorkBudget } from './work-budget.ts';

/** Jumps are relative, so that a piece of a program can be repeated as it is. */
type Instruction =
  | { readonly op: 'character'; readonly accepts: (code: number) => boolean }
  | { readonly op: 'fork'; readonly first: number; readonly second: number }
  | { readonly op: 'jump'; readonly by: number }
  /** `advanced` fails if the position is still the one saved, which ends a loop over nothing. */
  | { readonly op: 'save' | 'advanced' | 'reference'; readonly slot: number }
  | { readonly op: 'anchor'; readonly token: string }
  | { readonly op: 'look'; readonly body: Program; readonly isBehind: boolean; readonly isNegated: boolean };

type Program = readonly Instruction[];

export interface Dialect {
  readonly ignoresCase: boolean;
  readonly anchorsAtNewline: boolean;
  readonly prefersLongest: boolean;
  readonly groupCount: number;
  /** The test for a token that matches one character. */
  readonly characterTest: (token: string) => (code: number) => boolean;
}

export const MAX_PROGRAM_SIZE = 50_000;
const MAX_STACK = 8_000_000;

export function tooComplex(): SqlError {
  return new SqlError(SqlState.InvalidRegularExpression, 'invalid regular expression: regular expression is too complex');
}

/** Takes the tokens of a valid pattern in RE2's spelling, with lookahead and back references besides. */
class Compiler {
  slots: number;
  private readonly tokens: readonly string[];
  private readonly dialect: Dialect;
  private at = 0;
  private groups = 0;
  private spent = 0;

  constructor(tokens: readonly string[], dialect: Dialect) {
    this.tokens = tokens;
    this.dialect = dialect;
    this.slots = 2 * dialect.groupCount + 2;
  }

  /** Reads up to and past the closing parenthesis. A lookbehind runs backward, so its parts are put in reverse. */
  alternatives(isBackward: boolean): Program {
    const branches: Program[][] = [[]];
    for (let token = this.tokens[this.at++]; token !== undefined && token !== ')'; token = this.tokens[this.at++]) {
      if (token === '|') branches.push([]);
      else branches[branches.length - 1].push(this.repeated(this.atom(token, isBackward)));
    }
    const bodies = branches.map((parts) => (isBackward ? parts.reverse() : parts).flat());
    let rest = bodies.reduce((size, body) => size + body.length + 2, -2);
    return bodies.flatMap((body): Program => {
      rest -= body.length + 2;
      return rest < 0 ? body : [{ op: 'fork', first: 1, second: body.length + 2 }, ...body, { op: 'jump', by: rest + 1 }];
    });
  }

  private atom(token: string, isBackward: boolean): Program {
    if (token === '(?:') return this.alternatives(isBackward);
    if (token === '(') {
      const slot = 2 * ++this.groups;
      return [{ op: 'save', slot }, ...this.alternatives(isBackward), { op: 'save', slot: slot + 1 }];
    }
    if (token[0] === '(') {
      const isBehind = token.includes('<');
      return [{ op: 'look', body: this.alternatives(isBehind), isBehind, isNegated: token.endsWith('!') }];
    }
    if (/^\\\d/.test(token)) return [{ op: 'reference', slot: 2 * Number(token[1]) }];
    return [/^(?:[$^]|\\[AzbB])/.test(token)
      ? { op: 'anchor', token } : { op: 'character', accepts: this.dialect.characterTest(token) }];
  }

  private repeated(body: Program): Program {
    const [, symbol, least, comma, most, lazy] = /^(?:([*+?])|\{(\d+)(,?)(\d*)})(\??)$/.exec(this.tokens[this.at] ?? '') ?? [];
    if (lazy === undefined) return body;
    this.at++;
    const min = symbol ? Number(symbol === '+') : Number(least);
    const max = symbol === '?' ? 1 : symbol || (comma && !most) ? Infinity : Number(most || least);
    if ((this.spent += body.length * Math.min(max - 1, min + 255 * Number(max < Infinity))) > MAX_PROGRAM_SIZE) throw tooComplex();
    const fork = (skip: number): Instruction => ({ op: 'fork', first: lazy ? skip : 1, second: lazy ? 1 : skip });
    const program = Array.from({ length: min }, () => body).flat();
    if (max < Infinity) {
      return program.concat(...Array.from({ length: max - min }, (_, done) =>
        [fork((max - min - done) * (body.length + 1)), ...body]));
    }
    const slot = this.slots++;
    const loop: Program = body.length === 1 && body[0].op === 'character'
      ? body : [{ op: 'save', slot }, ...body, { op: 'advanced', slot }];
    return [...program, fork(loop.length + 2), ...loop, { op: 'jump', by: -loop.length - 1 }];
  }
}

export class Backtracker {
  private readonly program: Program;
  private readonly slots: number;
  private readonly dialect: Dialect;

  constructor(tokens: readonly string[], dialect: Dialect) {
    const compiler = new Compiler(tokens, dialect);
    this.program = compiler.alternatives(false);
    this.slots = compiler.slots;
    this.dialect = dialect;
  }

  /** The start and end of the first match from `offset` on, and then of each group, or −1. */
  search(text: string, offset: number, wantsBounds: boolean, budget: WorkBudget): number[] | undefined {
    const slots = new Array<number>(this.slots).fill(-1);
    budget.spend(slots.length);
    for (let start = offset; start <= text.length; start += widthAt(text, start)) {
      const found = this.run(this.program, text, start, false, wantsBounds && this.dialect.prefersLongest, slots, budget);
      if (found) return [start, ...found.slice(1, 2 * this.dialect.groupCount + 2)];
    }
    return undefined;
  }

  /** The slots at the best end, which is in slot 1. A failure leaves `slots` as they were. */
  private run(
    program: Program, text: string, start: number, isBackward: boolean, wantsLongest: boolean, slots: number[], budget: WorkBudget,
  ): number[] | undefined {
    // Pairs: an instruction and a position to try later, or the complement of a slot and the value to put back in it.
    const stack = [0, start];
    let best: number[] | undefined;
    while (stack.length > 0) {
      let at = stack.pop() as number;
      let next = stack.pop() as number;
      if (next < 0) slots[~next] = at;
      while (next >= 0 && at >= 0 && next < program.length) {
        budget.spend(stack.length > MAX_STACK ? Infinity : 1);
        const instruction = program[next++];
        if (instruction.op === 'fork') {
          stack.push(next - 1 + instruction.second, at);
          next += instruction.first - 1;
        } else if (instruction.op === 'jump') next += instruction.by - 1;
        else if (instruction.op === 'save') {
          stack.push(~instruction.slot, slots[instruction.slot]);
          slots[instruction.slot] = at;
        } else at = this.advance(instruction, text, at, isBackward, slots, budget);
      }
      if (next < 0 || at <= (best?.[1] ?? -1)) continue;
      budget.spend(slots.length);
      best = slots.with(1, at);
      if (!wantsLongest || at === text.length) break;
    }
    return best;
  }

  /** The position after the instruction, or −1 if it fails. */
  private advance(
    instruction: Instruction, text: string, at: number, isBackward: boolean, slots: number[], budget: WorkBudget,
  ): number {
    switch (instruction.op) {
      case 'character': {
        const start = isBackward ? at - (widthAt(text, at - 2) === 2 ? 2 : 1) : at;
        const code = text.codePointAt(start);
        if (code === undefined || !instruction.accepts(code)) return -1;
        return isBackward ? start : at + widthAt(text, at);
      }
      case 'reference': {
        const [start, end] = [slots[instruction.slot], slots[instruction.slot + 1]];
        if (end < 0 || at + end - start > text.length) return -1;
        budget.spend(end - start);
        const [earlier, here] = [text.slice(start, end), text.slice(at, at + end - start)];
        return earlier === here || (this.dialect.ignoresCase && earlier.toLowerCase() === here.toLowerCase()) ? at + here.length : -1;
      }
      case 'look':
        return !this.run(instruction.body, text, at, instruction.isBehind, false, slots, budget) === instruction.isNegated ? at : -1;
      case 'anchor':
        return this.isAnchored(instruction.token, text.charAt(at - 1), text.charAt(at)) ? at : -1;
      default:
        return instruction.op === 'advanced' && slots[instruction.slot] === at ? -1 : at;
    }
  }

  private isAnchored(token: string, before: string, after: string): boolean {
    if (token === '\\A' || token === '\\z') return (token === '\\A' ? before : after) === '';
    if (token.length === 1) return ['', this.dialect.anchorsAtNewline && '\n'].includes(token === '^' ? before : after);
    const [followsWord, precedesWord] = [/\w/.test(before), /\w/.test(after)];
    if (token === '\\B') return followsWord === precedesWord;
    return followsWord !== precedesWord && (token === '\\b' || followsWord === token.includes('='));
  }
}
