// The sweep's part in auto repair: it remembers which machines are unready, and chooses the one to replace.

import { isDeepStrictEqual } from 'node:util';
import { readStatuses } from '../../inspect/machines/reports';
import { assessRepair } from '../../inspect/repair';
import { describeSickness } from '../../inspect/repair/sick';
import { clusterGroups } from '../../resources/compute/cluster-groups';
import type { Group } from '../../resources/compute/instances';
import { readContextOf } from '../../resources/shared/blueprint';
import type { AutoRepairState } from '../../store/table/auto-repair';
import type { ClusterRecord, Validation } from '../../store/table/records';

export interface Watch {
  /** To be stored before a repair starts. Absent if nothing has changed. */
  fields?: Pick<ClusterRecord, 'state' | 'lifecycle'>;
  repair?: { node: string; reason: string };
}

const storedForm = ({ unready = {}, repairs = [] }: AutoRepairState = {}): AutoRepairState | undefined =>
  Object.keys(unready).length + repairs.length > 0 ? JSON.parse(JSON.stringify({ unready, repairs })) : undefined;

function storing({ state, lifecycle }: ClusterRecord, next?: AutoRepairState): Watch['fields'] {
  const autoRepair = storedForm(next);
  if (isDeepStrictEqual(autoRepair, storedForm(lifecycle.autoRepair))) return undefined;
  return { state, lifecycle: { ...lifecycle, autoRepair } };
}

/** Changes nothing. A cluster with no sick machine and no recent repair costs no call. */
export async function watchMachines(
  record: ClusterRecord,
  { failures }: Validation,
  listing: Promise<Group[]>,
): Promise<Watch> {
  if (!record.spec.autoRepair.enabled) return { fields: storing(record) };
  const anyUnready = failures.some(({ kind }) => kind === 'Node' || kind === 'Machine');
  if (!anyUnready && !storedForm(record.lifecycle.autoRepair)) return {};

  const context = readContextOf(record);
  const [groups, statuses] = await Promise.all([clusterGroups(context, listing), readStatuses(context)]);
  const { patients = [], state } = await assessRepair(record, { groups, statuses, findings: failures });
  const chosen = patients.find(({ overdue, hold }) => overdue && !hold);
  if (!chosen) return { fields: storing(record, state) };

  const { id, group, since } = chosen;
  const entry = {
    instanceId: id,
    pool: group.pool,
    lease: record.leaseNumber + 1,
    startedAt: new Date().toISOString(),
  };
  const next = { unready: { ...state.unready, [id]: since }, repairs: [...(state.repairs ?? []), entry] };
  return { fields: storing(record, next), repair: { node: id, reason: `${describeSickness(chosen)}.` } };
}
