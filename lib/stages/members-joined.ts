import type { Stage } from '../engine/task';
import { onlyTask } from '../engine/task';
import { machinePermissions } from '../inspect/machines/reports';
import { membersBooted } from './shared/boots';
import { BOOT_LIMITS } from './shared/limits';

export const membersJoined: Stage = {
  ...BOOT_LIMITS,
  name: 'Members joined',
  tasks: ({ cluster }) =>
    onlyTask('Members joined', (context) => membersBooted(context, cluster.spec.controlPlane.count)),
  permissions: machinePermissions,
};
