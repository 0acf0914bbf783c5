// What a request may ask of a cluster whose upgrade has not finished. Preflight then looks at the machines themselves.
import type { Refusal } from '../../failure';
import type { ClusterSpec } from '../../spec/schema';
import { KUBELET_SKEW, minorNumber, minorOf } from '../../spec/versions';
import type { ClusterRecord } from '../../store/table/records';
import { allows, isTakingBack, noWayBack, runningVersionsOf, upgradeOf } from '../record/versions';

const PATH = 'spec.kubernetesVersion';

/** The spec that a new one is compared with. Asking for the version that an upgrade left is judged below instead. */
export function specToCompare(record: ClusterRecord, wanted: string): ClusterSpec {
  const upgrade = upgradeOf(record);
  return upgrade && allows(wanted, upgrade.from) ? { ...record.spec, kubernetesVersion: wanted } : record.spec;
}

/** Upgrades that each stopped before the workers leave those further and further behind. */
function skewProblems(record: ClusterRecord, wanted: string): Refusal['problems'] {
  const [oldest] = runningVersionsOf(record);
  const current = record.resolved?.kubernetesVersion;
  if (!oldest || !current || minorNumber(wanted) <= minorNumber(current)) return [];
  // The nodes that run the control plane's version are for the rule against skipping one.
  if (minorOf(oldest) === minorOf(current) || minorNumber(wanted) - minorNumber(oldest) <= KUBELET_SKEW) return [];
  const message = `is ${wanted}, but some nodes still run ${oldest}, more than ${KUBELET_SKEW} minor versions behind it. Apply ${current} first.`;
  return [{ path: PATH, message }];
}

/** Why a cluster cannot move to this version now. */
export function versionProblems(record: ClusterRecord, wanted: string): Refusal['problems'] {
  const upgrade = upgradeOf(record);
  const current = record.resolved?.kubernetesVersion;
  // Its members would all start in the new version at once.
  if (record.lifecycle.sleep && current && !allows(wanted, current)) {
    const message = `is ${wanted}, but the cluster was stopped at ${current}, and must run again before it is upgraded.`;
    return [{ path: PATH, message }];
  }
  if (!upgrade) return skewProblems(record, wanted);
  if (allows(wanted, upgrade.to)) return [];
  const { from, to, startedOn } = upgrade;
  if (allows(wanted, from)) return startedOn ? [{ path: PATH, message: noWayBack(upgrade) }] : [];
  if (minorOf(from) === minorOf(to) || minorOf(wanted) === minorOf(to)) return [];
  const remedy = startedOn ? 'Finish it first' : `First finish it, or take it back by applying ${from}`;
  const state = isTakingBack(record) ? 'is only partly taken back' : 'has not finished';
  return [{ path: PATH, message: `is ${wanted}, but the upgrade from ${from} to ${to} ${state}. ${remedy}.` }];
}
