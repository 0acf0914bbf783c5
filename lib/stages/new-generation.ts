// The Restore workflow. A restore stops the members and raises the generation. Their replacements then start from the
// backup. A drill stops after its own stage.

import { RESTORE_STAGES, type StageName } from '../engine/stage-names';
import type { Stage, Task, WorkflowPlan } from '../engine/task';
import { checkBackup, safetySnapshot } from './check-backup/for-restore';
import { drill } from './drill';
import { infrastructureStages } from './instance-groups';
import { bootstrapStages } from './machines-launched';
import { releaseBackup } from './shared/held-backup';
import { checkNewMembers, raiseGeneration, stopMembers } from './stop-members';
import { finishingStages } from './validate';

function single(name: StageName, after: StageName[], look: Task['look']): Stage {
  return { name, after, tasks: () => [{ key: name, label: name, look }] };
}

function onlyIn(kind: 'restore' | 'drill', stage: Stage): Stage {
  return { ...stage, tasks: (run) => (run.operation.kind === kind ? stage.tasks(run) : []) };
}

const stopStage: Stage = {
  name: 'Stop members',
  after: ['New generation'],
  tasks: () => [
    { key: 'stop-members', label: 'Stop the members', look: stopMembers },
    { key: 'raise-generation', label: 'Point of no return', needs: ['stop-members'], look: raiseGeneration },
    { key: 'release-backup', label: 'Remove the held copy', needs: ['raise-generation'], look: releaseBackup },
  ],
  timeoutHint: 'Nothing was restored, and the members come back with their data. See `slipway get NAME`.',
};

export const restorePlan: WorkflowPlan = {
  stages: [
    onlyIn('drill', single('Drill', [], drill)),
    ...[
      single('Check backup', [], checkBackup),
      single('Safety snapshot', ['Check backup'], safetySnapshot),
      single('New generation', ['Safety snapshot'], checkNewMembers),
      stopStage,
      ...infrastructureStages(['Stop members']),
      ...bootstrapStages,
      ...finishingStages(RESTORE_STAGES.slice(0, -1)),
    ].map((stage) => onlyIn('restore', stage)),
  ],
};
