/**
 * Turns functions in WebAssembly's folded text format into a module. It knows only the instructions that we use.
 *
 * Two shorthands keep the text readable: an operand `$name` stands for `(local.get $name)`, and a number for `(i32.const …)`.
 * Parameters, locals and results are i32 unless a type follows. A function without a body is imported from `host`, as
 * the memory is, and must come before those that have one. The others are exported.
 */

type Term = string | Term[];

const TYPES: Readonly<Record<string, number>> = { i32: 0x7f, i64: 0x7e, f64: 0x7c, v128: 0x7b };
const SIMD = 0xfd;
const NO_RESULT = 0x40;
const END = 0x0b;

/** Instructions whose opcodes follow each other, by the first of them. */
const OPCODE_RUNS: readonly (readonly [prefix: readonly number[], first: number, names: string])[] = [
  [[], 0x00, 'unreachable nop block loop if else'],
  [[], 0x0c, 'br br_if br_table return call'],
  [[], 0x1b, 'select'],
  [[], 0x20, 'local.get local.set local.tee'],
  [[], 0x28, 'i32.load i64.load f32.load f64.load i32.load8_s i32.load8_u i32.load16_s i32.load16_u'],
  [[], 0x36, 'i32.store i64.store f32.store f64.store i32.store8'],
  [[], 0x41, 'i32.const i64.const'],
  [[], 0x45, 'i32.eqz i32.eq i32.ne i32.lt_s i32.lt_u i32.gt_s i32.gt_u i32.le_s i32.le_u i32.ge_s i32.ge_u'],
  [[], 0x50, 'i64.eqz i64.eq i64.ne i64.lt_s i64.lt_u i64.gt_s i64.gt_u'],
  [[], 0x67, 'i32.clz i32.ctz i32.popcnt i32.add i32.sub i32.mul i32.div_s i32.div_u i32.rem_s i32.rem_u i32.and i32.or i32.xor i32.shl i32.shr_s i32.shr_u'],
  [[], 0x79, 'i64.clz i64.ctz i64.popcnt i64.add i64.sub i64.mul i64.div_s i64.div_u i64.rem_s i64.rem_u i64.and i64.or i64.xor i64.shl i64.shr_s i64.shr_u'],
  [[], 0x9a, 'f64.neg'],
  [[], 0xa0, 'f64.add f64.sub f64.mul f64.div'],
  [[], 0xa7, 'i32.wrap_i64'],
  [[], 0xac, 'i64.extend_i32_s'],
  [[], 0xb6, 'f32.demote_f64 f64.convert_i32_s f64.convert_i32_u f64.convert_i64_s f64.convert_i64_u f64.promote_f32'],
  [[SIMD], 0x00, 'v128.load'],
  [[SIMD], 0x0b, 'v128.store'],
  [[SIMD], 0x0f, 'i8x16.splat'],
  [[SIMD], 0x23, 'i8x16.eq i8x16.ne i8x16.lt_s i8x16.lt_u i8x16.gt_s i8x16.gt_u i8x16.le_s i8x16.le_u'],
  [[SIMD], 0x50, 'v128.or v128.xor v128.bitselect v128.any_true'],
  [[SIMD], 0x64, 'i8x16.bitmask'],
];

const OPCODES = new Map(OPCODE_RUNS.flatMap(([prefix, first, names]) => names.split(' ').map((name, i) => [name, [...prefix, first + i]] as const)));

interface Func {
  readonly name: string;
  /** Its parameters, and then its locals. */
  readonly variables: readonly string[];
  readonly signature: readonly number[];
  readonly locals: readonly number[][];
  readonly body: readonly Term[];
}

export function assemble(text: string): Uint8Array {
  const funcs = parse(text).map((term) => funcOf(term as Term[]));
  const [imported, own] = [funcs.filter(({ body }) => body.length === 0), funcs.filter(({ body }) => body.length > 0)];
  const indexOf = (func: Func): number[] => unsigned(funcs.indexOf(func));
  const section = (id: number, entries: readonly (readonly number[])[]): number[] => [id].concat(sized(list(entries)));
  const memory = [...named('host'), ...named('memory'), 2, 0, 0];
  return Uint8Array.from([0, 0x61, 0x73, 0x6d, 1, 0, 0, 0].concat(
    section(1, funcs.map(({ signature }) => signature)),
    section(2, [memory, ...imported.map((func) => [...named('host'), ...named(func.name.slice(1)), 0, ...indexOf(func)])]),
    section(3, own.map(indexOf)),
    section(7, own.map((func) => [...named(func.name.slice(1)), 0, ...indexOf(func)])),
    section(10, own.map((func) => sized(codeOf(func, funcs.map(({ name }) => name))))),
  ));
}

function parse(text: string): Term[] {
  const open: Term[][] = [[]];
  for (const token of text.replaceAll(/;;.*/g, '').match(/[()]|[^\s()]+/g) ?? []) {
    if (token === '(') open.push([]);
    else if (token === ')') open[open.length - 2].push(open.pop()!);
    else open[open.length - 1].push(token);
  }
  return open[0];
}

function funcOf([, name, ...terms]: Term[]): Func {
  const declared = (kind: string): [name: string, type: number][] => terms.filter((term) => term[0] === kind).flatMap((term) => {
    const words = term.slice(1) as string[];
    return words.filter((word) => !(word in TYPES)).map((word): [string, number] => [word, TYPES[words[words.length - 1]] ?? TYPES.i32]);
  });
  const [parameters, locals] = [declared('param'), declared('local')];
  const results = terms.filter((term) => term[0] === 'result').map((term) => [TYPES[term[1] as string]]);
  return {
    name: name as string,
    variables: [...parameters, ...locals].map(([variable]) => variable),
    signature: [0x60, ...list(parameters.map(([, type]) => [type])), ...list(results)],
    locals: locals.map(([, type]) => [1, type]),
    body: terms.filter((term) => !['param', 'local', 'result'].includes(term[0] as string)),
  };
}

function codeOf({ variables, locals, body }: Func, functions: readonly string[]): number[] {
  const code = list(locals);
  const emit = (term: Term, labels: readonly Term[]): void => {
    if (typeof term === 'string') return emit([term.startsWith('$') ? 'local.get' : 'i32.const', term], labels);
    const name = term[0] as string;
    const opcode = OPCODES.get(name);
    if (!opcode) throw new Error(`unknown WebAssembly instruction ${name}`);
    if (name === 'block' || name === 'loop' || name === 'if') {
      if (name === 'if') emit(term[1], labels);
      code.push(...opcode, NO_RESULT);
      const inner = [name === 'if' ? '' : term[1], ...labels];
      for (const part of term.slice(2)) {
        if (part[0] === 'else') code.push(...OPCODES.get('else')!);
        for (const each of name === 'if' ? part.slice(1) : [part]) emit(each, inner);
      }
      return void code.push(END);
    }
    const scope = name === 'call' ? functions : name.startsWith('br') ? labels : name.startsWith('local.') ? variables : undefined;
    const offset = typeof term[1] === 'string' && term[1].startsWith('offset=') ? Number(term[1].slice('offset='.length)) : undefined;
    const hasImmediate = scope !== undefined || offset !== undefined || name.endsWith('.const');
    for (const operand of term.slice(hasImmediate ? 2 : 1)) emit(operand, labels);
    code.push(...opcode);
    if (scope?.includes(term[1]) === false) throw new Error(`unknown WebAssembly name ${term[1] as string}`);
    if (scope) code.push(...unsigned(scope.indexOf(term[1])));
    else if (name.endsWith('.const')) code.push(...signed(BigInt.asIntN(name === 'i32.const' ? 32 : 64, BigInt(term[1] as string))));
    else if (/\.(load|store)/.test(name)) code.push(0, ...unsigned(offset ?? 0));
  };
  for (const term of body) emit(term, []);
  return [...code, END];
}

const unsigned = (value: number): number[] => (value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...unsigned(value >>> 7)]);
const signed = (value: bigint): number[] => (value >= -64n && value < 64n ? [Number(value & 0x7fn)] : [Number(value & 0x7fn) | 0x80, ...signed(value >> 7n)]);
const sized = (bytes: readonly number[]): number[] => unsigned(bytes.length).concat(bytes);
const list = (entries: readonly (readonly number[])[]): number[] => unsigned(entries.length).concat(...entries);
const named = (name: string): number[] => sized([...Buffer.from(name)]);
