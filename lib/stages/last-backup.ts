import type { Run, Stage, Task } from '../engine/task';
import { kubernetesVolume } from '../resources/kubernetes/volumes';
import { runCommandPermissions } from './shared/command';
import { snapshotIfPossible } from './shared/if-possible';
import { askAboutVolumes, isAnswerFinal, mayHaveRun } from './shared/kept-volumes';

function firstTasks(run: Run): Task[] {
  if (!mayHaveRun(run)) return [];
  const question = { key: 'retained-volumes', label: 'Find retained volumes', poll: askAboutVolumes };
  if (run.purge || isAnswerFinal(run)) return [question];
  return [
    { key: 'last-backup', label: 'Last backup', poll: (context) => snapshotIfPossible(context, 'last backup') },
    question,
  ];
}

/** While the cluster still runs: a snapshot, and its word on which volumes may go. */
export const lastBackup: Stage = {
  name: 'Last backup',
  tasks: firstTasks,
  permissions: (stack) => [...runCommandPermissions(stack), ...kubernetesVolume.permissions(stack).observe],
};
