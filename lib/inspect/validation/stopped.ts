// What `validate` says of a stopped cluster: that it does not serve, and whatever would keep it from starting.
import { few } from '../../phrases';
import { clusterGroups } from '../../resources/compute/cluster-groups';
import { etcdVolume } from '../../resources/compute/etcd-volume';
import { readContextOf } from '../../resources/shared/blueprint';
import type { ClusterRecord, Validation } from '../../store/table/records';
import { isLeaving } from '../machines/instances';
import { pendingOf } from '../record/pending';
import { checkDependencies } from './dependencies';
import { groupsTable } from './judge';

/** It is never stored, so that it raises no alarm. */
export async function validateStopped(record: ClusterRecord): Promise<Validation> {
  const { name, phase, lifecycle, validation } = record;
  const context = readContextOf(record);
  const [groups, dependencies, volumes] = await Promise.all([
    clusterGroups(context),
    checkDependencies(context),
    etcdVolume.observe(context),
  ]);
  const missing = etcdVolume
    .desired(context.cluster)
    .filter(({ key }) => !volumes.some((each) => each.key === key))
    .map(({ key, label }) => ({ kind: 'Etcd', name: key, message: `the ${label} is missing` }));
  const running = groups.flatMap(({ instances }) => instances.filter((each) => !isLeaving(each)).map(({ id }) => id));
  const stopped = `it has been stopped since ${lifecycle.sleep?.since}; \`slipway start ${name}\` brings it back`;
  const strays = `${few(running)} runs though the cluster is stopped; \`slipway stop ${name}\` ends that`;
  return {
    valid: false,
    checkedAt: new Date().toISOString(),
    instanceGroups: groupsTable(record),
    nodes: [],
    failures: [
      ...(phase === 'failed' ? pendingOf(record) : [{ kind: 'Stopped', name, message: stopped }]),
      ...(phase === 'stopped' && running.length > 0 ? [{ kind: 'Machine', name, message: strays }] : []),
      ...missing,
      ...dependencies.failures,
    ],
    warnings: dependencies.warnings,
    newestBackupAt: validation?.newestBackupAt,
  };
}
