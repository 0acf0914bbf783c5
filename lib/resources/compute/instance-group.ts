import { DeleteAutoScalingGroupCommand } from '@aws-sdk/client-auto-scaling';
import { TerminateInstancesCommand } from '@aws-sdk/client-ec2';
import { autoScaling } from '../../aws/auto-scaling';
import { ec2 } from '../../aws/ec2';
import { isDenied, isError, unless } from '../../aws/errors';
import { messageOf } from '../../failure';
import { machineGroups } from '../../spec/groups';
import { awsName } from '../../spec/names';
import { IAM_SPREAD_SECONDS } from '../identity/iam-calls';
import { findProfile } from '../identity/instance-profile';
import { profileName } from '../identity/names';
import { secondsSince } from '../shared/create-once';
import { changes } from '../shared/differences';
import { listEc2, ownerFilters } from '../shared/ec2-kind';
import { wasLaunchedByGroup } from '../shared/group-launches';
import { isOfKind } from '../shared/keys';
import { chunks, together } from '../shared/pages';
import {
  type Context,
  type Desired,
  done,
  failed,
  type Observed,
  type Outcome,
  pending,
  type Resource,
} from '../shared/resource';
import { clusterGroups, isGoneError } from './cluster-groups';
import { recordAdditions } from './group-additions';
import {
  createGroup,
  type GroupWithHook,
  groupDifferences,
  launchDifferences,
  mendGroup,
  withHook,
} from './group-calls';
import { groupPermissions } from './group-permissions';
import { desiredGroup, type InstanceGroupProps } from './group-props';
import { type Group, groupsNamed } from './instances';
import { instances } from './kinds';
import { placed } from './placement';

const KIND = 'instance-group';

interface SeenGroup extends Observed {
  /** Absent when only machines are left of it. */
  group?: GroupWithHook;
  /** Its machines that nothing has asked to end yet. */
  running: string[];
}

/** A group that goes between the two calls is still listed, once more. */
function withHookIfThere(group: Group): Promise<GroupWithHook> {
  return withHook(group).catch((error: unknown) => {
    if (isGoneError(error)) return group;
    throw error;
  });
}

/** Auto Scaling tries a launch before it accepts a template, and that fails while new ids and profiles spread. */
async function afterRefusal(
  context: Context,
  { label, props }: Desired<InstanceGroupProps>,
  error: unknown,
): Promise<Outcome> {
  const message = messageOf(error);
  const waited = secondsSince(context, 'refusedSince');
  if (isError(error, 'ValidationError') && /iam ?instance ?profile/i.test(message)) {
    if (typeof props.profile === 'string' && !(await findProfile(profileName(props.profile)))) {
      const hint = "Create the instance profile, or correct the group's instanceProfile.";
      return failed('InstanceProfileMissing', `The ${label} names ${props.profile}, which does not exist.`, hint);
    }
    if (waited <= IAM_SPREAD_SECONDS * 2) return pending(`EC2 to know the instance profile of the ${label}`, 3);
  }
  const lagging =
    isError(error, 'AlreadyExists', 'ResourceContention', 'ScalingActivityInProgress', 'ServiceLinkedRoleFailure') ||
    isGoneError(error) ||
    (isError(error, 'ValidationError') && /service.?linked role|AWSServiceRoleForAutoScaling/i.test(message)) ||
    (isDenied(error) && /not authorized to use launch template/i.test(message));
  if (lagging && waited <= IAM_SPREAD_SECONDS) return pending(`Auto Scaling to accept the ${label}: ${message}`, 3);
  throw error;
}

/** An Auto Scaling group. Its name is its id, and is unique, so no repeat can make a second one. */
export const instanceGroup: Resource<InstanceGroupProps, SeenGroup> = {
  kind: KIND,

  desired: (cluster) => placed(cluster, machineGroups(cluster.spec)).map((group) => desiredGroup(cluster, group)),

  async observe(context) {
    const { cluster } = context;
    const groups = await clusterGroups(context);

    const seen = new Map<string, SeenGroup>();
    for (const group of await together(groups.map(withHookIfThere))) {
      const key = `${KIND}/${group.name}`;
      seen.set(key, { key, id: group.id, label: `Auto Scaling group ${group.id}`, group, running: [] });
    }
    for (const { id, key, item, tags } of await listEc2(instances, ownerFilters(cluster))) {
      if (!isOfKind(key, KIND) || !wasLaunchedByGroup(tags)) continue;
      const name = awsName(cluster.id, key.slice(KIND.length + 1), 128);
      const entry = seen.get(key) ?? { key, id: name, label: `last machines of ${name}`, running: [] };
      if (item.State?.Name !== 'shutting-down') entry.running.push(id);
      seen.set(key, entry);
    }
    return [...seen.values()];
  },

  async leftAlone({ cluster }) {
    return (await listEc2(instances, ownerFilters(cluster)))
      .filter(({ tags }) => !wasLaunchedByGroup(tags))
      .map(
        ({ id }) => `Instance ${id} has the cluster's tags, but none of its groups launched it, so it was left alone.`,
      );
  },

  diff: (context, { props }, { group }) =>
    group && !group.deleting
      ? groupDifferences(context, props, group)
      : changes('its Auto Scaling group has been deleted'),

  async ensure(context, desired) {
    const { key, label, props } = desired;
    // Stored first, so that a delete asks for it by name even after a lost reply.
    if (!context.state[key]?.id) await context.save(key, { id: props.name });
    await recordAdditions(context, props);
    const [group] = await groupsNamed([props.name]);
    if (group?.deleting) return pending(`the deletion of the earlier ${label} to end`);
    try {
      await (group ? mendGroup(context, props, await withHook(group)) : createGroup(context, props));
      // A roll finds old machines by comparing them with their group, so reads must show the change first.
      const moved = group && launchDifferences(context, props, group).length > 0;
      return moved ? pending(`the ${label} to show its new settings`, 1) : done;
    } catch (error) {
      return afterRefusal(context, desired, error);
    }
  },

  async remove(_context, { id, label, group, running }) {
    if (group && !group.deleting) {
      try {
        await autoScaling().send(new DeleteAutoScalingGroupCommand({ AutoScalingGroupName: id, ForceDelete: true }));
      } catch (error) {
        if (isError(error, 'ScalingActivityInProgress', 'ResourceInUse'))
          return pending(`${label}: ${messageOf(error)}`);
        if (!isGoneError(error)) throw error;
      }
    }
    // Auto Scaling ends them too, but later, and not one that was detached from it.
    for (const InstanceIds of chunks(running, 500)) {
      await unless(ec2().send(new TerminateInstancesCommand({ InstanceIds })), 'InvalidInstanceID.NotFound');
    }
    return done;
  },

  removeAfter: [],
  permissions: groupPermissions,
};
