import type { Stage } from '../engine/task';
import { onlyTask } from '../engine/task';
import { applySystemAddons } from './shared/apply-addons';
import { runCommandPermissions } from './shared/command';
import { BOOT_LIMITS } from './shared/limits';

const NAME = 'Network plugin and cloud controller';

export const networkPluginAndCloudController: Stage = {
  ...BOOT_LIMITS,
  name: NAME,
  tasks: () => onlyTask(NAME, applySystemAddons),
  permissions: runCommandPermissions,
};
