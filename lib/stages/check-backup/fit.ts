import type { Task, TaskContext } from '../../engine/task';
import type { FoundBackup } from '../../inspect/backups/find';
import { checkFits } from '../../inspect/backups/fit';
import { done } from '../../resources/shared/resource';
import { oneAfterAnother } from '../shared/phases';

/** Puts the check of a backup's size before these tasks. It is a task of its own, since it may read the whole snapshot. */
export function fitFirst(find: (context: TaskContext) => Promise<FoundBackup>, tasks: Task[]): Task[] {
  const poll: Task['poll'] = async (context) => checkFits(context.cluster, await find(context)).then(() => done);
  return oneAfterAnother([{ key: 'backup-fits', label: "Check the backup's size", poll }, ...tasks]);
}
