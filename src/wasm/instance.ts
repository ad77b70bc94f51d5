import { assemble } from './assemble.ts';

const PAGE_BYTES = 2 ** 16;

declare const WebAssembly: {
  validate(code: Uint8Array): boolean;
  Module: new (code: Uint8Array) => object;
  Memory: new (limits: { initial: number }) => { readonly buffer: ArrayBuffer };
  Instance: new (module: object, imports: object) => { readonly exports: unknown };
};

export interface Instance<Exports> {
  readonly exports: Exports;
  readonly memory: Buffer;
}

const memoryOf = (bytes: number): { readonly buffer: ArrayBuffer } => new WebAssembly.Memory({ initial: Math.ceil(bytes / PAGE_BYTES) });

/** No other buffer is sure to begin on a page of the system's. */
export const alignedBuffer = (bytes: number): Buffer => Buffer.from(memoryOf(bytes).buffer);

/** Gives the functions in `text` a memory of their own. Returns nothing on a processor that lacks the vector instructions. */
export function instantiate<Exports>(text: string, memoryBytes: number, imports: object = {}): Instance<Exports> | undefined {
  const code = assemble(text);
  if (!WebAssembly.validate(code)) return undefined;
  const memory = memoryOf(memoryBytes);
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(code), { host: { ...imports, memory } });
  return { exports: exports as Exports, memory: Buffer.from(memory.buffer) };
}
