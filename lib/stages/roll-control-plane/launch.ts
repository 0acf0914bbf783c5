// A member's replacement needs the old machine's network interface. Launched too soon it fails, and Auto Scaling then
// waits longer and longer before it tries again. So its group launches nothing until the old machine has gone.

import type { TaskContext } from '../../engine/task';
import { goneInstances, groupNamed, groupsOf } from '../../inspect/machines/instances';
import { resumeLaunches, suspend } from '../../resources/compute/group-calls';
import { done, type Outcome, pending } from '../../resources/shared/resource';
import type { MachineGroup } from '../../spec/groups';

/** Stored first: if the operation ends here, the event of that resumes the launches, or else the next sweep. */
export async function holdLaunch(context: TaskContext, member: MachineGroup): Promise<void> {
  const group = groupNamed(await groupsOf(context), member.name);
  if (!group) return;
  // A poll that died after this would start over, and wait for a member that nothing can launch.
  await context.remember();
  await context.update({ launchHeld: group.id });
  await suspend(group.id, ['Launch']);
}

export async function launchOnceGone(context: TaskContext, old: string): Promise<Outcome> {
  const { launchHeld } = context.record;
  if (!launchHeld) return done;
  if ((await goneInstances([old])).length === 0) return pending(`${old} to let go of its network interface`);
  await resumeLaunches(launchHeld);
  await context.update({ launchHeld: undefined });
  return done;
}
