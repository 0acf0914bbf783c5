import { addonPermissions } from '../../addons/permissions';
import type { Run, Stage, Task, TaskContext } from '../../engine/task';
import { isNewCluster } from '../../engine/task';
import { componentSettings } from '../../resources/compute/component-settings';
import { instanceGroup } from '../../resources/compute/instance-group';
import { ofResources, onOurGroups } from '../../resources/shared/permissions';
import { workerGroups } from '../../spec/groups';
import { movedTasks } from '../rotation/moved';
import { drainRemovedGroups } from '../shared/drain';
import { heldBackTasks } from '../shared/held-workers';
import { ROLL_LIMITS } from '../shared/limits';
import { nodePermissions } from '../shared/nodes';
import { oneAfterAnother } from '../shared/phases';
import { replacePermissions } from '../shared/replace';
import { restartPermissions } from '../shared/restart';
import { rollGroup } from './group';
import { nodeProofTasks } from './node-proof';

function rollTasks(run: Run): Task[] {
  if (isNewCluster(run) || !run.work.replacesDueMachines) return [];
  return oneAfterAnother([
    ...heldBackTasks(run),
    ...workerGroups(run.cluster.spec).map((group) => ({
      key: `roll/${group.name}`,
      label: `Roll ${group.name}`,
      poll: (context: TaskContext) => rollGroup(context, group),
    })),
    { key: 'drain-removed-groups', label: 'Drain removed groups', poll: drainRemovedGroups },
    ...nodeProofTasks(run),
    ...movedTasks(run),
  ]);
}

export const rollWorkers: Stage = {
  ...ROLL_LIMITS,
  name: 'Roll workers',
  tasks: rollTasks,
  permissions: (stack) => [
    ...nodePermissions(stack),
    ...replacePermissions(stack),
    ...ofResources(stack, [instanceGroup, componentSettings], 'observe', 'ensure'),
    ...restartPermissions(stack),
    ...addonPermissions(stack),
    onOurGroups(stack, 'EnterStandby'),
  ],
};
