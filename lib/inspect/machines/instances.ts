import { DescribeAutoScalingInstancesCommand } from '@aws-sdk/client-auto-scaling';
import { DescribeInstancesCommand, type Instance, paginateDescribeInstances } from '@aws-sdk/client-ec2';
import { autoScaling } from '../../aws/auto-scaling';
import { ec2 } from '../../aws/ec2';
import { unless } from '../../aws/errors';
import type { Run } from '../../engine/task';
import { clusterGroups } from '../../resources/compute/cluster-groups';
import type { Group, GroupInstance } from '../../resources/compute/instances';
import { chunks } from '../../resources/shared/pages';
import type { ReadContext } from '../../resources/shared/resource';
import { memberGroups } from '../../spec/groups';

/** EC2 takes at most this many values in a filter. */
const FILTER_VALUES = 200;

export const isServing = ({ lifecycleState }: GroupInstance): boolean => lifecycleState === 'InService';
export const isLeaving = ({ lifecycleState }: GroupInstance): boolean => /^(Terminat|Detach)/.test(lifecycleState);
export const isHeld = ({ lifecycleState }: GroupInstance): boolean => lifecycleState === 'Terminating:Wait';

/** Against the stored version, because a group's own listing may lag behind its update. */
export function isOutdated({ state }: Pick<ReadContext, 'state'>, group: string, { template }: GroupInstance): boolean {
  const stored = state[`launch-template/${group}`];
  return stored?.version !== undefined && (template?.version !== String(stored.version) || template.id !== stored.id);
}

/** The cluster's groups as this invocation first saw them. */
export function groupsOf(run: Run): Promise<Group[]> {
  return run.once('groups', () => clusterGroups(run));
}

export function groupNamed(groups: Group[], name: string): Group | undefined {
  return groups.find((group) => group.name === name && !group.deleting);
}

export async function describeInstances(ids: string[]): Promise<Instance[]> {
  const found: Instance[] = [];
  for (const Values of chunks(ids, FILTER_VALUES)) {
    // A filter, since one unknown id in InstanceIds fails the whole call.
    const Filters = [{ Name: 'instance-id', Values }];
    for await (const page of paginateDescribeInstances({ client: ec2() }, { Filters })) {
      found.push(...(page.Reservations ?? []).flatMap((reservation) => reservation.Instances ?? []));
    }
  }
  return found;
}

async function askById(id: string): Promise<Instance | undefined> {
  const asked = ec2().send(new DescribeInstancesCommand({ InstanceIds: [id] }));
  return (await unless(asked, 'InvalidInstanceID.NotFound'))?.Reservations?.[0]?.Instances?.[0];
}

/** One that a listing lacks is asked for again, by its id. */
export async function findInstance(id: string): Promise<Instance | undefined> {
  return (await describeInstances([id]))[0] ?? askById(id);
}

async function isInGroup(id: string): Promise<boolean> {
  const reply = await autoScaling().send(new DescribeAutoScalingInstancesCommand({ InstanceIds: [id] }));
  return reply.AutoScalingInstances?.some(({ InstanceId }) => InstanceId === id) ?? false;
}

/**
 * Those that EC2 calls terminated, and those that it has forgotten. Of one that ended long ago it gives an empty answer,
 * or says "not found". A lagging read does the same, so Auto Scaling must not know the instance either.
 */
export async function goneInstances(ids: string[]): Promise<string[]> {
  const listed = await describeInstances(ids);
  const gone: string[] = [];
  for (const id of ids) {
    const instance = listed.find(({ InstanceId }) => InstanceId === id) ?? (await askById(id));
    if (instance ? instance.State?.Name === 'terminated' : !(await isInGroup(id))) gone.push(id);
  }
  return gone;
}

export async function groupsOfMembers(run: Run): Promise<Group[]> {
  const groups = await groupsOf(run);
  return memberGroups(run.cluster.spec).flatMap(({ name }) => groupNamed(groups, name) ?? []);
}
