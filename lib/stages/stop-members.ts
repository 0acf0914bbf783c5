// From the old generation to the new. The members are gone, and none can launch, before the generation is raised. So no
// API server acknowledges a write once the cluster is bound to drop it, wherever the restore is cancelled.

import { describeExecution, hasEnded, onExecutions } from '../aws/sfn';
import { LeaseLost } from '../engine/errors';
import type { Run, Stage, TaskContext } from '../engine/task';
import { readPki } from '../inspect/backups/check';
import { goneInstances, groupsOfMembers } from '../inspect/machines/instances';
import { machinePermissions } from '../inspect/machines/reports';
import { isRestorePending } from '../inspect/record/restore';
import { few } from '../phrases';
import { suspend } from '../resources/compute/group-calls';
import type { Group } from '../resources/compute/instances';
import { onOurGroups } from '../resources/shared/permissions';
import type { Memo } from '../resources/shared/resource';
import { done, type Outcome, pending } from '../resources/shared/resource';
import { currentExecution } from '../store/table/executions';
import { adoptBackup } from './shared/adopt-backup';
import { heldBackup, holdPermissions, releaseBackup } from './shared/held-backup';
import { replaceNow, replacePermissions } from './shared/replace';

const isRaised = ({ cluster, lifecycle }: Run): boolean => cluster.generation > Number(lifecycle.restore?.from);

const mayLaunch = ({ raw }: Group): boolean => !raw.SuspendedProcesses?.some((each) => each.ProcessName === 'Launch');

async function stop(context: TaskContext<Memo & { members?: string[] }>): Promise<Outcome> {
  if (isRaised(context)) return done;
  const { memo, operation, record } = context;
  if (!operation.committed) await context.commit();
  // Written on every poll, so that a cancelled restore stops here. An earlier restore that is pending cannot be undone.
  await context.update({ stoppedForRestore: isRestorePending(record) ? undefined : true });

  const groups = await groupsOfMembers(context);
  const launching = groups.filter(mayLaunch);
  for (const { id } of launching) await suspend(id, ['Launch']);
  if (launching.length > 0) return pending("the members' groups to stop launching", 1);

  const listed = groups.flatMap(({ instances }) => instances.map(({ id }) => id));
  const members = [...new Set([...(memo.members ?? []), ...listed])];
  memo.members = members;
  await replaceNow(groups, listed);
  const gone = await goneInstances(members);
  const left = members.filter((id) => !gone.includes(id));
  return left.length > 0 ? pending(`${few(left)} to be terminated`) : done;
}

/** A stop in the console ends neither this function nor, until its event comes, the lease. */
async function throwIfStopped({ operation }: Run): Promise<void> {
  const execution = await describeExecution(currentExecution(operation).arn);
  if (execution && hasEnded(execution.status)) throw new LeaseLost(operation.id);
}

/** The point of no return. From here retention spares the backup, since the members' settings name it. */
async function raiseGeneration(context: TaskContext): Promise<Outcome> {
  if (isRaised(context)) return done;
  const held = await heldBackup(context);
  // A restore that began before backups were held has stored its backup's id instead.
  const backupId = held ? await adoptBackup(context, held, await readPki(held)) : context.lifecycle.restore?.backupId;
  if (!backupId) return pending('the held copy of the backup to be readable');
  await throwIfStopped(context);
  await context.saveLifecycle('kubernetes', { restoredAt: new Date().toISOString() });
  const restoreFrom = { backupId };
  await context.update({ generation: context.cluster.generation + 1, restoreFrom, stoppedForRestore: undefined });
  return done;
}

export const stopMembers: Stage = {
  name: 'Stop members',
  tasks: () => [
    { key: 'stop-members', label: 'Stop the members', poll: stop },
    { key: 'raise-generation', label: 'Point of no return', needs: ['stop-members'], poll: raiseGeneration },
    { key: 'release-backup', label: 'Remove the held copy', needs: ['raise-generation'], poll: releaseBackup },
  ],
  permissions: (stack) => [
    ...machinePermissions(stack),
    ...replacePermissions(stack),
    ...holdPermissions(stack),
    onOurGroups(stack, 'SuspendProcesses'),
    onExecutions(stack, 'DescribeExecution', 'restore'),
  ],
  timeoutHint: 'Nothing was restored, and the members come back with their data. See `slipway get NAME`.',
};
