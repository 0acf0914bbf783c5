// One cluster's groups, read so that an empty answer is never taken for "none".
import { DescribeLifecycleHooksCommand } from '@aws-sdk/client-auto-scaling';
import { autoScaling } from '../../aws/auto-scaling';
import { emptyAnswer, isError } from '../../aws/errors';
import { messageOf } from '../../failure';
import { storedIds } from '../shared/keys';
import { together } from '../shared/pages';
import type { Blueprint, ReadContext } from '../shared/resource';
import { type Group, groupsNamed, listGroups } from './instances';

const KIND = 'instance-group';

type Reader = Pick<ReadContext, 'state'> & { cluster: Pick<Blueprint, 'id'> };

export function isGoneError(error: unknown): boolean {
  return isError(error, 'ValidationError') && /not found|does not exist|pending delete/i.test(messageOf(error));
}

/** A listing is silent about a name that it does not know. This call refuses one, which is proof. */
async function confirmGone(AutoScalingGroupName: string): Promise<void> {
  try {
    await autoScaling().send(new DescribeLifecycleHooksCommand({ AutoScalingGroupName }));
  } catch (error) {
    if (isGoneError(error)) return;
    throw error;
  }
  throw emptyAnswer(`a look-up of the Auto Scaling group ${AutoScalingGroupName}`);
}

/**
 * A group whose id is stored is left out only if Auto Scaling says that it does not exist. Otherwise this throws
 * `emptyAnswer`, on which a task waits. `listing` may be one that several clusters share.
 */
export async function clusterGroups(context: Reader, listing?: Promise<Group[]>): Promise<Group[]> {
  const clusterId = context.cluster.id;
  const stored = storedIds(context, KIND);
  const groups = (await (listing ?? listGroups([clusterId]))).filter((group) => group.clusterId === clusterId);
  const unlisted = (): string[] => [...stored.keys()].filter((id) => !groups.some((group) => group.id === id));
  groups.push(...(await groupsNamed(unlisted())));
  await together(unlisted().map(confirmGone));
  // A group whose tags were removed is still known by its stored id.
  return groups.map((group) => ({
    ...group,
    clusterId,
    name: stored.get(group.id)?.slice(KIND.length + 1) ?? group.name,
  }));
}
