// The benchmark that docs/performance.md describes. Progress goes to standard error, the results to standard output.
import { startCluster } from './flink/cluster.js';
import { flinkHome } from './flink/install.js';
import { prepareTable, timeJob } from './flink/run.js';
import { digestRows } from './freshet/digest.js';
import { measureLatency } from './freshet/latency.js';
import { checkQuery, timeQuery } from './freshet/run.js';
import { generateCsv, readBids } from './nexmark/csv.js';
import { readOptions } from './options.js';
import { report } from './report.js';
import { summarize } from './statistics.js';

const options = readOptions();

/** A failure spoils the exit status, but not the other measurements. */
function failed(label) {
  return (error) => {
    console.error(`${label} FAILED: ${error.message}`);
    process.exitCode = 1;
  };
}

async function repeat(label, time) {
  const runs = [];
  while (runs.length < options.runs) {
    const run = await time();
    const used = `${run.wall.toFixed(2)} s, ${run.cpu.toFixed(2)} s of CPU, ${Math.round(run.peakMb)} MB`;
    console.error(`${label}: ${used} (other processes: ${run.otherCpu.toFixed(2)} s of CPU)`);
    runs.push(run);
  }
  return summarize(runs);
}

async function onFreshet({ name, query }, csv) {
  const expected = digestRows(query.expected(readBids(csv)));
  const summary = await repeat(`${name} on Freshet`, () => timeQuery(query, csv, expected));
  await checkQuery(query, csv, expected);
  console.error(`${name} on Freshet: all ${expected.rows} rows match the plain computation`);
  return summary;
}

/** After a run to warm the JVM, the best of the parallelisms. */
async function onFlink({ name, query }, cluster, setups) {
  const time = ({ parallelism, ddl }) => timeJob(cluster, parallelism, [ddl, query.flink]);
  await time(setups.at(-1));
  const summaries = [];
  for (const setup of setups) summaries.push(await repeat(`${name} on Flink, parallelism ${setup.parallelism}`, () => time(setup)));
  return summaries.reduce((best, summary) => (summary.wall < best.wall ? summary : best));
}

async function main() {
  if (process.platform !== 'linux') throw new Error('CPU and memory are read from /proc, so this needs Linux');
  const home = options.skipFlink ? undefined : flinkHome();
  const csv = generateCsv('bid', options.events, options.seed);
  const results = await Promise.all(options.queries.map(async (name) => ({ name, query: await import(`./queries/${name}.js`) })));

  // One system at a time: Flink is not yet running while Freshet is timed.
  const latency = options.skipLatency ? undefined : await measureLatency().catch(failed('latency'));
  for (const result of results) result.freshet = await onFreshet(result, csv).catch(failed(`${result.name} on Freshet`));

  let cluster;
  if (home !== undefined) {
    const setups = options.flinkParallelism.map((parallelism) => ({ parallelism, ddl: prepareTable(csv, parallelism) }));
    cluster = await startCluster(home, { slots: Math.max(...options.flinkParallelism), backend: options.flinkBackend });
    for (const result of results) result.flink = await onFlink(result, cluster, setups).catch(failed(`${result.name} on Flink`));
    await cluster.stop();
  }
  console.log(report({ options, csv, results, flinkVersion: cluster?.version, latency }));
}

await main().catch(failed('the benchmark'));
process.exit();
