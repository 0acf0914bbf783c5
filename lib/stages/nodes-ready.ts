import type { Stage, TaskContext } from '../engine/task';
import { onlyTask } from '../engine/task';
import { groupsOf } from '../inspect/machines/instances';
import { readBoot } from '../inspect/machines/reports';
import type { MemberStatus } from '../protocol/reports';
import type { Outcome } from '../resources/shared/resource';
import { workerGroups } from '../spec/groups';
import { servingMachines } from './shared/boots';
import { untilStatus } from './shared/command';
import { groupsBeforeRoll } from './shared/held-workers';
import { BOOT_LIMITS } from './shared/limits';
import { nodePermissions, nodesReady } from './shared/nodes';
import { replaceInstance, replacePermissions } from './shared/replace';

/** A kubelet registers only when it starts, so a worker that joined after the restored backup has to be replaced. */
async function replaceForgotten(context: TaskContext, { nodes }: MemberStatus): Promise<void> {
  const restoredAt = context.lifecycle.kubernetes?.restoredAt;
  if (!nodes || !restoredAt) return;
  const known = new Set(nodes.map(({ instanceId }) => instanceId));
  for (const { id } of servingMachines(workerGroups(context.cluster.spec), await groupsOf(context))) {
    const boot = known.has(id) ? undefined : await readBoot(context, id);
    const joinedAt = boot?.status === 'done' ? (boot.phases.at(-1)?.startedAt ?? boot.updatedAt) : undefined;
    if (joinedAt && joinedAt < restoredAt) await replaceInstance(id);
  }
}

function allNodesReady(context: TaskContext): Promise<Outcome> {
  return untilStatus(context, async (status) => {
    await replaceForgotten(context, status);
    return nodesReady(context, await groupsBeforeRoll(context), status);
  });
}

export const nodesReadyStage: Stage = {
  ...BOOT_LIMITS,
  name: 'Nodes ready',
  tasks: () => onlyTask('Nodes ready', allNodesReady),
  permissions: (stack) => [...nodePermissions(stack), ...replacePermissions(stack)],
};
