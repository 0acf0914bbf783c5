import type { Run, Task, TaskContext } from '../../engine/task';
import { backupsPrefix } from '../../protocol/layout';
import { keptBackupsNote } from '../../resources/backup/backup-store';
import { done, type Outcome } from '../../resources/shared/resource';
import { expiryOf, startExpiry } from '../../store/bucket/backup-folders';

async function letExpire(context: TaskContext): Promise<Outcome> {
  const { bucket, cluster } = context;
  const listed = await bucket.list(backupsPrefix(cluster.id));
  // What an empty listing hides, the next sweep finds.
  if (listed.length === 0) return done;
  const keepUntil = (await expiryOf(bucket, cluster.id, listed)) ?? (await startExpiry(bucket, cluster));
  const objects = listed.map(({ key }) => key);
  context.note(keptBackupsNote(context, objects, keepUntil));
  return done;
}

/** A restore adds to the backups even when they are off, and has no Prune stage that would let them expire. */
export function backupExpiryTasks({ cluster, operation }: Run): Task[] {
  if (operation.kind !== 'restore' || cluster.spec.backup.enabled) return [];
  return [{ key: 'backup-expiry', label: 'Let the backups expire', look: letExpire }];
}
