import { clusterAddons } from '../addons';
import { addonPermissions } from '../addons/permissions';
import type { Stage, TaskContext } from '../engine/task';
import { onlyTask } from '../engine/task';
import type { Outcome } from '../resources/shared/resource';
import { restoredCopiesTasks } from './rotation/copies';
import { applySet } from './shared/apply-addons';
import { runCommandPermissions } from './shared/command';
import { BOOT_LIMITS } from './shared/limits';

function applyClusterAddons(context: TaskContext): Promise<Outcome> {
  return applySet(context, 'cluster', () => clusterAddons(context), 'the add-ons to be applied');
}

export const addOns: Stage = {
  ...BOOT_LIMITS,
  name: 'Add-ons',
  tasks: (run) => [...onlyTask('Add-ons', applyClusterAddons), ...restoredCopiesTasks(run)],
  permissions: (stack) => [...runCommandPermissions(stack), ...addonPermissions(stack)],
};
