// Whether the account's vCPU quotas have room for an operation at its fullest moment.
import { chunks } from '../../resources/shared/pages';
import { tryCheck } from '../preflight/findings';
import type { Findings } from '../preflight/types';
import {
  heldBy,
  holdersOf,
  machinesAgainst,
  NO_SURGE,
  readLimit,
  sizedTypes,
  sizeOf,
  standing,
  sum,
  VCPU_QUOTAS,
  type VcpuQuota,
} from '../preflight/vcpus';
import { type GroupWork, launches } from './work';

export interface Sizes {
  /** Of one new machine of the group. */
  added(work: GroupWork): number;
  /** Of these running machines together. */
  freed(ids: string[]): number;
}

/**
 * Pure. For each group, the most vCPUs beyond today's that are in use when one of its machines is launched. It follows
 * an apply's order: all groups fill up at once, and then each is rolled in turn, a batch at a time.
 */
export function peaksOf(all: GroupWork[], { added, freed }: Sizes, withSurge = true): Map<GroupWork, number> {
  const peaks = new Map<GroupWork, number>();
  const reach = (work: GroupWork, count: number, level: number): void => {
    if (count * added(work) > 0) peaks.set(work, Math.max(level, peaks.get(work) ?? level));
  };
  const surgeOf = ({ wanted }: GroupWork): number => (withSurge ? wanted.rollingUpdate.maxSurge : 0);
  // Without surge, a machine on standby is ended before its group makes up for it.
  const deferred = (work: GroupWork): number => (surgeOf(work) === 0 ? Math.min(work.lacking, work.standby.length) : 0);
  const atOnce = (work: GroupWork): number => work.lacking - deferred(work) + work.stuck.length;

  let level = sum(all.map((work) => atOnce(work) * added(work) - freed([...work.leaving, ...work.stuck])));
  for (const work of all) reach(work, atOnce(work), level);
  for (const work of all) {
    level -= freed(work.surplus);
    const madeUpFor = work.standby.slice(deferred(work));
    const unreplaced = (ids: string[]): number => ids.filter((id) => !madeUpFor.includes(id)).length;
    const batchSize = Math.max(1, surgeOf(work) + work.wanted.rollingUpdate.maxUnavailable);
    for (const batch of chunks([...work.standby, ...work.rolled], batchSize)) {
      const surged = unreplaced(batch.slice(0, surgeOf(work)));
      reach(work, surged, level + surged * added(work));
      level += unreplaced(batch) * added(work) - freed(batch);
      reach(work, unreplaced(batch), level);
    }
  }
  return peaks;
}

const usualSize = ({ min }: GroupWork['wanted']): number => Math.max(1, min);

async function checkQuota(quota: VcpuQuota, all: GroupWork[], findings: Findings): Promise<void> {
  const [limit, holders, facts] = await Promise.all([
    readLimit(quota, findings),
    holdersOf(quota),
    sizedTypes(all.flatMap(({ wanted }) => wanted.instanceTypes)),
  ]);
  if (limit === undefined) return;
  const sizes: Sizes = {
    // A group that is partly On-Demand does not say which kind it launches next, so this is its mean.
    added: ({ wanted }) => sizeOf(quota, wanted, facts, usualSize(wanted)) / usualSize(wanted),
    freed: (ids) => heldBy(holders.filter(({ id }) => ids.includes(id))),
  };
  const used = heldBy(holders);
  const over = (withSurge: boolean): [GroupWork, number][] =>
    [...peaksOf(all, sizes, withSurge)].filter(([, peak]) => used + peak > limit);
  const short = over(true);
  const needed = used + Math.ceil(Math.max(...short.map(([, peak]) => peak)));
  const surgeIsToBlame = over(false).length === 0;
  for (const [work] of short) {
    const { path, pool, rollingUpdate } = work.wanted;
    const surges = rollingUpdate.maxSurge > 0 && work.standby.length + work.rolled.length > 0;
    if (surgeIsToBlame && !surges && short.length > 1) continue;
    const now = standing(quota, limit, used);
    const problem = surgeIsToBlame
      ? {
          path: surges ? `${path}.rollingUpdate.maxSurge` : path,
          message:
            `${now}. A roll launches each new machine before it ends the old one, which needs ${needed}. Raise the quota ` +
            `in Service Quotas, or apply the spec with ${NO_SURGE} for ${surges ? pool : 'the workers'}, which ends the old one first`,
        }
      : {
          path,
          message: `${now}. Launching the machines of ${pool} needs ${needed}. Raise it in Service Quotas, or use fewer or smaller machines`,
        };
    if (!findings.problems.some((each) => each.path === problem.path)) findings.problems.push(problem);
  }
}

export async function checkRoom(all: GroupWork[], findings: Findings): Promise<void> {
  for (const quota of VCPU_QUOTAS) {
    if (!all.some((work) => launches(work) && machinesAgainst(quota, work.wanted, usualSize(work.wanted)) > 0))
      continue;
    await tryCheck(findings, `the quota of ${quota.name}, ${quota.code}`, () => checkQuota(quota, all, findings));
  }
}
