// What may go wrong in an upgrade, by what the members have seen of the cluster's use.
import { few } from '../../phrases';
import type { MemberStatus } from '../../protocol/reports';
import { versionOfGroup } from '../../resources/compute/placement';
import type { ReadContext } from '../../resources/shared/resource';
import { CONTROL_PLANE, machineGroups, memberGroups } from '../../spec/groups';
import { FLAGS_KNOWN_UP_TO, flagSetsOf, removedAmong } from '../../spec/removed-flags';
import { compareVersions, minorOf } from '../../spec/versions';
import { ageInSeconds, readStatuses } from '../machines/reports';
import type { Findings } from '../preflight/types';

const DAY = 86_400;
/** A use within this time refuses the upgrade. An earlier one is only listed, since its client may have been mended. */
const RECENT_SECONDS = DAY;
const LISTED_SECONDS = 30 * DAY;
/** Members read their usage every ten minutes. */
const STALE_SECONDS = 1_800;

export interface UpgradeCheck {
  kind: 'api' | 'flag' | 'budget';
  name: string;
  detail: string;
}

type Move = (pool: string) => [from: string, to: string];

/** Each API server knows only its own requests, so the last use on any counts. */
function checkApis(statuses: MemberStatus[], move: Move, force: boolean, findings: Findings): UpgradeCheck[] {
  const [from, to] = move(CONTROL_PLANE);
  const uses = statuses
    .flatMap(({ usage }) => usage?.deprecatedApis ?? [])
    .filter(({ removedIn }) => compareVersions(removedIn, from) > 0 && compareVersions(removedIn, to) <= 0)
    .filter(({ lastUsedAt }) => ageInSeconds(lastUsedAt) < LISTED_SECONDS)
    .sort((a, b) => a.lastUsedAt.localeCompare(b.lastUsedAt));
  const last = [...new Map(uses.map((use) => [use.name, use])).values()];
  const recent = last.filter(({ lastUsedAt }) => ageInSeconds(lastUsedAt) < RECENT_SECONDS).map(({ name }) => name);
  if (recent.length > 0 && !force) {
    const message = `Kubernetes ${minorOf(to)} removes what was used in the last 24 hours: ${few(recent)}. Move its clients to a newer API, or upgrade with --force`;
    findings.problems.push({ path: 'spec.kubernetesVersion', message });
  }
  return last.map(({ name, removedIn, lastUsedAt }) => ({
    kind: 'api',
    name,
    detail: `is removed in ${removedIn}, and was last seen in use at ${lastUsedAt}`,
  }));
}

function checkFlags({ cluster }: ReadContext, move: Move, findings: Findings): UpgradeCheck[] {
  return flagSetsOf(cluster.spec).flatMap((set) => {
    const [from, to] = move(set.pool).map(minorOf) as ReturnType<Move>;
    if (from !== to && compareVersions(to, FLAGS_KNOWN_UP_TO) > 0)
      findings.unchecked.push(
        `Slipway knows only some of the flags that ${to} removes. Check ${set.path} against its changelog`,
      );
    return removedAmong(set, from, to).map(({ flag, gate }) => ({
      kind: 'flag' as const,
      name: `${set.path}.${flag}`,
      detail: `${set.program} ${to} no longer has ${gate ? `the feature gate ${gate}` : 'it'}, and would not start`,
    }));
  });
}

function checkBudgets({ cluster }: ReadContext, statuses: MemberStatus[], findings: Findings): UpgradeCheck[] {
  const fresh = statuses.filter(({ usage }) => usage && ageInSeconds(usage.readAt) < STALE_SECONDS);
  const silent = memberGroups(cluster.spec).filter(({ name }) => !fresh.some(({ member }) => member === name));
  if (silent.length > 0) {
    const members = silent.map(({ name }) => name).join(', ');
    findings.unchecked.push(
      `There is no recent reading of deprecated APIs and disruption budgets from ${members}. An earlier agent takes none`,
    );
  }
  const [newest] = fresh.flatMap(({ usage }) => usage ?? []).sort((a, b) => b.readAt.localeCompare(a.readAt));
  const detail = 'allows no eviction, so a drain would wait for its pods';
  return (newest?.blockingBudgets ?? []).map((name) => ({ kind: 'budget', name, detail }));
}

/** Nothing unless a version is to rise now. An upgrade that has begun has to finish. */
export async function checkUpgrade(
  now: ReadContext,
  next: ReadContext,
  force: boolean,
  findings: Findings,
): Promise<UpgradeCheck[]> {
  const move: Move = (pool) => [
    versionOfGroup(now.cluster.resolved, pool),
    versionOfGroup(next.cluster.resolved, pool),
  ];
  const rises = machineGroups(next.cluster.spec).some(({ pool }) => compareVersions(...move(pool)) < 0);
  if (!rises || now.lifecycle.kubernetes?.version === undefined) return [];
  const statuses = await readStatuses(now);
  return [
    ...checkApis(statuses, move, force, findings),
    ...checkFlags(next, move, findings),
    ...checkBudgets(now, statuses, findings),
  ];
}
