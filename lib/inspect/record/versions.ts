// Which versions of Kubernetes a cluster runs, and how far an upgrade has come. Pure.

import type { NodeStatus } from '../../protocol/reports';
import type { ReadContext } from '../../resources/shared/resource';
import { compareVersions } from '../../spec/versions';
import type { Upgrade } from '../../store/table/lifecycle';
import type { ClusterRecord } from '../../store/table/records';

type Versions = Pick<ClusterRecord, 'lifecycle' | 'resolved'>;

/** The control plane's unfinished upgrade. It is being taken back if the wanted version is `from` again. */
export function upgradeOf({ lifecycle, resolved }: Versions): Upgrade | undefined {
  const from = lifecycle.kubernetes?.version;
  const wanted = resolved?.kubernetesVersion;
  if (!from || !wanted) return undefined;
  const stored = lifecycle.upgrade?.from === from ? lifecycle.upgrade : {};
  const to = wanted === from ? stored.to : wanted;
  return to === undefined ? undefined : { ...stored, from, to };
}

export function isTakingBack(record: Versions): boolean {
  const upgrade = upgradeOf(record);
  return upgrade !== undefined && upgrade.from === record.resolved?.kubernetesVersion;
}

/** Whether a spec's version, minor or exact, allows this exact one. */
export const allows = (asked: string, exact: string): boolean => compareVersions(exact, asked) === 0;

export function noWayBack({ from, to, startedOn }: Upgrade): string {
  const where = startedOn ? ` on ${startedOn}` : '';
  return `cannot downgrade to ${from}: an API server of ${to} has started${where}, and may have written what ${from} cannot read. Apply ${to} to finish the upgrade`;
}

/** `v1.34.3+build` gives `1.34.3`. A kubelet that has not reported, or was built without a version, gives nothing. */
export function versionOfNode({ kubeletVersion }: Pick<NodeStatus, 'kubeletVersion'>): string | undefined {
  return /^v?(1\.\d+\.\d+)/.exec(kubeletVersion)?.[1];
}

/** Oldest first, or nothing if none of them tells. Nodes outside the cluster's groups are left out. */
export function versionsAmong(nodes: { version?: string; group?: string }[]): string[] | undefined {
  const versions = new Set(nodes.flatMap(({ version, group }) => (version && group ? [version] : [])));
  return versions.size > 0 ? [...versions].sort(compareVersions) : undefined;
}

/** What its nodes were last seen to run, oldest first. A record without that has the version of its control plane. */
export function runningVersionsOf({
  runningVersions,
  lifecycle,
}: Pick<ClusterRecord, 'runningVersions' | 'lifecycle'>): string[] {
  const controlPlane = lifecycle.kubernetes?.version;
  return runningVersions ?? (controlPlane === undefined ? [] : [controlPlane]);
}

export function isUpgrading({ lifecycle, cluster }: Pick<ReadContext, 'lifecycle' | 'cluster'>): boolean {
  const running = lifecycle.kubernetes?.version;
  return running !== undefined && running !== cluster.resolved.kubernetesVersion;
}
