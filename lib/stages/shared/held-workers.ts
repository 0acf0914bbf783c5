// A kubelet must never be newer than the API server. So during an upgrade, worker groups keep launching their old
// version until the control plane has been rolled.

import type { Run, Task, TaskContext } from '../../engine/task';
import { isNewCluster } from '../../engine/task';
import { groupNamed, groupsOf } from '../../inspect/machines/instances';
import { isUpgrading } from '../../inspect/record/versions';
import { machineResources } from '../../resources/compute';
import { done, type Outcome } from '../../resources/shared/resource';
import { type MachineGroup, machineGroups, memberGroups, workerGroups } from '../../spec/groups';
import { untilStatus } from './command';
import { nodesReady } from './nodes';
import { ensureTasks } from './resource-tasks';
import { shrinkingFirst } from './shrink';

function workerGroupOf({ cluster }: Run, { key }: Task): MachineGroup | undefined {
  return workerGroups(cluster.spec).find(({ name }) => key === `instance-group/${name}`);
}

/** Only an operation that goes on to roll the workers may hold them back. */
function isHolding(run: Run): boolean {
  return isUpgrading(run) && !isNewCluster(run) && run.work.replacesDueMachines === true;
}

export function heldBack(run: Run, task: Task): Task {
  if (!workerGroupOf(run, task) || !isHolding(run)) return task;
  return { ...task, poll: (context) => context.saveLifecycle('kubernetes', { workersHeld: true }).then(() => done) };
}

/** The groups that must be whole before the roll. Held-back workers are taken as they are, new groups not at all. */
export async function groupsBeforeRoll(run: Run): Promise<MachineGroup[]> {
  const { spec } = run.cluster;
  if (!isHolding(run)) return machineGroups(spec);
  const groups = await groupsOf(run);
  const existing = workerGroups(spec).filter(({ name }) => groupNamed(groups, name));
  return [...memberGroups(spec), ...existing.map((group) => ({ ...group, min: 0 }))];
}

/** New and grown groups have their nodes before any other is drained. */
async function heldWorkersReady(context: TaskContext): Promise<Outcome> {
  const outcome = await untilStatus(context, (status) =>
    nodesReady(context, workerGroups(context.cluster.spec), status),
  );
  if (outcome.status === 'done') await context.saveLifecycle('kubernetes', { workersHeld: undefined });
  return outcome;
}

export function heldBackTasks(run: Run): Task[] {
  if (!run.lifecycle.kubernetes?.workersHeld) return [];
  const groups = ensureTasks(machineResources, run)
    .filter((task) => workerGroupOf(run, task))
    .map((task) => shrinkingFirst(run, task))
    .map(({ key, label, poll }) => ({ key: `after-control-plane/${key}`, label, poll }));
  return [
    ...groups,
    { key: 'after-control-plane/nodes', label: 'Nodes of the held-back groups', poll: heldWorkersReady },
  ];
}
