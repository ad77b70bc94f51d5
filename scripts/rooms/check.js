import { posix } from 'node:path';
import { checkFileImport, checkPackageImport, checkPlace, checkUse } from './rules.js';
import { scan } from './scan.js';

/** One cycle for each edge that leads back into the path of a depth-first walk. */
function findCycles(graph) {
  const cycles = [];
  const finished = new Set();
  function visit(file, trail) {
    if (trail.includes(file)) cycles.push([...trail.slice(trail.indexOf(file)), file]);
    else if (!finished.has(file)) {
      for (const next of graph.get(file) ?? []) visit(next, [...trail, file]);
      finished.add(file);
    }
  }
  for (const file of graph.keys()) visit(file, []);
  return cycles;
}

/** Takes the text of each source file by its path under src/, and gives a line for each violation. */
export function checkRooms(sources) {
  const violations = [];
  const graph = new Map();
  for (const [path, text] of Object.entries(sources)) {
    const report = (line, reason) => {
      if (reason !== undefined) violations.push(`src/${path}:${line}: ${reason}`);
    };
    const misplaced = checkPlace(path);
    report(1, misplaced);
    if (misplaced !== undefined) continue;

    const { imports, uses } = scan(path, text);
    const loaded = new Set();
    for (const { specifier, line, typeOnly } of imports) {
      const target = specifier.startsWith('.') ? posix.join(posix.dirname(path), specifier) : undefined;
      report(line, target === undefined ? checkPackageImport(path, specifier) : checkFileImport(path, target));
      if (target !== undefined && !typeOnly) loaded.add(target);
    }
    for (const { name, line } of uses) report(line, checkUse(path, name));
    graph.set(path, loaded);
  }
  return [...violations, ...findCycles(graph).map((cycle) => `import cycle: ${cycle.join(' -> ')}`)];
}
