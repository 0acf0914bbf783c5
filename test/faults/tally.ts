// Judging a run against a calm one, and counting.
import { appendFileSync } from 'node:fs';
import { type Account, beyond, shapeOf } from '../support/account';

export interface Finding {
  verdict: 'leaked' | 'duplicated' | 'falsely ready' | 'failed' | 'lost' | 'unplanned' | 'stuck';
  detail: unknown;
  /** The steps that led to it. */
  story?: string[];
}

/** Commands and what machines write, whose number follows the run's timing. */
const TRAFFIC = /\/(commands|machines|members)\/|^backups\/[^/]+\/(?!store\.json)/;

function shapeWithObjects(listed: Account, clusterId: string): Account {
  const account: Account = JSON.parse(JSON.stringify(listed).replaceAll(clusterId, 'ID'));
  const keys = (account.objects ?? []).map(({ Key }) => String(Key).replace(/[0-9a-f]{64}/, 'HASH')).sort();
  const objects = keys.filter((key) => !TRAFFIC.test(key)).map((Key) => ({ Key }));
  const rolePolicies = (account.roles ?? []).map(({ InlinePolicies }) => String(InlinePolicies)).sort();
  return { ...shapeOf(account), objects, rolePolicies: rolePolicies.map((names) => ({ names })) };
}

/** What a run that said "done" has, against what a calm run had. */
export function judgeMade(made: Account, calm: Account, ids = { made: 'ID', calm: 'ID' }): Finding[] {
  const [ours, theirs] = [shapeWithObjects(made, ids.made), shapeWithObjects(calm, ids.calm)];
  const extra = Object.keys(ours).filter((kind) => ours[kind].length > theirs[kind].length);
  if (extra.length > 0) return [{ verdict: 'duplicated', detail: extra.map((kind) => ours[kind]) }];
  if (JSON.stringify(ours) === JSON.stringify(theirs)) return [];
  return [{ verdict: 'falsely ready', detail: { has: beyond(ours, theirs), lacks: beyond(theirs, ours) } }];
}

/** What is left after a removal, against what was there before the create. */
export function judgeLeft(now: Account, before: Account): Finding[] {
  const [added, lost] = [beyond(now, before), beyond(before, now)];
  return Object.keys({ ...added, ...lost }).length > 0 ? [{ verdict: 'leaked', detail: { added, lost } }] : [];
}

export interface Counts {
  /** Those that struck. */
  faults?: string[];
  /** The stages in which a cancel landed. */
  cancelledIn?: string[];
  /** An empty answer stopped the operation, safely. */
  stopped?: boolean;
  /** Faults and cancels that were aimed and did not land. */
  missed?: string[];
  steps?: number;
}

/** Prints the findings at once, and adds a line to the file from which `npm run test:faults` prints its counts. */
export function tally(part: string, operation: string, counts: Counts, findings: Finding[] = []) {
  for (const finding of findings) say(`FOUND (${part}, ${operation}): ${JSON.stringify(finding, null, 2)}`);
  const file = process.env.SLIPWAY_FAULTS_TALLY;
  const verdicts = findings.map(({ verdict }) => verdict);
  if (file) appendFileSync(file, `${JSON.stringify({ part, operation, ...counts, verdicts })}\n`);
}

/** Jest would hold back what `console` prints until the file's end. */
export const say = (line: string) => process.stderr.write(`${line}\n`);

/** Tells of each step, for whoever follows a finding through the kept logs. */
export const trace = (line: string) =>
  process.env.SLIPWAY_KEEP_TEST_HOMES && say(`${new Date().toISOString()} ${line}`);
