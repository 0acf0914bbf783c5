// From the old generation to the new. The members are gone, and none can launch, before the generation is raised. So no
// API server acknowledges a write once the cluster is bound to drop it, wherever the restore is cancelled.

import { few } from '../engine/causes';
import type { Run, TaskContext } from '../engine/task';
import { readPki } from '../inspect/backups/check';
import { goneInstances, groupNamed, groupsOf } from '../inspect/machines/instances';
import { replaceNow } from '../inspect/machines/stuck';
import { checkLaunchable } from '../inspect/preflight/launchable';
import { isRestorePending } from '../inspect/record/restore';
import { suspend } from '../resources/compute/group-calls';
import type { Group } from '../resources/compute/instances';
import { done, failed, type Outcome, pending } from '../resources/shared/resource';
import { memberGroups } from '../spec/groups';
import { adoptBackup } from './shared/adopt-backup';
import { heldBackup } from './shared/held-backup';

const isRaised = ({ cluster, state }: Run): boolean => cluster.generation > Number(state.restore?.from);

const mayLaunch = ({ raw }: Group): boolean => !raw.SuspendedProcesses?.some((each) => each.ProcessName === 'Launch');

export async function groupsOfMembers(run: Run): Promise<Group[]> {
  const groups = await groupsOf(run);
  return memberGroups(run.cluster.spec).flatMap(({ name }) => groupNamed(groups, name) ?? []);
}

export async function checkNewMembers(context: TaskContext): Promise<Outcome> {
  const problems = await checkLaunchable(context, memberGroups(context.cluster.spec));
  if (problems.length === 0) return done;
  const list = problems.map(({ path, message }) => `${path}: ${message}`).join('\n');
  return failed('PreflightFailed', list, 'Nothing was touched. Mend these, then run the command again.');
}

export async function stopMembers(context: TaskContext): Promise<Outcome> {
  if (isRaised(context)) return done;
  const { memo, operation, record } = context;
  if (!operation.committed) await context.commit();
  // Written on every look, so that a cancelled restore stops here. An earlier restore that is pending cannot be undone.
  await context.update({ stoppedForRestore: isRestorePending(record) ? undefined : true });

  const groups = await groupsOfMembers(context);
  const launching = groups.filter(mayLaunch);
  for (const { id } of launching) await suspend(id, ['Launch']);
  if (launching.length > 0) return pending("the members' groups to stop launching", 1);

  const listed = groups.flatMap(({ instances }) => instances.map(({ id }) => id));
  const members = [...new Set([...((memo.members ?? []) as string[]), ...listed])];
  memo.members = members;
  await replaceNow(groups, listed);
  const gone = await goneInstances(members);
  const left = members.filter((id) => !gone.includes(id));
  return left.length > 0 ? pending(`${few(left)} to be terminated`) : done;
}

/** The point of no return. From here retention spares the backup, since the members' settings name it. */
export async function raiseGeneration(context: TaskContext): Promise<Outcome> {
  if (isRaised(context)) return done;
  const held = await heldBackup(context);
  // A restore that began before backups were held has stored its backup's id instead.
  const backupId = held ? await adoptBackup(context, held, await readPki(held)) : context.state.restore?.backupId;
  if (!backupId) return pending('the held copy of the backup to be readable');
  await context.save('kubernetes', { restoredAt: new Date().toISOString() });
  const restoreFrom = { backupId: String(backupId) };
  await context.update({ generation: context.cluster.generation + 1, restoreFrom, stoppedForRestore: undefined });
  return done;
}
