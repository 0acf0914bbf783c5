// The Sweep workflow's three states. Their payloads hold only names, ids and counts.

import { isDenied } from '../../aws/errors';
import { beginInvocation } from '../../aws/invocation';
import { describeExecution, hasEnded } from '../../aws/sfn';
import { outcomeOfError } from '../../engine/causes';
import { nameForRetry, StageFailed } from '../../engine/errors';
import { messageOf } from '../../failure';
import { ageInSeconds } from '../../inspect/machines/reports';
import { Releases } from '../../inspect/preflight/newer';
import { countsAsInvalid } from '../../inspect/record/health';
import { isAsleep } from '../../inspect/record/sleep';
import { log } from '../../log';
import { listGroups } from '../../resources/compute/instances';
import { allEntries, getClusters, listEntries, updateIdleCluster } from '../../store/table/clusters';
import type { ClusterRecord } from '../../store/table/records';
import { getSweepLock, releaseSweepLock, takeSweepLock } from '../../store/table/sweep-lock';
import { announcePhase, count } from '../lifecycle/announce';
import type { StateEvent } from '../lifecycle/payload';
import { stillThere, taggedResources } from './account';
import { expireAuditLogs } from './audit-logs';
import { sweepCluster, type Turn } from './cluster';
import { expireCopies } from './copies';
import { type EtcdTotals, etcdTotals, type Verdict } from './etcd-totals';
import { expireBackups, expireSpecs, expireUnwantedBackups, expireUploads } from './expiry';
import { isRequested, type SweepSummary } from './requested';
import { enlistDeleted } from './unlisted';

export const SWEEP_STEPS = { plan: 'Plan pages', page: 'Check page', finish: 'Check account' } as const;

const PAGE_SIZE = 50;
const AT_ONCE = 5;
/** Up to this many clusters get a check of every resource in each sweep. In a larger fleet they take turns. */
const THOROUGH_FLEET = 25;
const TURNS = 6;
const MAX_STRAYS_LISTED = 200;
/** For each kind of thing that expires. What is left over waits for the next sweep. */
const EXPIRY_MILLISECONDS = 15_000;

/** The names after `after`, up to and with `through`. */
interface Page {
  after?: string;
  through: string;
  thorough: number;
}

interface PageResult extends Partial<EtcdTotals> {
  clusters?: number;
  invalid?: number;
  staleBackups?: number;
  /** How many clusters met an error in expiring their copies, or their backups once those are off. */
  unexpired?: number;
  failed?: boolean;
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
    // No later sweep would check a stopped cluster, and so clear this.
    if (isAsleep(record)) return record.validation;
    const failures = [{ kind: 'Unchecked', name: 'sweep', message: `the sweep failed: ${messageOf(error)}` }];
    const { newestBackupAt } = record.validation ?? {};
    const validation = { valid: false, checkedAt: new Date().toISOString(), newestBackupAt, failures, warnings: [] };
    const phase = record.phase === 'ready' ? 'degraded' : record.phase;
    if (await updateIdleCluster(record, { phase, validation }).catch(() => false))
      await announcePhase(record, record.phase, phase);
    return validation;
  }
}

async function checkPage({ after, through, thorough }: Page, execution: string): Promise<PageResult> {
  const entries = (await listEntries({ after, limit: 2 * PAGE_SIZE })).items.filter(({ name }) => name <= through);
  const result = { clusters: 0, invalid: 0, staleBackups: 0, unexpired: 0 };
  const verdicts: Verdict[] = [];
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
  const idle = records.filter((each) => each.readyAt && !each.leaseHolder && !each.doomed && !isAsleep(each));
  const due = new Set(idle.sort((a, b) => checkedAt(a).localeCompare(checkedAt(b))).slice(0, thorough));

  const releases = new Releases();
  const queue = records.values();
  const work = async (): Promise<void> => {
    for (const record of queue) {
      await Promise.all([expireUnwantedBackups(record), due.has(record) && expireCopies(record)]).catch(
        (error: unknown) => {
          log.error('The backups could not be expired', { cluster: record.name, error });
          result.unexpired++;
        },
      );
      const validation = await guarded(record, { execution, groups, releases, thorough: due.has(record) });
      if (countsAsInvalid({ ...record, validation })) result.invalid++;
      if (validation?.failures.some(({ kind }) => kind === 'Backup' || kind === 'Drill')) result.staleBackups++;
      if (validation) verdicts.push(validation);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return { ...result, ...etcdTotals(verdicts) };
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

  const expire = (what: string, work: (inTime: () => boolean) => Promise<void>): Promise<void> => {
    const deadline = Date.now() + EXPIRY_MILLISECONDS;
    return work(() => Date.now() < deadline).catch(noted(what));
  };
  if (sum('unexpired') > 0) problems.push(`The backups of ${sum('unexpired')} clusters could not be expired.`);
  await expire('Deleted clusters could not be looked for', (inTime) =>
    enlistDeleted(execution, isRequested(execution), inTime),
  );
  await expire("Deleted clusters' specs could not be expired", expireSpecs);
  await expire("Deleted clusters' backups could not be expired", (inTime) => expireBackups(known, inTime));
  await expire("Deleted clusters' audit logs could not be expired", (inTime) => expireAuditLogs(known, inTime));
  await expire('Uploads could not be expired', (inTime) => expireUploads(before, inTime));

  if (strays.length > 0) log.warn('Resources of unknown clusters', { strays: strays.slice(0, MAX_STRAYS_LISTED) });
  for (const problem of problems) log.error(problem);
  const invalid = sum('invalid') + sum('failed');
  const fills = pages.flatMap(({ etcdQuotaUsed }) => etcdQuotaUsed ?? []);
  count({
    Clusters: sum('clusters'),
    InvalidClusters: invalid,
    StaleBackups: sum('staleBackups'),
    StrayResources: strays.length,
    EtcdNearlyFull: sum('etcdNearlyFull'),
    EtcdAlarms: sum('etcdAlarms'),
    ...(fills.length > 0 && { EtcdQuotaUsed: Math.max(...fills) }),
  });
  await releaseSweepLock(execution);
  return { clusters: sum('clusters'), strays: strays.slice(0, MAX_STRAYS_LISTED), problems };
}

function runState({ step, execution, input }: StateEvent<unknown>): Promise<object> {
  beginInvocation(step);
  log.appendKeys({ step, execution });
  if (step === SWEEP_STEPS.plan) return plan(execution);
  if (step === SWEEP_STEPS.page) return checkPage(input as Page, execution);
  return checkAccount(input as PageResult[], execution);
}

export function runSweepState(event: StateEvent<unknown>): Promise<object> {
  return runState(event).catch((error: unknown) => {
    // A denial does not pass, so it fails the state at once.
    const outcome = isDenied(error) ? outcomeOfError(event.step, error) : undefined;
    return nameForRetry(outcome?.status === 'failed' ? new StageFailed(outcome.cause) : error);
  });
}
