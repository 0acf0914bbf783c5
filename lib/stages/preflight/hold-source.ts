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

/** No copy in another bucket is removed while a create names it. The backup for a time is held by the next stage. */
export function holdSourceTasks({ record: { seedBackup: source, seedAt } }: Run): Task[] {
  if (!source || seedAt || !isBackupId(source)) return [];
  return [{ key: 'hold-backup', label: 'Hold the backup', poll: (context) => holdSource(context, source) }];
}
