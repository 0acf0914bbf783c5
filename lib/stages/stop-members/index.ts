// From the old generation to the new. Every API server has stopped, and none can start, before the generation is raised.
// So none acknowledges a write once the cluster is bound to drop it, wherever the restore is cancelled.

import { describeExecution, hasEnded, onExecutions } from '../../aws/sfn';
import { LeaseLost } from '../../engine/errors';
import type { Run, Stage, Task, TaskContext } from '../../engine/task';
import { readPki } from '../../inspect/backups/check';
import { groupsOfMembers } from '../../inspect/machines/instances';
import { machinePermissions } from '../../inspect/machines/reports';
import { mayBeLowered } from '../../inspect/record/restore';
import { agentCan } from '../../protocol/agent-features';
import { revisionByClock } from '../../protocol/machine-config';
import { suspend } from '../../resources/compute/group-calls';
import type { Group } from '../../resources/compute/instances';
import { onOurGroups } from '../../resources/shared/permissions';
import { done, type Outcome, pending } from '../../resources/shared/resource';
import { memberGroups } from '../../spec/groups';
import { currentExecution } from '../../store/table/executions';
import { adoptBackup } from '../shared/adopt-backup';
import { runCommandPermissions } from '../shared/command';
import { heldBackup, holdPermissions, releaseBackup } from '../shared/held-backup';
import { amendSettings, amendSettingsPermission } from '../shared/member-settings';
import { replacePermissions } from '../shared/replace';
import { stopMember } from './member';

const isRaised = ({ cluster, lifecycle }: Run): boolean => cluster.generation > Number(lifecycle.restore?.from);

const mayLaunch = ({ raw }: Group): boolean => !raw.SuspendedProcesses?.some((each) => each.ProcessName === 'Launch');

/** Written in every invocation, so that a cancelled restore stops here. A repair could not undo both this and a restore of the first release. */
function markStopping(context: TaskContext): Promise<void> {
  const stoppedForRestore = mayBeLowered(context.record) ? undefined : true;
  return context.once('stopping', () => context.update({ stoppedForRestore }));
}

/** Afterwards no member launches, and none that reads its settings serves. */
async function holdMembers(context: TaskContext): Promise<Outcome> {
  if (isRaised(context)) return done;
  if (!context.operation.committed) await context.commit();
  await markStopping(context);

  const launching = (await groupsOfMembers(context)).filter(mayLaunch);
  await Promise.all(launching.map(({ id }) => suspend(id, ['Launch'])));
  if (launching.length > 0) return pending("the members' groups to stop launching", 1);
  if (agentCan(context.cluster, 'stand-down')) await amendSettings(context, { stoppedForRestore: true });
  return done;
}

/** A stop in the console ends neither this function nor, until its event comes, the lease. */
async function throwIfStopped({ operation }: Run): Promise<void> {
  const execution = await describeExecution(currentExecution(operation).arn);
  if (execution && hasEnded(execution.status)) throw new LeaseLost(operation.id);
}

/** The point of no return. The members learn of it from the stage that writes their settings. */
async function raiseGeneration(context: TaskContext): Promise<Outcome> {
  if (isRaised(context)) return done;
  const held = await heldBackup(context);
  // A restore that began before backups were held has stored its backup's id instead.
  const backupId = held ? await adoptBackup(context, held, await readPki(held)) : context.lifecycle.restore?.backupId;
  if (!backupId) return pending('the held copy of the backup to be readable');
  await throwIfStopped(context);
  await context.saveLifecycle('kubernetes', { restoredAt: new Date().toISOString() });
  const restoreFrom = { backupId, final: true, replay: held?.replay, revision: revisionByClock() };
  await context.update({ generation: context.cluster.generation + 1, restoreFrom, stoppedForRestore: undefined });
  return done;
}

function stopTasks({ cluster }: Run): Task[] {
  const stops = memberGroups(cluster.spec).map(({ name }) => ({
    key: `stop/${name}`,
    label: `Stop ${name}`,
    needs: ['hold-members'],
    poll: async (context: TaskContext) =>
      isRaised(context) ? done : markStopping(context).then(() => stopMember(context, name)),
  }));
  const needs = stops.map(({ key }) => key);
  return [
    { key: 'hold-members', label: 'Keep members from starting', poll: holdMembers },
    ...stops,
    { key: 'raise-generation', label: 'Point of no return', needs, poll: raiseGeneration },
    { key: 'release-backup', label: 'Remove the held copy', needs: ['raise-generation'], poll: releaseBackup },
  ];
}

export const stopMembers: Stage = {
  name: 'Stop members',
  tasks: stopTasks,
  permissions: (stack) => [
    ...machinePermissions(stack),
    ...replacePermissions(stack),
    ...runCommandPermissions(stack),
    ...holdPermissions(stack),
    amendSettingsPermission(stack),
    onOurGroups(stack, 'SuspendProcesses'),
    onExecutions(stack, 'DescribeExecution', 'restore'),
  ],
  timeoutHint: 'Nothing was restored, and the members come back with their data. See `slipway get NAME`.',
};
