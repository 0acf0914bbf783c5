// The Sweep workflow's three steps. Their payloads hold only names, ids and counts.
import { messageOf } from '../../failure';
import { listGroups } from '../../resources/compute/instances';
import { allEntries, getClusters, listEntries, updateIdleCluster } from '../../store/table/clusters';
import type { ClusterRecord } from '../../store/table/records';
import { getSweepLock, releaseSweepLock, takeSweepLock } from '../../store/table/sweep-lock';
import { announcePhase, count } from '../events/announce';
import { log } from '../log';
import { ageInSeconds } from '../machines/reports';
import { describeExecution, hasEnded } from '../operations/executions';
import { SWEEP_STEPS } from '../stage-names';
import type { StepEvent } from '../workflow/step';
import { expireBackups, stillThere, taggedResources } from './account';
import { isInvalid, sweepCluster, type Turn } from './cluster';
import { isRequested, type SweepSummary } from './requested';

const PAGE_SIZE = 50;
const AT_ONCE = 5;
/** Up to this many clusters get a look at every resource in each sweep. In a larger fleet they take turns. */
const THOROUGH_FLEET = 25;
const TURNS = 6;
const MAX_STRAYS_LISTED = 200;

/** The names after `after`, up to and with `through`. */
interface Page {
  after?: string;
  through: string;
  thorough: number;
}

interface PageResult {
  clusters?: number;
  invalid?: number;
  staleBackups?: number;
  failed?: boolean;
  /** The ids of the clusters that have backups off, whose earlier backups therefore expire. */
  withoutBackups?: string[];
}

async function lock(execution: string): Promise<boolean> {
  if (await takeSweepLock(execution)) return true;
  const { holder, takenAt } = (await getSweepLock()) ?? {};
  const state = holder ? await describeExecution(holder) : undefined;
  const dead = state ? hasEnded(state.status) : !takenAt || ageInSeconds(takenAt) > 60;
  return dead && takeSweepLock(execution, holder);
}

async function plan(execution: string): Promise<object> {
  if (!(await lock(execution)))
    return isRequested(execution) ? { status: 'waiting', waitSeconds: 2 } : { status: 'skipped' };
  const names = (await allEntries()).map(({ name }) => name);
  const thorough = Math.ceil(
    Math.max(PAGE_SIZE / TURNS, (THOROUGH_FLEET * Math.min(PAGE_SIZE, names.length)) / (names.length || 1)),
  );
  const pages: Page[] = [];
  for (let start = 0; start < names.length; start += PAGE_SIZE) {
    const through = names.slice(start, start + PAGE_SIZE).at(-1) ?? '';
    pages.push({ after: names[start - 1], through, thorough });
  }
  return { status: 'done', pages };
}

/** A check that breaks is that cluster's failure, and stops no other's. */
async function guarded(record: ClusterRecord, turn: Turn): Promise<ClusterRecord['validation']> {
  try {
    return (await sweepCluster(record, turn)) ?? record.validation;
  } catch (error) {
    log.error('The cluster could not be swept', { cluster: record.name, clusterId: record.id, error });
    const failures = [{ kind: 'Unchecked', name: 'sweep', message: `the sweep failed: ${messageOf(error)}` }];
    const validation = { valid: false, checkedAt: new Date().toISOString(), failures, warnings: [] };
    const phase = record.phase === 'ready' ? 'degraded' : record.phase;
    if (await updateIdleCluster(record, { phase, validation }).catch(() => false))
      await announcePhase(record, record.phase, phase);
    return validation;
  }
}

async function checkPage({ after, through, thorough }: Page, execution: string): Promise<PageResult> {
  const entries = (await listEntries({ after, limit: 2 * PAGE_SIZE })).items.filter(({ name }) => name <= through);
  const result = { clusters: 0, invalid: 0, staleBackups: 0 };
  const records = await getClusters(
    entries.map(({ name }) => name),
    (cluster, error) => {
      log.error('The record could not be read', { cluster, error });
      result.clusters++;
      result.invalid++;
    },
  );
  result.clusters += records.length;
  const groups = listGroups(records.map(({ id }) => id));
  // Each cluster that awaits it reports the failure.
  groups.catch(() => undefined);
  const checkedAt = ({ validation }: ClusterRecord): string => validation?.driftCheckedAt ?? '';
  const idle = records.filter(({ readyAt, leaseHolder, doomed }) => readyAt && !leaseHolder && !doomed);
  const due = new Set(idle.sort((a, b) => checkedAt(a).localeCompare(checkedAt(b))).slice(0, thorough));

  const queue = records.values();
  const work = async (): Promise<void> => {
    for (const record of queue) {
      const validation = await guarded(record, { execution, groups, thorough: due.has(record) });
      if (isInvalid({ ...record, validation })) result.invalid++;
      if (validation?.failures.some(({ kind }) => kind === 'Backup' || kind === 'Drill')) result.staleBackups++;
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return { ...result, withoutBackups: idle.filter(({ spec }) => spec?.backup?.enabled === false).map(({ id }) => id) };
}

async function checkAccount(pages: PageResult[], execution: string): Promise<SweepSummary> {
  const sum = (field: keyof PageResult): number => pages.reduce((total, page) => total + Number(page[field] ?? 0), 0);
  const problems =
    sum('failed') > 0 ? [`${sum('failed')} of ${pages.length} pages of clusters could not be checked.`] : [];
  const noted = (what: string) => (error: unknown) => void problems.push(`${what}: ${messageOf(error)}`);

  // Listed on both sides, so that a cluster made or deleted meanwhile is not taken for a stray.
  const before = await allEntries();
  const tagged = await taggedResources().catch(noted('Stray resources could not be looked for'));
  const known = new Set([...before, ...(await allEntries())].map(({ id }) => id));
  const suspects = (tagged ?? []).filter(({ clusterId }) => !known.has(clusterId));
  const strays = (await stillThere(suspects).catch(noted('Stray resources could not be confirmed'))) ?? suspects;
  const backedUp = new Set(known);
  for (const id of pages.flatMap(({ withoutBackups = [] }) => withoutBackups)) backedUp.delete(id);
  await expireBackups(backedUp).catch(noted("Deleted clusters' backups could not be expired"));

  if (strays.length > 0) log.warn('Resources of unknown clusters', { strays: strays.slice(0, MAX_STRAYS_LISTED) });
  for (const problem of problems) log.error(problem);
  const invalid = sum('invalid') + sum('failed');
  count({
    Clusters: sum('clusters'),
    InvalidClusters: invalid,
    StaleBackups: sum('staleBackups'),
    StrayResources: strays.length,
  });
  await releaseSweepLock(execution);
  return { clusters: sum('clusters'), strays: strays.slice(0, MAX_STRAYS_LISTED), problems };
}

export function runSweepStep({ step, execution, input }: StepEvent<unknown>): Promise<object> {
  log.appendKeys({ step, execution });
  if (step === SWEEP_STEPS.plan) return plan(execution);
  if (step === SWEEP_STEPS.page) return checkPage(input as Page, execution);
  return checkAccount(input as PageResult[], execution);
}
