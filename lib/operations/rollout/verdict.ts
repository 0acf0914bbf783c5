// What a rollout is to do with one cluster. The preview and the rollout itself both go by this.
import { problemsOf } from '../../inspect/accept';
import { newerFor, type Releases } from '../../inspect/preflight/newer';
import { pendingOf } from '../../inspect/record/pending';
import { isAsleep } from '../../inspect/record/sleep';
import { few } from '../../phrases';
import type { ClusterSpec } from '../../spec/schema';
import { compareVersions, isExactVersion, minorOf } from '../../spec/versions';
import { stackSettings } from '../../stack-settings';
import { getOperation } from '../../store/table/operations';
import type { ClusterRecord } from '../../store/table/records';
import type { RolloutTarget, Turn } from '../../store/table/rollouts';
import { kindOf } from '../kinds';
import { givesWay } from '../kinds/kind';

export interface Verdict extends Pick<Turn, 'status' | 'detail'> {
  /** With `waiting`: the spec to apply. Without one, the rollout waits for the cluster's running operation. */
  spec?: ClusterSpec;
  /** An earlier rollout left it unfinished, so it need not be valid first. */
  resumes?: boolean;
}

/** Any other unfinished work is somebody's own, and an apply would finish it: a restore, for one, drops data. */
async function wasLeftByRollout(record: ClusterRecord): Promise<boolean> {
  const { name, changedBy } = record;
  if (changedBy?.kind !== 'update' || pendingOf(record)[0]?.name !== 'update') return false;
  return (await getOperation(name, changedBy.id))?.options.rollout !== undefined;
}

/** How an earlier rollout's update ends, or a repair, says whether the cluster is well. It must not be passed over. */
async function whileBusy({ name, leaseHolder = '' }: ClusterRecord): Promise<Verdict> {
  const running = await getOperation(name, leaseHolder);
  const matters = running && (running.options.rollout !== undefined || givesWay(kindOf(running)));
  return matters
    ? { status: 'waiting', detail: `after operation ${leaseHolder} has ended` }
    : { status: 'busy', detail: `operation ${leaseHolder} is running` };
}

/** A spec that names only a minor version goes on doing so, or its maintenance would take no more patches. */
function specFor({ spec }: ClusterRecord, version: string): ClusterSpec {
  return { ...spec, kubernetesVersion: isExactVersion(spec.kubernetesVersion ?? '') ? version : minorOf(version) };
}

/** `failed` says that the cluster cannot take that version. It throws if it cannot tell whether an image is newer. */
export async function verdictOn(record: ClusterRecord, target: RolloutTarget, releases: Releases): Promise<Verdict> {
  if (record.doomed) return { status: 'deleted' };
  if (record.leaseHolder) return whileBusy(record);
  if (isAsleep(record)) return { status: 'stopped' };
  const resumes = record.phase === 'failed';
  const running = record.resolved?.kubernetesVersion;
  if (!running || (resumes && !(await wasLeftByRollout(record))))
    return { status: 'invalid', detail: pendingOf(record)[0]?.message };

  const { kubernetesVersion = running, images } = target;
  const upgrades = compareVersions(kubernetesVersion, running) > 0;
  const problems = upgrades ? problemsOf({ ...record.spec, kubernetesVersion }, stackSettings(), record) : [];
  const refusals = problems.map(({ path, message }) => `${path}: ${message}`);
  if (refusals.length > 0) return { status: 'failed', detail: few(refusals, 2) };
  const reasons = [
    ...(resumes ? ['goes on with its unfinished update'] : []),
    ...(upgrades ? [`from ${running} to ${kubernetesVersion}`] : []),
    ...(await newerFor(record, releases, { images: images !== undefined, patches: false })),
  ];
  if (reasons.length === 0) return { status: 'current' };
  const spec = upgrades ? specFor(record, kubernetesVersion) : record.spec;
  return { status: 'waiting', detail: few(reasons, 3), spec, resumes };
}
