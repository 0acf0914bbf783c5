import { Refusal } from '../../failure';
import { findBackup } from '../../inspect/backups/find';
import { clusterIdOfBackup, isBackupId } from '../../protocol/layout';
import type { ClusterRecord } from '../../store/table/records';
import type { Kind } from './kind';
import { requireOnceReady } from './kind';

async function requireOwnBackup({ id }: ClusterRecord, backup: string): Promise<void> {
  await findBackup(backup);
  // Members can read only their own cluster's folder.
  if (isBackupId(backup) && clusterIdOfBackup(backup) === id) return;
  const message = `A drill takes the id of one of this cluster's own backups, which start with ${id}.`;
  throw new Refusal(409, 'ForeignBackup', message, 'Try any other with `slipway create --from-backup`.');
}

/** Proves that a backup can be restored. It changes nothing, and so always leaves the earlier phase. */
export const drill: Kind = {
  startedBy: ['user'],
  async admit(cluster, { backup }) {
    requireOnceReady(cluster, 'drill');
    if (backup) await requireOwnBackup(cluster, backup);
    if (cluster.spec.backup.enabled) return;
    throw new Refusal(409, 'BackupsOff', `${cluster.name} has backups off.`, 'Apply `backup.enabled: true` first.');
  },
  workflow: 'restore',
  work: { drills: true },
  phases: { unfinished: 'failed' },
  afterCancel: 'resumable',
};
