import { storedCluster } from './cluster-format';
import type { ClusterRecord } from './records';
import { clusterKey } from './schema';
import { changes, updateItem } from './table';

/** Writes only if no operation has begun or ended, and no other check has been stored, since the record was read. */
export function updateCheckedCluster(cluster: ClusterRecord, fields: Partial<ClusterRecord>): Promise<boolean> {
  const { leaseNumber, leaseHolder, validation } = cluster;
  const conditions = [
    '#leaseNumber = :number',
    leaseHolder ? 'attribute_exists(#leaseHolder)' : 'attribute_not_exists(#leaseHolder)',
    validation ? '#validation.#checkedAt = :checkedAt' : 'attribute_not_exists(#validation)',
  ];
  return updateItem(clusterKey(cluster.name), changes(storedCluster(fields)), {
    expression: conditions.join(' AND '),
    values: { ':number': leaseNumber, ...(validation && { ':checkedAt': validation.checkedAt }) },
  });
}
