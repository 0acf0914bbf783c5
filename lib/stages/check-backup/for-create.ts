// The backup that a create starts from. It is held from the create's first step, because preflight may refuse the create,
// and the source's retention does not wait until it is resumed.
import { isThrottling, isTransient } from '../../aws/errors';
import type { Run, Task, TaskContext } from '../../engine/task';
import { Failure } from '../../failure';
import { checkCompatible, checkSnapshot, readPki } from '../../inspect/backups/check';
import { findBackup } from '../../inspect/backups/find';
import { isBackupId } from '../../protocol/layout';
import { done, type Outcome } from '../../resources/shared/resource';
import { adoptBackup } from '../shared/adopt-backup';
import { heldBackup, holdBackup, releaseBackup } from '../shared/held-backup';

async function holdSeed(context: TaskContext, seedBackup: string): Promise<Outcome> {
  if (await heldBackup(context)) return done;
  try {
    const backup = await findBackup(seedBackup);
    await holdBackup(context, backup, await readPki(backup));
  } catch (error) {
    // Preflight or `takeSeed` names whatever else is wrong.
    if (isThrottling(error) || isTransient(error)) throw error;
  }
  return done;
}

/** Slipway never removes a copy in another bucket, so that needs no holding. */
export function holdSeedTasks({ record: { seedBackup } }: Run): Task[] {
  if (!seedBackup || !isBackupId(seedBackup)) return [];
  return [{ key: 'hold-backup', label: 'Hold the backup', look: (context) => holdSeed(context, seedBackup) }];
}

export async function takeSeed(context: TaskContext): Promise<Outcome> {
  const { seedBackup } = context.record;
  if (!seedBackup) return done;
  const backup = (await heldBackup(context)) ?? (await findBackup(seedBackup));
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
