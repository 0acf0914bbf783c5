// A cluster that began with an earlier agent goes on trusting any worker's word until its last such machine has gone.
import { clusterAddons } from '../../addons';
import type { Run, Task, TaskContext } from '../../engine/task';
import { machinesToGo, removesGroups } from '../../inspect/machines/selection';
import { agentCan } from '../../protocol/agent-features';
import { componentSettings } from '../../resources/compute/component-settings';
import type { Outcome } from '../../resources/shared/resource';
import { applySet } from '../shared/apply-addons';
import { noneLeft, stillThere } from '../shared/end-state';
import { ensureAfresh } from '../shared/resource-tasks';
import { restartAll } from '../shared/restart-all';

const FIRST_TASK = 'node-proof/store';

async function demandProof(context: TaskContext): Promise<Outcome> {
  const outcome = noneLeft(context, (await machinesToGo(context)).map(stillThere));
  if (outcome.status !== 'done') return outcome;
  // The task's record is what keeps the tasks in this operation from here on.
  await context.remember();
  await context.update({ nodesProve: true });
  context.note('From now on each new node must prove its name, and the API server verifies kubelets.');
  return ensureAfresh(context, [componentSettings]);
}

export function nodeProofTasks(run: Run): Task[] {
  const isDue = agentCan(run.cluster, 'node-proof') && !run.cluster.nodesProve && removesGroups(run);
  if (!isDue && !run.operation.tasks[FIRST_TASK]) return [];
  return [
    { key: FIRST_TASK, label: "Demand proof of nodes' names", poll: demandProof },
    { key: 'node-proof/restart', label: 'Restart the API servers', poll: restartAll },
    {
      key: 'node-proof/add-ons',
      label: 'Apply the add-ons',
      poll: (context) => applySet(context, 'cluster', () => clusterAddons(context), 'the add-ons to be applied'),
    },
  ];
}
