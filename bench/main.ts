// `npm run bench`. docs/performance.md has the method.
import { loadavg } from 'node:os';
import { Command, InvalidArgumentError, Option } from 'commander';
import { messageOf } from '../lib/failure';
import { stopClouds } from './harness/cloud';
import { memoryRows } from './harness/memory';
import { type Options, type Part, progress, type Result, round } from './harness/part';
import { MODELLED, plainText, writeDocs } from './harness/report';
import { bundles } from './parts/bundles';
import { burst } from './parts/burst';
import { cli } from './parts/cli';
import { dayTwo } from './parts/day-two';
import { fleet } from './parts/fleet';
import { infrastructure } from './parts/infrastructure';
import { lifecycle } from './parts/lifecycle';
import { replay } from './parts/replay';
import { workers } from './parts/workers';

/** In the order of the report. */
const PARTS = {
  lifecycle,
  'day-two': dayTwo,
  infrastructure,
  workers,
  burst,
  fleet,
  replay,
  bundles,
  cli,
} satisfies Record<string, Part>;
type PartName = keyof typeof PARTS;
const NAMES = Object.keys(PARTS) as PartName[];

/** Parts that mostly wait, or that time nothing, share a turn. The quickest come first, while the machine is at its quietest. */
const TURNS: PartName[][] = [
  ['cli'],
  ['bundles'],
  ['replay'],
  ['lifecycle', 'infrastructure'],
  ['day-two'],
  ['fleet'],
  ['workers', 'burst'],
];

interface Flags {
  json?: boolean;
  only?: PartName[];
  seeds: number;
  timeScale: number;
  small?: boolean;
  writeDocs?: boolean;
}

function wholeNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(text);
}

function flagsOf(args: string[]): Flags {
  return new Command('npm run bench --')
    .description('Times Slipway in the local cloud, with modelled AWS latencies.')
    .option('--json', 'print the figures as one JSON value')
    .addOption(new Option('--only <parts...>', 'run only these parts').choices(NAMES))
    .option('--seeds <count>', 'how many seeds each operation is timed on', wholeNumber, 5)
    .option('--time-scale <n>', 'model seconds in a second, where real time is not needed', wholeNumber, 2)
    .option('--small', 'use a tenth of the workers, clusters and creates at once')
    .addOption(new Option('--write-docs', 'write the figures and the timeline into docs/').conflicts(['only', 'small']))
    .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
    .parse(args, { from: 'user' })
    .opts<Flags>();
}

/** A part that breaks gives its error, and costs no other part its figures. */
async function runTurn(names: PartName[], options: Options): Promise<[PartName, Result | Error][]> {
  const asError = (error: unknown): Error => (error instanceof Error ? error : new Error(String(error)));
  try {
    progress(`Setting up: ${names.join(', ')}`);
    const ready = await Promise.all(
      names.map(async (name) => ({ name, measure: await PARTS[name](options).catch(asError) })),
    );
    progress(`Measuring: ${names.join(', ')}`);
    return await Promise.all(
      ready.map(async ({ name, measure }): Promise<[PartName, Result | Error]> => {
        const outcome = measure instanceof Error ? measure : await measure().catch(asError);
        if (outcome instanceof Error) progress(`The part "${name}" broke: ${outcome.stack}`);
        return [name, outcome];
      }),
    );
  } finally {
    await stopClouds();
  }
}

function brokenPart(name: string, error: Error): Result {
  return { figures: {}, rows: [{ measure: `The part "${name}"`, result: `broke: ${messageOf(error)}`, met: false }] };
}

/** Gives the exit status: 1 if a part broke. A missed target is a result, and not an error. */
export async function main(args: string[]): Promise<number> {
  const flags = flagsOf(args);
  const options = {
    timeScale: flags.timeScale,
    small: flags.small ?? false,
    seeds: Array.from({ length: flags.seeds }, (_, index) => index + 1),
  };
  const loadNow = (): number => round(loadavg()[0] ?? 0);
  const load = { before: loadNow(), highest: loadNow() };
  const sampler = setInterval(() => Object.assign(load, { highest: Math.max(load.highest, loadNow()) }), 5_000);
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stopClouds().then(() => process.exit(130)));

  const outcomes = new Map<PartName, Result | Error>();
  for (const turn of TURNS) {
    const names = turn.filter((name) => flags.only?.includes(name) ?? true);
    if (names.length > 0) for (const [name, outcome] of await runTurn(names, options)) outcomes.set(name, outcome);
  }
  clearInterval(sampler);

  const results = NAMES.flatMap((name) => {
    const outcome = outcomes.get(name);
    return outcome instanceof Error ? brokenPart(name, outcome) : (outcome ?? []);
  });
  const peaks = results.flatMap((result) => result.peaks ?? []);
  const rows = [...results.flatMap((result) => result.rows), ...memoryRows(peaks)];
  const conditions = { ...options, load, minutes: round(process.uptime() / 60) };
  const figures = Object.assign({ note: MODELLED }, ...results.map((result) => result.figures), {
    peaks,
    conditions,
    rows,
  });
  if (flags.json) console.error(plainText(rows, conditions));
  console.log(flags.json ? JSON.stringify(figures, null, 2) : plainText(rows, conditions));

  const broke = [...outcomes.values()].some((outcome) => outcome instanceof Error);
  const timeline = results.find((result) => result.timeline)?.timeline;
  if (flags.writeDocs && timeline && !broke) writeDocs(rows, conditions, timeline);
  else if (flags.writeDocs) progress('The docs were not written, because a part broke.');
  return broke ? 1 : 0;
}
