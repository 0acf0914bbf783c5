// What a delete does about backups, beyond the cluster's own folder's removal.

import type { TaskContext } from '../../engine/task';
import { few } from '../../phrases';
import { backupStore, keptBackupsNote } from '../../resources/backup/backup-store';
import { leftover } from '../../resources/kubernetes/leftover';
import { done, type Observed, type ReadContext } from '../../resources/shared/resource';
import { expiryOf, listBackupFiles, markersOf, removeBackups } from '../../store/bucket/backup-folders';
import type { Bucket } from '../../store/bucket/bucket';
import { copiedRecordIds } from '../../store/bucket/record-copy';

/** The deleted clusters of this name whose backups are kept. One whose record has a copy lives, whatever the table says. */
export async function clustersWithKeptBackups(bucket: Bucket, name: string): Promise<string[]> {
  const expiring = (await markersOf(bucket, name)).filter(({ keepUntil }) => keepUntil);
  const living = expiring.length > 0 ? await copiedRecordIds(name) : [];
  return expiring.map(({ clusterId }) => clusterId).filter((id) => !living.includes(id));
}

async function earlierIds({ bucket, cluster }: ReadContext): Promise<string[]> {
  return (await clustersWithKeptBackups(bucket, cluster.name)).filter((id) => id !== cluster.id);
}

/**
 * Only the purge of a name that has no cluster removes these. Whoever purges a trial restore must not lose the backups
 * that it was made from.
 */
export const earlierBackups = leftover<Observed>({
  kind: 'earlier-backup-store',

  observe: async (context) => (await earlierIds(context)).map((id) => ({ id, label: `backups of ${id}` })),

  async remove(context, { id }) {
    await removeBackups(context.bucket, id);
    context.note(`Removed the backups of ${id}, an earlier cluster of this name.`);
    return done;
  },

  removeAfter: [],
  permissions: backupStore.permissions,
});

export async function noteEarlierBackups(context: TaskContext): Promise<void> {
  const ids = await earlierIds(context);
  if (ids.length === 0) return;
  context.note(
    `The backups of earlier clusters of this name stay until they expire: ${few(ids)}. ` +
      `Another \`slipway delete ${context.cluster.name} --purge\` removes them.`,
  );
}

/** Names the kept backups, whichever operation set their expiry. The spec is kept for as long. */
export async function noteKeptBackups(context: TaskContext): Promise<void> {
  const { bucket, cluster } = context;
  const listed = await listBackupFiles(bucket, cluster.id);
  const keptUntil = await expiryOf(bucket, cluster.id, listed);
  if (!keptUntil) return;
  const objects = listed.map(({ key }) => key);
  context.note(keptBackupsNote(context, objects, keptUntil));
  if (context.record.keptUntil !== keptUntil) await context.update({ keptUntil });
}
