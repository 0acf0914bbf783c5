// What only a running member can give, and a delete of the stopped cluster would need.
import type { Stage, Task, TaskContext } from '../../engine/task';
import { done, failed, type Outcome } from '../../resources/shared/resource';
import { runCommandPermissions } from '../shared/command';
import { attempt, snapshotIfPossible } from '../shared/if-possible';
import { isAnswerFinal, recordVolumeVerdict } from '../shared/kept-volumes';

async function lastBackup(context: TaskContext): Promise<Outcome> {
  const { operation, cluster } = context;
  const wasRunning = operation.phaseBefore === 'ready' || operation.phaseBefore === 'degraded';
  const insists = cluster.spec.backup.enabled && wasRunning && !operation.options.force;
  if (!insists) return snapshotIfPossible(context, 'last backup');
  const answer = await attempt(context, 'snapshot', 'a last backup');
  if (answer.status === 'done') context.note(`The last backup is ${answer.result.id}.`);
  if (answer.status !== 'failed') return answer;
  const hint =
    'The members still run. `slipway stop NAME` tries once more, and then goes on without a backup. `slipway start NAME` brings the workers back.';
  return failed('BackupFailed', `No last backup could be taken: ${answer.cause.message}`, hint);
}

/** Once the members have been told to end, there is nobody to ask. */
const unlessEnded =
  (poll: Task['poll']): Task['poll'] =>
  async (context) =>
    isAnswerFinal(context) ? done : poll(context);

export const lastBackupBeforeStop: Stage = {
  name: 'Last backup',
  tasks: () => [
    { key: 'last-backup', label: 'Last backup', poll: unlessEnded(lastBackup) },
    { key: 'retained-volumes', label: 'Find retained volumes', poll: unlessEnded(recordVolumeVerdict) },
  ],
  permissions: runCommandPermissions,
};
