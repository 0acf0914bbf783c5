import { isThrottling, isTransient } from '../../aws/errors';
import type { Run, Task, TaskContext } from '../../engine/task';
import { readPki } from '../../inspect/backups/check';
import { findBackup } from '../../inspect/backups/find';
import { isBackupId } from '../../protocol/layout';
import type { Outcome } from '../../resources/shared/resource';
import { done } from '../../resources/shared/resource';
import { heldBackup, holdBackup } from '../shared/held-backup';

// The source backup of a create is held from its first task, because preflight may refuse the create, and the
// retention of the backup's own cluster does not wait until the create is resumed.

async function holdSource(context: TaskContext, source: string): Promise<Outcome> {
  if (await heldBackup(context)) return done;
  try {
    const backup = await findBackup(source);
    await holdBackup(context, backup, await readPki(backup));
  } catch (error) {
    // Preflight or the next stage names whatever else is wrong.
    if (isThrottling(error) || isTransient(error)) throw error;
  }
  return done;
}

/** Slipway never removes a copy in another bucket, so that needs no holding. */
export function holdSourceTasks({ record: { seedBackup: source } }: Run): Task[] {
  if (!source || !isBackupId(source)) return [];
  return [{ key: 'hold-backup', label: 'Hold the backup', poll: (context) => holdSource(context, source) }];
}
