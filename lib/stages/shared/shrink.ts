// Given a lower maximum, Auto Scaling would choose which machines end. They are ended by name first, so that they are
// those that the plan listed. The group's hook drains each, as in any scale-in.

import { TerminateInstanceInAutoScalingGroupCommand } from '@aws-sdk/client-auto-scaling';
import { autoScaling } from '../../aws/auto-scaling';
import { unless } from '../../aws/errors';
import type { Run, Task, TaskContext } from '../../engine/task';
import { counted, surplusOf } from '../../inspect/decision/work';
import { dueMachines } from '../../inspect/machines/due';
import { groupNamed } from '../../inspect/machines/instances';
import { stuckMachines } from '../../inspect/machines/stuck';
import { few } from '../../phrases';
import { clusterGroups } from '../../resources/compute/cluster-groups';
import { desiredGroup } from '../../resources/compute/group-props';
import { instanceGroup } from '../../resources/compute/instance-group';
import type { Group } from '../../resources/compute/instances';
import type { Memo } from '../../resources/shared/resource';
import { done, type Outcome, pending } from '../../resources/shared/resource';
import { type MachineGroup, workerGroups } from '../../spec/groups';

/** So that one invocation stays well within its time. */
const ENDED_AT_ONCE = 25;

interface ShrinkMemo extends Memo {
  /** The machines that are still to be ended. */
  surplus?: string[];
  shrunk?: boolean;
}

async function chooseSurplus(context: TaskContext, wanted: MachineGroup, group: Group): Promise<string[]> {
  const [due, stuck] = await Promise.all([
    dueMachines(context, [group]),
    stuckMachines(context, [group], context.operation),
  ]);
  return surplusOf(wanted, group, { stuck, due: due.map(({ id }) => id) });
}

async function endSurplus(context: TaskContext<ShrinkMemo>, wanted: MachineGroup): Promise<Outcome> {
  const { memo } = context;
  // Not `groupsOf`, which later tasks of this invocation share, and which must show the groups after their updates.
  const group = groupNamed(await context.once('groups-before-update', () => clusterGroups(context)), wanted.name);
  if (!group || group.desired <= wanted.max || counted(group).length <= wanted.max) return done;

  // The hook must be there, and the minimum low enough, before a machine is ended.
  const desired = desiredGroup(context.cluster, wanted);
  const prepared = await instanceGroup.ensure(context, { ...desired, props: { ...desired.props, max: group.max } });
  if (prepared.status !== 'done') return prepared;

  memo.surplus ??= await chooseSurplus(context, wanted, group);
  const left = (): string[] => (memo.surplus ?? []).filter((id) => counted(group).some((each) => each.id === id));
  for (const InstanceId of left().slice(0, ENDED_AT_ONCE)) {
    const call = new TerminateInstanceInAutoScalingGroupCommand({ InstanceId, ShouldDecrementDesiredCapacity: true });
    if (!(await unless(autoScaling().send(call), 'ValidationError', 'ScalingActivityInProgress'))) continue;
    // A listing may still show it in service, and a second call could lower the size again.
    memo.surplus = left().filter((id) => id !== InstanceId);
    await context.remember();
  }
  return left().length > 0 ? pending(`${few(left())} to leave ${wanted.name}`) : done;
}

/** Wraps the task of a worker group that exists. Any other task is given back as it is. */
export function shrinkingFirst({ cluster, state, operation }: Run, task: Task): Task {
  const wanted = workerGroups(cluster.spec).find(({ name }) => task.key === `instance-group/${name}`);
  if (!wanted || !state[task.key]?.id || operation.phaseBefore === undefined) return task;
  return {
    ...task,
    async poll(context: TaskContext<ShrinkMemo>) {
      const outcome = context.memo.shrunk ? done : await endSurplus(context, wanted);
      if (outcome.status !== 'done') return outcome;
      context.memo.shrunk = true;
      return task.poll(context);
    },
  };
}
