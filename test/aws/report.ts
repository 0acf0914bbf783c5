// The one report of a check, as Markdown.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '../../lib/package-root';
import { type Durations, POLL_SECONDS } from './durations';
import type { Result } from './runner';

const MANUAL = join(packageRoot(), 'docs/first-hour.md');

/** The manual's table is the only list of them. */
export function assumptions() {
  const [, section] = readFileSync(MANUAL, 'utf8').split('## Assumptions');
  const rows = [...section.matchAll(/^\| (.+) \| (`[a-z`, -]+) \|$/gm)];
  return rows.map(([, text, names]) => ({ text, checks: names.match(/[a-z-]+/g) }));
}

const statusOf = (check: string, results: Result[]) => results.find(({ name }) => name === check)?.status;

/** The first of its checks judges an assumption. The others must have passed, or that one has shown too little. */
function verdictOf(checks: string[], { results, isAws }: Run) {
  if (!isAws) return 'not tried: this was not AWS';
  const [own, ...others] = checks.map((check) => statusOf(check, results));
  if (own === 'refuted') return 'wrong';
  // A check can fail for other reasons than this assumption.
  if (own === 'failed') return 'in doubt: its check failed';
  return [own, ...others].every((status) => status === 'passed') ? 'held' : 'not tried';
}

function table(heads: string[], rows: unknown[][]) {
  const line = (cells: unknown[]) => `| ${cells.map((cell) => String(cell).replace(/[\s|]+/g, ' ')).join(' | ')} |`;
  return [heads, heads.map(() => '---'), ...rows].map(line).join('\n');
}

export function summaryOf(results: Result[], isFinished: boolean) {
  const count = (status: string) => results.filter((each) => each.status === status).length;
  const counts = `${count('passed') + count('refuted')} passed, ${count('failed')} failed, ${count('not run')} not run`;
  return isFinished ? counts : `NOT FINISHED. So far ${counts}`;
}

export interface Run {
  /** Where and when it ran, and on which commit. */
  heading: string;
  isAws: boolean;
  isFinished: boolean;
  /** How to remove what the run has made. */
  cleanUp: string;
  results: Result[];
  durations: ReturnType<Durations['rows']>;
}

export function reportOf(run: Run) {
  const { heading, isAws, isFinished, cleanUp, results, durations } = run;
  const mayBeDeployed = isAws && statusOf('quotas', results) === 'passed' && statusOf('undeploy', results) !== 'passed';
  return `# Slipway's check of an account

${heading}${isAws ? '' : ' **This ran in the local cloud, so every duration in it is modelled.**'}

**${summaryOf(results, isFinished)}.**
${mayBeDeployed ? `\n${cleanUp}\n` : ''}
## Checks

${table(
  ['Check', 'Result', 'Seconds', 'Detail'],
  results.map(({ name, status, seconds, detail }) => [name, status, Math.round(seconds), detail]),
)}

## Assumptions

${table(
  ['Assumption', 'Check', 'Verdict'],
  assumptions().map(({ text, checks }) => [text, checks.join(', '), verdictOf(checks, run)]),
)}

## Durations

In seconds. AWS's things were looked at every ${POLL_SECONDS} seconds, and machines timed their own phases.

${table(
  ['Until', 'Measured, each time', "The model's least, median and greatest"],
  durations.map(({ title, seconds, model }) => [title, seconds.join(', ') || 'not seen', model.join(', ')]),
)}
`;
}
