// A stop that was cut short leaves workers on their way out, which their groups' hooks hold. Nothing else releases them.
import type { Run, Task, TaskContext } from '../../engine/task';
import { groupsOf, isLeaving } from '../../inspect/machines/instances';
import type { Outcome } from '../../resources/shared/resource';
import { replaceNow } from '../shared/replace';

async function releaseLeavers(context: TaskContext): Promise<Outcome> {
  const groups = await groupsOf(context);
  const leaving = groups.flatMap(({ instances }) => instances.filter(isLeaving).map(({ id }) => id));
  return replaceNow(groups, leaving);
}

export function afterStopTasks({ lifecycle }: Run): Task[] {
  return lifecycle.sleep ? [{ key: 'after-stop', label: 'Machines that the stop left', poll: releaseLeavers }] : [];
}
