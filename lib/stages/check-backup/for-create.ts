import type { Stage, TaskContext } from '../../engine/task';
import { Failure } from '../../failure';
import { checkCompatible, checkSnapshot, readPki } from '../../inspect/backups/check';
import { findBackup } from '../../inspect/backups/find';
import { done, type Outcome } from '../../resources/shared/resource';
import { adoptBackup } from '../shared/adopt-backup';
import { heldBackup, holdPermissions, releaseBackup } from '../shared/held-backup';
import { fitFirst } from './fit';

async function takeSource(context: TaskContext): Promise<Outcome> {
  const source = context.record.seedBackup;
  if (!source) return done;
  const backup = (await heldBackup(context)) ?? (await findBackup(source));
  checkCompatible(context.cluster.spec, backup);
  const [pki] = await Promise.all([readPki(backup), checkSnapshot(backup)]).catch(async (error: unknown) => {
    // The source may be mended before the next try.
    if (error instanceof Failure) await releaseBackup(context);
    throw error;
  });
  const backupId = await adoptBackup(context, backup, pki);
  await context.update({ restoreFrom: { backupId }, seedBackup: undefined });
  return releaseBackup(context);
}

/** Checks the backup that a create starts from, and makes it the new cluster's own. */
export const checkSourceBackup: Stage = {
  name: 'Check backup',
  tasks: ({ record: { seedBackup } }) =>
    seedBackup
      ? fitFirst(
          async (context) => (await heldBackup(context)) ?? findBackup(seedBackup),
          [{ key: 'check-backup', label: 'Check backup', poll: takeSource }],
        )
      : [],
  permissions: holdPermissions,
};
