// Runs the whole fault suite, and prints its counts. Its arguments go to Jest: -t 'cancels: upgrade' runs one case.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const FAULTS = ['throttling', '500', 'lost reply', 'death', 'empty'];
const VERDICTS = ['lost', 'leaked', 'duplicated', 'falsely ready', 'unplanned', 'stuck', 'failed'];
const given = process.argv.slice(2);
// A cloud often waits, so it takes several to keep two cores busy.
const workers = given.some((word) => /^(-i|-w|--runInBand|--maxWorkers)/.test(word)) ? [] : ['--maxWorkers=3'];
const JEST = [
  '--globalSetup=./test/support/global-setup.ts',
  '--testSequencer=./test/faults/longest-first.js',
  '--maxConcurrency=2',
  ...workers,
];

const folder = mkdtempSync(join(tmpdir(), 'slipway-faults-'));
const tally = join(folder, 'tally.jsonl');
writeFileSync(tally, '');
const began = Date.now();
const jest = createRequire(import.meta.url).resolve('jest/bin/jest');
const { status } = spawnSync(process.execPath, [jest, '--roots=test/faults', ...JEST, ...given], {
  stdio: 'inherit',
  env: { ...process.env, SLIPWAY_FAULTS: 'all', SLIPWAY_FAULTS_TALLY: tally },
});
const lines = readFileSync(tally, 'utf8')
  .split('\n')
  .filter(Boolean)
  .map((line) => ({ faults: [], cancelledIn: [], missed: [], ...JSON.parse(line) }));
rmSync(folder, { recursive: true });

const times = (words, word) => words.filter((each) => each === word).length;
const nameOf = ({ part, operation }) => `${part}: ${operation}`;

function countsOf(some) {
  const faults = some.flatMap((line) => line.faults);
  return {
    runs: some.filter((line) => line.faults.length > 0 || line.cancelledIn.length > 0 || line.steps).length,
    faults: faults.length,
    empty: times(faults, 'empty'),
    stopped: some.filter((line) => line.stopped).length,
    // A sequence lists each of its cancels. Any other run has one, which may land in several stages.
    cancels: some.flatMap((line) => line.cancelledIn.slice(0, line.steps ? undefined : 1)).length,
    missed: some.flatMap((line) => line.missed).length,
    findings: some.flatMap((line) => line.verdicts).length,
  };
}

function grouped(keyOf) {
  return [...new Set(lines.map(keyOf))].sort().map((key) => [key, lines.filter((line) => keyOf(line) === key)]);
}

for (const [name, some] of grouped(nameOf)) {
  const stages = some.flatMap((line) => line.cancelledIn);
  const landed = [...new Set(stages)].map((stage) => `${stage} ×${times(stages, stage)}`);
  const missed = some.flatMap((line) => line.missed);
  if (landed.length > 0) console.log(`${name}, landed in: ${landed.join(', ')}`);
  if (missed.length > 0) console.log(`${name}, MISSED: ${missed.join('; ')}`);
}
const table = (groups) => console.table(Object.fromEntries(groups.map(([name, some]) => [name, countsOf(some)])));
table(grouped(nameOf));
table([...grouped(({ part }) => part), ['total', lines]]);

const listed = (words, field) => {
  const all = lines.flatMap((line) => line[field]);
  return words.map((word) => `${word} ${times(all, word)}`).join(', ');
};
const { faults, cancels } = countsOf(lines);
const steps = lines.reduce((sum, line) => sum + (line.steps ?? 0), 0);
const minutes = ((Date.now() - began) / 60_000).toFixed(1);
console.log(`Faults: ${listed(FAULTS, 'faults')}`);
console.log(`${faults} faults, ${cancels} cancels and ${steps} random steps in ${minutes} minutes`);
console.log(`Findings: ${listed(VERDICTS, 'verdicts')}`);
if (status !== 0) console.log('The suite did not pass, so these counts may be incomplete.');
process.exitCode = status ?? 1;
