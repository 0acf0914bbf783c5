// After a stop, each worker group gets back the size that it had, which an autoscaler may have set above its minimum.
import type { Run, Task, TaskContext } from '../../engine/task';
import { groupNamed } from '../../inspect/machines/instances';
import { few } from '../../phrases';
import { clusterGroups } from '../../resources/compute/cluster-groups';
import { resize } from '../../resources/compute/group-calls';
import { done, type Outcome, pending } from '../../resources/shared/resource';
import { machineGroups } from '../../spec/groups';

async function restoreSizes(context: TaskContext): Promise<Outcome> {
  const sizes = new Map(Object.entries(context.lifecycle.sleep?.sizes ?? {}));
  const groups = await clusterGroups(context);
  const short: string[] = [];
  for (const { name, min, max } of machineGroups(context.cluster.spec)) {
    const group = groupNamed(groups, name);
    const desired = Math.min(max, Math.max(min, sizes.get(name) ?? 0));
    if (group && group.desired >= desired) continue;
    if (group) await resize(group.id, { min, max, desired });
    short.push(name);
  }
  if (short.length > 0) return pending(`${few(short)} to show the size from before the stop`, 1);
  await context.saveLifecycle('sleep', { sizes: undefined });
  return done;
}

export function oldSizesTasks({ cluster, lifecycle }: Run): Task[] {
  if (!lifecycle.sleep) return [];
  const needs = machineGroups(cluster.spec).map(({ name }) => `instance-group/${name}`);
  return [{ key: 'old-sizes', label: 'Sizes from before the stop', needs, poll: restoreSizes }];
}
