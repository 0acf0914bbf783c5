import type { Run, Stage, Task } from '../../engine/task';
import { validationPermissions } from '../../inspect/validation';
import { targets } from '../../resources/load-balancer/targets';
import { ROLL_LIMITS } from '../shared/limits';
import { nodePermissions } from '../shared/nodes';
import { sickMachineOf } from '../shared/patient';
import { oneAfterAnother } from '../shared/phases';
import { replacePermissions } from '../shared/replace';
import { replaceSickMachine } from './replace';
import { storeValidation } from './result';

function repairTasks(run: Run): Task[] {
  if (!run.work.repairsMachine) return [];
  return oneAfterAnother([
    { key: 'repair-machine', label: `Replace ${sickMachineOf(run)}`, poll: replaceSickMachine },
    { key: 'repair-result', label: 'Validate', poll: storeValidation },
  ]);
}

/** It ends its operation, so that none of the stages which apply a spec runs. */
export const autoRepairStage: Stage = {
  ...ROLL_LIMITS,
  name: 'Auto repair',
  tasks: repairTasks,
  endsOperation: ({ work }) => work.repairsMachine === true,
  timeoutHint: '`slipway diagnose NAME` gathers the logs, and `slipway validate NAME` says what auto repair does next.',
  permissions: (stack) => [
    ...nodePermissions(stack),
    ...replacePermissions(stack),
    ...validationPermissions(stack),
    ...targets.permissions(stack).ensure,
  ],
};
