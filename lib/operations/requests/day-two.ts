// Requests that act on a running cluster, and bring no spec.
import { Refusal } from '../../failure';
import { checkCompatible } from '../../inspect/backups/check';
import { findBackup } from '../../inspect/backups/find';
import { requireCluster } from '../../inspect/record/refusal';
import { clusterIdOfBackup, isBackupId } from '../../protocol/layout';
import { CONTROL_PLANE, machineGroups } from '../../spec/groups';
import type { ClusterRecord, OperationKind, OperationOptions, OperationRecord } from '../../store/table/records';
import { beginOperation, type Requester } from '../lifecycle/start';
import { clearLease, exists, refuseIfDoomed } from './lease';

function checkRoll({ name, spec }: ClusterRecord, { group }: OperationOptions): void {
  const groups = [CONTROL_PLANE, ...machineGroups(spec).map((each) => each.name)];
  if (group === undefined || groups.includes(group)) return;
  throw new Refusal(400, 'NoSuchGroup', `${name} has no group named ${group}.`, `Its groups are ${groups.join(', ')}.`);
}

async function checkBackups(cluster: ClusterRecord, kind: OperationKind, { backup }: OperationOptions): Promise<void> {
  if (backup) {
    const found = await findBackup(backup);
    if (kind === 'restore') checkCompatible(cluster.spec, found);
    // Members can read only their own cluster's folder.
    else if (!isBackupId(backup) || clusterIdOfBackup(backup) !== cluster.id) {
      const message = `A drill takes the id of one of this cluster's own backups, which start with ${cluster.id}.`;
      throw new Refusal(409, 'ForeignBackup', message, 'Try any other with `slipway create --from-backup`.');
    }
  } else if (kind === 'restore') {
    throw new Refusal(400, 'NoBackupNamed', 'A restore needs a backup.', `See \`slipway backups ${cluster.name}\`.`);
  }
  if (kind === 'drill' && !cluster.spec.backup.enabled) {
    throw new Refusal(409, 'BackupsOff', `${cluster.name} has backups off.`, 'Apply `backup.enabled: true` first.');
  }
}

export function startOperation(
  name: string,
  kind: 'roll' | 'restore' | 'drill' | 'repair',
  requester: Requester,
  options: OperationOptions = {},
): Promise<OperationRecord> {
  return beginOperation(name, [kind, options], requester, async (last) => {
    const cluster = exists(last) ? last : await requireCluster(name);
    if (cluster.leaseHolder) return clearLease(cluster, kind);
    refuseIfDoomed(cluster);
    if (!cluster.readyAt) {
      const hint = 'Finish its creation with `slipway apply` first.';
      throw new Refusal(409, 'NeverReady', `${name} has never been ready, so it cannot have a ${kind}.`, hint);
    }
    if (kind === 'roll') checkRoll(cluster, options);
    if (kind === 'restore' || kind === 'drill') await checkBackups(cluster, kind, options);
    return { kind, options, cluster, changes: kind === 'drill' ? {} : { phase: 'updating' } };
  });
}
