type Factory = (...references: unknown[]) => unknown;

const CACHE_LIMIT = 2000;
const factories = new Map<string, Factory>();

/**
 * Runs `source`, a function body that sees each of `references` under its name, and returns what it returns.
 *
 * Users' text must never be part of `source`: it goes in by reference. That also lets queries that differ only in
 * their constants share one compiled, already optimised function.
 */
export function compile<T>(source: string, references: Record<string, unknown>): T {
  const names = Object.keys(references);
  const key = `${names.join()}\n${source}`;
  let factory = factories.get(key);
  if (!factory) {
    if (factories.size >= CACHE_LIMIT) factories.delete(factories.keys().next().value as string);
    // oxlint-disable-next-line typescript/no-implied-eval, no-new-func -- the one place where generated code is compiled
    factory = new Function(...names, `'use strict';\n${source}`) as Factory;
    factories.set(key, factory);
  }
  return factory(...Object.values(references)) as T;
}
