import type { Stage, TaskContext } from '../engine/task';
import { onlyTask } from '../engine/task';
import { groupsOf } from '../inspect/machines/instances';
import { joinedAt, readBoot } from '../inspect/machines/reports';
import { few } from '../phrases';
import type { MemberStatus } from '../protocol/reports';
import { secondsSince } from '../resources/shared/create-once';
import type { Memo, Outcome } from '../resources/shared/resource';
import { workerGroups } from '../spec/groups';
import { seconds } from '../spec/values/durations';
import { servingMachines } from './shared/boots';
import { untilStatus } from './shared/command';
import { groupsBeforeRoll } from './shared/held-workers';
import { excuseLateSick } from './shared/late-sick';
import { BOOT_LIMITS } from './shared/limits';
import { nodePermissions, nodesReady } from './shared/nodes';
import { replaceInstance, replacePermissions } from './shared/replace';

/** A worker's agent looks for a restore at least once a minute, and its kubelet then has to start. */
const REGISTER_AGAIN_SECONDS = 300;

interface NodesMemo extends Memo {
  /** The deadline has been started afresh, for the replacements of forgotten workers. */
  replacing?: boolean;
}

/** The workers that joined after the restored backup was taken, and are not nodes again yet. */
async function forgottenWorkers(context: TaskContext, { nodes }: MemberStatus, restoredAt: string): Promise<string[]> {
  const known = new Set(nodes?.map(({ instanceId }) => instanceId));
  const forgotten: string[] = [];
  for (const { id } of servingMachines(workerGroups(context.cluster.spec), await groupsOf(context))) {
    const joined = known.has(id) ? undefined : joinedAt(await readBoot(context, id));
    if (joined && joined < restoredAt) forgotten.push(id);
  }
  return forgotten;
}

/** Bringing a forgotten worker back is its own agent's work. The machine is ended only if that has not happened in time. */
async function replaceForgotten(context: TaskContext<NodesMemo>, status: MemberStatus): Promise<void> {
  const restoredAt = context.lifecycle.kubernetes?.restoredAt;
  if (!status.nodes || !restoredAt) return;
  const limit = Math.min(REGISTER_AGAIN_SECONDS, seconds(context.cluster.spec.timeouts.bootstrap) / 2);
  if (secondsSince(context, 'nodesListedSince') < limit) return;
  const ids = await forgottenWorkers(context, status, restoredAt);
  if (ids.length === 0) return;
  for (const id of ids) await replaceInstance(id);
  context.note(`Replaced, for not registering again within ${limit} s of the restore: ${few(ids)}.`);
  if (!context.memo.replacing) context.progressed();
  context.memo.replacing = true;
}

function allNodesReady(context: TaskContext): Promise<Outcome> {
  return untilStatus(context, async (status) => {
    await replaceForgotten(context, status);
    await excuseLateSick(context, status);
    return nodesReady(context, await groupsBeforeRoll(context), status);
  });
}

export const nodesReadyStage: Stage = {
  ...BOOT_LIMITS,
  name: 'Nodes ready',
  tasks: () => onlyTask('Nodes ready', allNodesReady),
  permissions: (stack) => [...nodePermissions(stack), ...replacePermissions(stack)],
};
