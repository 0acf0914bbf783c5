import { clusterGroups } from '../../resources/compute/cluster-groups';
import type { Group } from '../../resources/compute/instances';
import { readContextOf } from '../../resources/shared/blueprint';
import type { ReadContext } from '../../resources/shared/resource';
import type { ClusterRecord } from '../../store/table/records';
import { mayBeLowered, startedGeneration } from '../record/restore';
import { isServing } from './instances';
import { readStatuses } from './reports';

// Whether a restore that raised the generation can still be taken back.

/** The instances in these groups that have published a status in the generation before the pending one. */
export async function oldMembers(context: ReadContext, groups: Group[]): Promise<string[]> {
  const generation = startedGeneration({ ...context.cluster, lifecycle: context.lifecycle });
  const statuses = await readStatuses({ ...context, cluster: { ...context.cluster, generation } });
  const serving = groups.flatMap(({ instances }) => instances.filter(isServing).map(({ id }) => id));
  return serving.filter((id) => statuses.some(({ instanceId }) => instanceId === id));
}

/** The record as an apply finds it once it has looked at an unfinished restore. It changes nothing. */
export async function afterUndo(record: ClusterRecord): Promise<ClusterRecord> {
  if (!mayBeLowered(record)) return record;
  const context = readContextOf(record);
  const old = await oldMembers(context, await clusterGroups(context));
  return old.length < record.spec.controlPlane.count ? record : { ...record, ...lowered(record) };
}

export function lowered(record: ClusterRecord): Pick<ClusterRecord, 'generation' | 'restoreFrom'> {
  return { generation: startedGeneration(record), restoreFrom: undefined };
}
