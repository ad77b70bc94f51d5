import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { median } from '../statistics.js';

const WARM_UP_TURNS = 5;
const MS_PER_TICK = 10;
/** Values stay the text that the server sent, so that they are compared exactly. */
const AS_TEXT = { getTypeParser: () => (text) => text };

/** Of a process and its children, living or ended: PostgreSQL starts parallel workers for each query. */
function cpuMs(pid) {
  const ticks = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 15);
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);
  return ticks.reduce((total, count) => total + count * MS_PER_TICK, 0) + children.reduce((total, child) => total + cpuMsUnlessEnded(child), 0);
}

function cpuMsUnlessEnded(pid) {
  try {
    return cpuMs(pid);
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return 0;
    throw error;
  }
}

async function takeTurn({ client }, sql, runs, times) {
  const results = [];
  for (const values of runs) {
    const start = performance.now();
    const { rows } = await client.query({ text: sql, values, rowMode: 'array', types: AS_TEXT });
    times.push(performance.now() - start);
    results.push(rows);
  }
  return results;
}

/** Gives each system's times. They take turns, so that both meet the same neighbours, and must give the same rows. */
async function byTurns(systems, { title, sql, perTurn }, turns, draw) {
  const times = systems.map(() => []);
  for (let turn = 0; turn < turns; turn++) {
    const runs = Array.from({ length: perTurn }, draw);
    const results = [];
    for (const [i, system] of systems.entries()) results.push(await takeTurn(system, sql, runs, times[i]));
    const wrong = runs.findIndex((_, run) => results[0][run].length === 0 || !isDeepStrictEqual(results[0][run], results[1][run]));
    if (wrong >= 0) throw new Error(`${title} with ${runs[wrong].join()} gave ${results.map((rows) => JSON.stringify(rows[wrong])).join(' and ')}`);
  }
  return times;
}

/** For each of two systems, in milliseconds a run: the `first` run, and after a warm-up the median `wall` time and the mean `cpu`. */
export async function measure(systems, query, turns, draw) {
  const warmUp = await byTurns(systems, query, WARM_UP_TURNS, draw);
  const cpuBefore = systems.map(({ child }) => cpuMs(child.pid));
  const times = await byTurns(systems, query, turns, draw);
  return systems.map(({ child }, i) => ({ first: warmUp[i][0], wall: median(times[i]), cpu: (cpuMs(child.pid) - cpuBefore[i]) / times[i].length }));
}
