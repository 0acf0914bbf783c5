// Takes back a restore that ended before its point of no return. Every apply, roll and repair does that first.

import type { Permission } from '../../aws/permission';
import type { Run, Task, TaskContext } from '../../engine/task';
import { groupsOfMembers, isServing } from '../../inspect/machines/instances';
import { machinePermissions, readBoot, readStatuses } from '../../inspect/machines/reports';
import { lowered, oldMembers } from '../../inspect/machines/unfinished-restore';
import { mayBeLowered } from '../../inspect/record/restore';
import { resumeLaunches } from '../../resources/compute/group-calls';
import type { Group } from '../../resources/compute/instances';
import { onOurGroups } from '../../resources/shared/permissions';
import { done, failed, type Outcome, pending, type ReadContext } from '../../resources/shared/resource';
import type { StackSettings } from '../../stack-settings';
import { amendSettings, amendSettingsPermission } from '../shared/member-settings';

async function resumeMembers(context: TaskContext): Promise<Outcome> {
  // An earlier restore may be past its point of no return, and the generation before it must not serve again.
  const { generation, restoreFrom } = context.record;
  await amendSettings(context, { generation, restoreFrom, stoppedForRestore: undefined });
  for (const { id } of await groupsOfMembers(context)) await resumeLaunches(id);
  await context.update({ stoppedForRestore: undefined });
  context.note('The restore that did not finish is undone: the members come back with their data.');
  return done;
}

/** A member that has booted, and has no status in the pending generation. It may be an old one whose status is missing. */
async function silentMember(context: ReadContext, groups: Group[]): Promise<string | undefined> {
  const known = (await readStatuses(context)).map(({ instanceId }) => instanceId);
  for (const { id } of groups.flatMap(({ instances }) => instances.filter(isServing))) {
    if (!known.includes(id) && (await readBoot(context, id))?.status === 'done') return id;
  }
  return undefined;
}

/** A record may name a new generation while the old members serve, if its restore did not stop them first. */
async function lowerGeneration(context: TaskContext): Promise<Outcome> {
  const { cluster, record } = context;
  const groups = await groupsOfMembers(context);
  const old = await oldMembers(context, groups);
  if (old.length === 0) {
    const silent = await silentMember(context, groups);
    return silent ? pending(`${silent} to say whether it is from before the unfinished restore`) : done;
  }
  if (old.length < cluster.spec.controlPlane.count) {
    return failed(
      'RestorePending',
      `A restore of ${cluster.restoreFrom?.backupId} was stopped part of the way, and ${old.join(' and ')} may have taken writes since.`,
      `Nothing was changed. Run \`slipway backup ${cluster.name}\`, then \`slipway restore\` with the backup that you want.`,
    );
  }
  await context.saveLifecycle('kubernetes', { restoredAt: undefined });
  // Members go by their settings, which an operation that preflight then refuses would never reach.
  await amendSettings(context, lowered(record));
  await context.update(lowered(record));
  context.note('The restore that did not finish is undone: the members keep their data.');
  return done;
}

export function undoTasks({ record }: Run): Task[] {
  const poll = record.stoppedForRestore ? resumeMembers : mayBeLowered(record) && lowerGeneration;
  return poll ? [{ key: 'undo-restore', label: 'Look at the unfinished restore', poll }] : [];
}

export function undoPermissions(stack: StackSettings): Permission[] {
  return [...machinePermissions(stack), onOurGroups(stack, 'ResumeProcesses'), amendSettingsPermission(stack)];
}
