// Workers surge through Standby: the group launches a replacement at once, and its sizes, which the cluster
// autoscaler may be moving, are never touched.

import { EnterStandbyCommand } from '@aws-sdk/client-auto-scaling';
import { autoScaling } from '../../aws/auto-scaling';
import { unless } from '../../aws/errors';
import type { TaskContext } from '../../engine/task';
import { groupNamed, groupsOf, isLeaving, isServing } from '../../inspect/machines/instances';
import { machinesToGo } from '../../inspect/machines/selection';
import { isBegun } from '../../inspect/record/marks';
import { few } from '../../phrases';
import type { Group, GroupInstance } from '../../resources/compute/instances';
import { chunks } from '../../resources/shared/pages';
import type { Memo } from '../../resources/shared/resource';
import { done, type Outcome, pending } from '../../resources/shared/resource';
import type { MachineGroup } from '../../spec/groups';
import { launched } from '../shared/boots';
import { untilStatus } from '../shared/command';
import { drain, noteBegun, terminateDrained } from '../shared/drain';
import { nodesReady } from '../shared/nodes';
import { inPhases } from '../shared/phases';

/** The most that one EnterStandby call takes. */
const STANDBY_AT_ONCE = 20;

async function standBy(group: Group, ids: string[]): Promise<Outcome> {
  const instances = group.instances.filter((instance) => ids.includes(instance.id) && !isLeaving(instance));
  const serving = instances.filter(isServing).map(({ id }) => id);
  for (const InstanceIds of chunks(serving, STANDBY_AT_ONCE)) {
    const call = new EnterStandbyCommand({
      AutoScalingGroupName: group.id,
      InstanceIds,
      ShouldDecrementDesiredCapacity: false,
    });
    // A repeat is refused, for an instance that is no longer in service. The next listing shows it.
    await unless(autoScaling().send(call), 'ValidationError');
  }
  const others = instances.filter(({ lifecycleState }) => lifecycleState !== 'Standby').map(({ id }) => id);
  return others.length > 0 ? pending(`${few(others)} to make room for replacements`) : done;
}

/** What an earlier roll had begun comes first, so that no more machines are out than the group allows. */
async function nextBatch(context: TaskContext, group: Group, { rollingUpdate }: MachineGroup): Promise<string[]> {
  const due = new Set((await machinesToGo(context, group.name)).map(({ id }) => id));
  const rank = ({ id, lifecycleState }: GroupInstance): number =>
    Number(lifecycleState === 'Standby') + Number(isBegun(context, id));
  return group.instances
    .filter(({ id }) => due.has(id))
    .sort((a, b) => rank(b) - rank(a) || a.id.localeCompare(b.id))
    .slice(0, rollingUpdate.maxSurge + rollingUpdate.maxUnavailable)
    .map(({ id }) => id);
}

/** Replaces a group's machines a batch at a time. */
export async function rollGroup(
  context: TaskContext<Memo & { batch?: string[] }>,
  wanted: MachineGroup,
): Promise<Outcome> {
  const { memo } = context;
  const group = groupNamed(await groupsOf(context), wanted.name);
  if (!group) return pending(`Auto Scaling to list the group ${wanted.name}`);
  if (!memo.batch) {
    const next = await nextBatch(context, group, wanted);
    // A group that lists fewer machines than it wants has not shown that none of them is due.
    if (next.length === 0) return group.instances.length < group.desired ? launched(context, wanted) : done;
    await noteBegun(context, next);
    // Stored with the count of commands, so that a repeated poll never takes one batch's drain for another's.
    memo.batch = next;
    await context.remember();
  }
  const { batch } = memo;
  const surged = batch.slice(0, wanted.rollingUpdate.maxSurge);
  const othersReady = (): Promise<Outcome> =>
    untilStatus(context, (status) => nodesReady(context, [wanted], status, batch));
  const whole = async (): Promise<Outcome> => (surged.length < batch.length ? othersReady() : done);
  const outcome = await inPhases(context, 'workers', `${few(batch)} of ${wanted.name}`, [
    { name: 'standby', doing: 'making room for replacements', poll: () => standBy(group, surged) },
    { name: 'replacements', doing: 'waiting for replacements to be ready', poll: othersReady },
    { name: 'drain', doing: 'draining', poll: () => drain(context, batch) },
    { name: 'terminate', doing: 'terminating', poll: () => terminateDrained(context, batch) },
    { name: 'whole', doing: 'waiting for the group to be whole', poll: whole },
  ]);
  if (outcome.status !== 'done') return outcome;
  memo.batch = undefined;
  return rollGroup(context, wanted);
}
