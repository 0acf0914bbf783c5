import type { Stage, Task, TaskContext } from '../../engine/task';
import { wantedResources } from '../../resources';
import { ofResources } from '../../resources/shared/permissions';
import type { Outcome, Resource } from '../../resources/shared/resource';
import { nodePermissions } from '../shared/nodes';
import { removeUnwanted } from '../shared/remove-unwanted';
import { removalTasks } from '../shared/resource-tasks';
import { whileInUse } from './in-use';

async function pruneKind(context: TaskContext, resource: Resource): Promise<Outcome> {
  return (await whileInUse(context, resource)) ?? removeUnwanted(context, resource);
}

export function pruneTasks(resources: Resource[]): Task[] {
  return removalTasks(resources, resources, pruneKind).map((task) => ({
    ...task,
    label: task.label.replace('each', 'any unwanted'),
  }));
}

export const prune: Stage = {
  name: 'Prune',
  tasks: () => pruneTasks(wantedResources),
  permissions: (stack) => [...ofResources(stack, wantedResources, 'observe', 'remove'), ...nodePermissions(stack)],
};
