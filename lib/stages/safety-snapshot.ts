import type { Stage, TaskContext } from '../engine/task';
import { onlyTask } from '../engine/task';
import type { Outcome } from '../resources/shared/resource';
import { done } from '../resources/shared/resource';
import { runCommandPermissions } from './shared/command';
import { snapshotIfPossible } from './shared/if-possible';

async function snapshot(context: TaskContext): Promise<Outcome> {
  if (context.cluster.spec.backup.enabled) return snapshotIfPossible(context, 'safety snapshot');
  context.note('No safety snapshot was taken, because backups are off: this restore cannot be undone.');
  return done;
}

export const safetySnapshot: Stage = {
  name: 'Safety snapshot',
  tasks: () => onlyTask('Safety snapshot', snapshot),
  permissions: runCommandPermissions,
};
