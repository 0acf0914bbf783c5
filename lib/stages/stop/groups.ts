// Taking Auto Scaling groups to no machines.
import type { Permission } from '../../aws/permission';
import type { TaskContext } from '../../engine/task';
import { goneInstances, groupsOf } from '../../inspect/machines/instances';
import { machinePermissions } from '../../inspect/machines/reports';
import { few } from '../../phrases';
import { resize } from '../../resources/compute/group-calls';
import type { Group } from '../../resources/compute/instances';
import { onOurGroups } from '../../resources/shared/permissions';
import { done, type Memo, type Outcome, pending } from '../../resources/shared/resource';
import { isMemberName } from '../../spec/groups';
import type { StackSettings } from '../../stack-settings';
import { replaceNow, replacePermissions } from '../shared/replace';

type Whose = 'members' | 'workers';

export async function groupsFor(context: TaskContext, whose: Whose): Promise<Group[]> {
  const groups = await groupsOf(context);
  return groups.filter(({ name, deleting }) => !deleting && isMemberName(name) === (whose === 'members'));
}

/** The maximum too, so that no autoscaler can launch a machine. */
export async function takeToZero(context: TaskContext, whose: Whose): Promise<Outcome> {
  const open = (await groupsFor(context, whose)).filter(({ max }) => max > 0);
  for (const { id } of open) await resize(id, { min: 0, max: 0, desired: 0 });
  return open.length > 0 ? pending(`${few(open.map(({ name }) => name))} to show a size of 0`, 1) : done;
}

/** Done once EC2 says that each machine which a listing has shown is terminated. One on standby, or protected, is ended too. */
export async function endMachines(context: TaskContext<Memo & { left?: string[] }>, whose: Whose): Promise<Outcome> {
  const { memo } = context;
  const groups = await groupsFor(context, whose);
  const listed = groups.flatMap(({ instances }) => instances.map(({ id }) => id));
  const known = [...new Set([...(memo.left ?? []), ...listed])];
  memo.left = known;
  await replaceNow(groups, listed);
  const gone = await goneInstances(known);
  memo.left = known.filter((id) => !gone.includes(id));
  return memo.left.length > 0 ? pending(`${few(memo.left)} to be terminated`) : done;
}

export function stopGroupsPermissions(stack: StackSettings): Permission[] {
  return [...machinePermissions(stack), ...replacePermissions(stack), onOurGroups(stack, 'UpdateAutoScalingGroup')];
}
