// Which versions of Kubernetes a cluster runs. Pure.
import type { ClusterRecord } from '../../store/table/records';

/** What its nodes were last seen to run, oldest first. A record without that has the version of its control plane. */
export function runningVersionsOf({
  runningVersions,
  state,
}: Pick<ClusterRecord, 'runningVersions' | 'state'>): string[] {
  const controlPlane = state.kubernetes?.version;
  return runningVersions ?? (controlPlane === undefined ? [] : [String(controlPlane)]);
}
