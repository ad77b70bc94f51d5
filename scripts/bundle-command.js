// Joins the thousand modules of the `freshet` command into a few files, which load in a third of the time.
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { buildSync } from 'esbuild';

const root = join(import.meta.dirname, '..');
/** As deep as the modules that find the package's root from their own place. */
const outdir = join(root, 'dist/server/bundled');
/** What bin/freshet.js imports, and the threads, each of which is looked for beside the module that starts it. */
const ENTRIES = [
  'server/cli/main', 'server/cli/backup-commands', 'clients/terminal/commands',
  'storage/log/log-thread', 'dataflow/parallel/worker-thread',
];

const { outputFiles } = buildSync({
  absWorkingDir: root,
  entryPoints: Object.fromEntries(ENTRIES.map((entry) => [basename(entry), `dist/${entry}.js`])),
  outdir,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  packages: 'external',
  write: false,
  logLevel: 'warning',
});

mkdirSync(outdir, { recursive: true });
// esbuild declares constants and classes with `var`, which V8 would have to read anew at every use. No variable of ours has a capital first.
for (const { path, text } of outputFiles) writeFileSync(path, text.replaceAll(/^var (?=[A-Z]\w* = )/gm, 'const '));
