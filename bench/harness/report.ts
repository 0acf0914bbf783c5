// The results as a table, for the terminal and for docs/performance.md.
import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { packageRoot } from '../../lib/package-root';
import type { Options, Row } from './part';
import { type Timeline, timelineSvg } from './timeline';

export const MODELLED = 'Modelled, not measured on AWS.';
const [BEGIN, END] = ['<!-- figures -->', '<!-- /figures -->'];
const PICTURE = 'images/modelled-create.svg';

export interface Conditions extends Options {
  /** One-minute load averages. The second includes the benchmark's own work. */
  load: { before: number; highest: number };
  minutes: number;
}

const verdict = ({ met }: Row): string => (met === undefined ? '' : met ? 'met' : 'missed');

export function conditionsText({ seeds, timeScale, minutes }: Conditions): string {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GB`;
  return [
    `Seeds ${seeds.join(', ')} at a time scale of ${timeScale}; the run took ${minutes} minutes.`,
    `${availableParallelism()} cores (${cpus()[0]?.model ?? 'unknown model'}), ${memory}, Node.js ${process.versions.node}.`,
  ].join('\n');
}

export function plainText(rows: Row[], conditions: Conditions): string {
  const lines = rows.map(
    (row) =>
      `${verdict(row).padEnd(7)}${row.measure}\n         ${row.result}${row.target ? `; target: ${row.target}` : ''}`,
  );
  const { before, highest } = conditions.load;
  const load = `The load average was ${before} before the run, and at most ${highest} during it.`;
  return [MODELLED, conditionsText(conditions), load, '', ...lines].join('\n');
}

/** Replaces what stands between the markers. */
export function withFigures(page: string, rows: Row[], conditions: Conditions): string {
  const [from, to] = [page.indexOf(BEGIN), page.indexOf(END)];
  if (from < 0 || to < from) throw new Error(`The page lacks ${BEGIN} and ${END}.`);
  const figures = [
    `**${MODELLED}** ${conditionsText(conditions)}`,
    '',
    '| Measure | Result | Target | Verdict |',
    '|---|---|---|---|',
    ...rows.map((row) => `| ${[row.measure, row.result, row.target ?? '', verdict(row)].join(' | ')} |`),
    '',
    `![The tasks of one modelled create, against its limit](${PICTURE})`,
  ];
  return `${page.slice(0, from)}${BEGIN}\n${figures.join('\n')}\n${page.slice(to)}`;
}

export function writeDocs(rows: Row[], conditions: Conditions, timeline: Timeline): void {
  const page = join(packageRoot(), 'docs/performance.md');
  writeFileSync(page, withFigures(readFileSync(page, 'utf8'), rows, conditions));
  writeFileSync(join(packageRoot(), 'docs', PICTURE), timelineSvg(timeline));
}
