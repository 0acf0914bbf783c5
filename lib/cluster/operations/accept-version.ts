import type { Refusal } from '../../failure';
import { minorOf } from '../../spec/versions';
import type { ClusterRecord } from '../../store/table/records';

/** Why a cluster cannot move to this version now. */
export function versionProblems({ state, resolved }: ClusterRecord, wanted: string): Refusal['problems'] {
  const running = state.kubernetes?.version?.toString();
  const target = resolved?.kubernetesVersion;
  if (!running || !target || minorOf(running) === minorOf(target) || minorOf(wanted) === minorOf(target)) return [];
  const message = `is ${wanted}, but the upgrade from ${running} to ${target} has not finished. Finish it first.`;
  return [{ path: 'spec.kubernetesVersion', message }];
}
