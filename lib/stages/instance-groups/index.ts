import type { Stage, Task } from '../../engine/task';
import { machinePermissions } from '../../inspect/machines/reports';
import { estimateCost } from '../../inspect/plan/stored-cost';
import { machineResources } from '../../resources/compute';
import { anywhere, ofResources } from '../../resources/shared/permissions';
import { done } from '../../resources/shared/resource';
import { heldBack } from '../shared/held-workers';
import { replacePermissions } from '../shared/replace';
import { ensureTasks } from '../shared/resource-tasks';
import { shrinkingFirst } from '../shared/shrink';
import { oldSizesTasks } from './old-sizes';

const costTask: Task = {
  key: 'cost',
  label: 'Estimate the cost',
  poll: async ({ cluster, update }) => update({ cost: await estimateCost(cluster) }).then(() => done),
};

export const instanceGroups: Stage = {
  name: 'Instance groups',
  tasks: (run) => [
    ...ensureTasks(machineResources, run).map((task) => heldBack(run, shrinkingFirst(run, task))),
    ...oldSizesTasks(run),
    costTask,
  ],
  permissions: (stack) => [
    ...ofResources(stack, machineResources, 'observe', 'ensure'),
    ...machinePermissions(stack),
    ...replacePermissions(stack),
    anywhere('pricing:GetProducts'),
  ],
};
