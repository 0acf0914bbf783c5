// What stays of a cluster's record after its delete.
import { verdictOf } from '../../resources/kubernetes/volumes';
import { keepUntilOf } from '../../store/bucket/backup-folders';
import { withoutSpec } from '../../store/table/expiry';
import type { ClusterRecord } from '../../store/table/records';

/** The changes to the record with which a delete ends. */
export function remainsOf(cluster: ClusterRecord, purged: boolean, endedAt: string): Partial<ClusterRecord> {
  const deleted = { state: {}, lifecycle: {}, validation: undefined, deletedAt: cluster.deletedAt ?? endedAt };
  if (purged) return { ...deleted, ...withoutSpec() };
  const { retainedIds, keptIds } = verdictOf(cluster);
  return {
    ...deleted,
    // For a later purge, which cannot ask the cluster.
    lifecycle: keptIds ? { volumes: { retainedIds, keptIds } } : {},
    keptUntil: cluster.keptUntil ?? keepUntilOf(cluster, new Date(endedAt)),
  };
}
