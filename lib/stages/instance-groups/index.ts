import type { Stage } from '../../engine/task';
import { machinePermissions } from '../../inspect/machines/reports';
import { machineResources } from '../../resources/compute';
import { anywhere, ofResources } from '../../resources/shared/permissions';
import { heldBack } from '../shared/held-workers';
import { replacePermissions } from '../shared/replace';
import { ensureTasks } from '../shared/resource-tasks';
import { shrinkingFirst } from '../shared/shrink';
import { costTask } from './cost';

export const instanceGroups: Stage = {
  name: 'Instance groups',
  tasks: (run) => [
    ...ensureTasks(machineResources, run).map((task) => heldBack(run, shrinkingFirst(run, task))),
    costTask,
  ],
  permissions: (stack) => [
    ...ofResources(stack, machineResources, 'observe', 'ensure'),
    ...machinePermissions(stack),
    ...replacePermissions(stack),
    anywhere('pricing:GetProducts'),
  ],
};
