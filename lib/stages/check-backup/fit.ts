import type { Task, TaskContext } from '../../engine/task';
import type { FoundBackup } from '../../inspect/backups/find';
import { checkFits } from '../../inspect/backups/fit';
import { done } from '../../resources/shared/resource';

/** A task of its own, since it may read the whole snapshot. */
export function fitTask(find: (context: TaskContext) => Promise<FoundBackup>): Task {
  const poll: Task['poll'] = async (context) => checkFits(context.cluster, await find(context)).then(() => done);
  return { key: 'backup-fits', label: "Check the backup's size", poll };
}
