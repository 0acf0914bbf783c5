// What a request may ask of a cluster whose upgrade has not finished. Preflight then looks at the machines themselves.
import type { Refusal } from '../../failure';
import type { ClusterSpec } from '../../spec/schema';
import { minorOf } from '../../spec/versions';
import type { ClusterRecord } from '../../store/table/records';
import { allows, isTakingBack, noWayBack, upgradeOf } from '../roll/versions';

/** The spec that a new one is compared with. Asking for the version that an upgrade left is judged below instead. */
export function specToCompare(record: ClusterRecord, wanted: string): ClusterSpec {
  const upgrade = upgradeOf(record);
  return upgrade && allows(wanted, upgrade.from) ? { ...record.spec, kubernetesVersion: wanted } : record.spec;
}

/** Why a cluster cannot move to this version now. */
export function versionProblems(record: ClusterRecord, wanted: string): Refusal['problems'] {
  const upgrade = upgradeOf(record);
  if (!upgrade || allows(wanted, upgrade.to)) return [];
  const { from, to, startedOn } = upgrade;
  const path = 'spec.kubernetesVersion';
  if (allows(wanted, from)) return startedOn ? [{ path, message: noWayBack(upgrade) }] : [];
  if (minorOf(from) === minorOf(to) || minorOf(wanted) === minorOf(to)) return [];
  const remedy = startedOn ? 'Finish it first' : `First finish it, or take it back by applying ${from}`;
  const state = isTakingBack(record) ? 'is only partly taken back' : 'has not finished';
  return [{ path, message: `is ${wanted}, but the upgrade from ${from} to ${to} ${state}. ${remedy}.` }];
}
