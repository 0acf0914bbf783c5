// Members take the control plane's own settings in place, one at a time. This comes before every stage that needs a
// working cluster, since a setting may be what mends it.
import { onlyTask, type Stage } from '../engine/task';
import { BOOT_LIMITS } from './shared/limits';
import { restartPermissions } from './shared/restart';
import { restartAll, restartsMembers } from './shared/restart-all';

export const restartControlPlane: Stage = {
  ...BOOT_LIMITS,
  name: 'Restart control plane',
  tasks: (run) => (restartsMembers(run) ? onlyTask('Restart control plane', restartAll) : []),
  permissions: restartPermissions,
};
