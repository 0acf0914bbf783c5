import {
  CreateNetworkInterfaceCommand,
  DeleteNetworkInterfaceCommand,
  ModifyNetworkInterfaceAttributeCommand,
  type NetworkInterface,
} from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { isError } from '../../aws/errors';
import { memberGroups } from '../../spec/groups';
import { networkInterfaces } from '../network/kinds';
import { securityGroupRef, subnetRef } from '../network/refs';
import { createOnce } from '../shared/create-once';
import { changes } from '../shared/differences';
import { type Ec2Seen, ec2Creation, observeEc2, tagSpecifications } from '../shared/ec2-kind';
import { anywhere, createsTagged, ec2Tagging, onOwned } from '../shared/permissions';
import { keysOf, knownValue, requiredValue } from '../shared/refs';
import { removeUnlessBlocked } from '../shared/removal';
import {
  type Context,
  type Desired,
  done,
  pending,
  type ReadContext,
  type Ref,
  type Resource,
} from '../shared/resource';
import { syncEc2Tags, tagDifferences } from '../shared/tag-sync';
import { groupTags, memberSubnet, placed } from './placement';

const KIND = 'network-interface';

export interface NetworkInterfaceProps {
  subnet: Ref | string;
  securityGroups: (Ref | string)[];
  description: string;
  tags: Record<string, string>;
}

function hasGroups(context: ReadContext, { securityGroups }: NetworkInterfaceProps, item: NetworkInterface): boolean {
  const wanted = new Set(securityGroups.map((group) => knownValue(context, group)));
  return item.Groups?.length === wanted.size && item.Groups.every(({ GroupId }) => wanted.has(GroupId));
}

/** One that replaces a deleted interface asks for the same address, which is the member's name in etcd. */
async function create(
  context: Context,
  { key, label, props }: Desired<NetworkInterfaceProps>,
  ClientToken: string,
): Promise<NetworkInterface | undefined> {
  const request = {
    SubnetId: requiredValue(context, props.subnet),
    Groups: props.securityGroups.map((group) => requiredValue(context, group)),
    Description: props.description,
    TagSpecifications: tagSpecifications('network-interface', props.tags),
    ClientToken,
  };
  const PrivateIpAddress = context.state[key]?.address?.toString();
  try {
    return (await ec2().send(new CreateNetworkInterfaceCommand({ ...request, PrivateIpAddress }))).NetworkInterface;
  } catch (error) {
    if (!isError(error, 'InvalidIPAddress.InUse')) throw error;
    context.note(`The ${label} was deleted, and something else has taken ${PrivateIpAddress}. It gets a new address.`);
    await context.save(key, { address: undefined });
    return (await ec2().send(new CreateNetworkInterfaceCommand(request))).NetworkInterface;
  }
}

/** A member's primary interface, which outlives its machines. Stores its private `address`. */
export const networkInterface: Resource<NetworkInterfaceProps, Ec2Seen<NetworkInterface>> = {
  kind: KIND,

  desired: (cluster) =>
    placed(cluster, memberGroups(cluster.spec)).map((member) => {
      const subnet = subnetRef(cluster, memberSubnet(cluster, member));
      const securityGroups = [securityGroupRef('control-plane'), ...member.securityGroups];
      return {
        key: `${KIND}/${member.name}`,
        label: `network interface of ${member.name}`,
        needs: keysOf(subnet, ...securityGroups),
        props: {
          subnet,
          securityGroups,
          description: `${member.name} of ${cluster.id}`,
          tags: groupTags(cluster, KIND, member),
        },
      };
    }),

  observe: (context) => observeEc2(context, KIND, networkInterfaces),

  diff: (context, { props }, { item, tags }) => [
    ...changes(!hasGroups(context, props, item) && 'its security groups differ'),
    ...tagDifferences(context, props.tags, tags),
  ],

  ensure(context, desired) {
    const { key, props } = desired;
    const creation = ec2Creation(context, networkInterfaces, { key, tags: props.tags, repeatable: true }, (token) =>
      create(context, desired, token),
    );
    return createOnce(context, desired, creation, async (seen) => {
      const address = seen.item.PrivateIpAddress;
      if (!address) return pending(`${seen.label} to show its address`);
      if (context.state[key]?.address !== address) await context.save(key, { address });
      if (!hasGroups(context, props, seen.item)) {
        const Groups = props.securityGroups.map((group) => requiredValue(context, group));
        await ec2().send(new ModifyNetworkInterfaceAttributeCommand({ NetworkInterfaceId: seen.id, Groups }));
      }
      await syncEc2Tags(context, props.tags, seen);
      return done;
    });
  },

  async remove(context, seen) {
    const holder = seen.item.Attachment?.InstanceId;
    try {
      return await removeUnlessBlocked(
        context,
        seen,
        () => ec2().send(new DeleteNetworkInterfaceCommand({ NetworkInterfaceId: seen.id })),
        async () => (holder ? [{ label: `instance ${holder}`, mayClear: true }] : []),
      );
    } catch (error) {
      // EC2 also words "in use" as a bad parameter.
      if (isError(error, 'InvalidParameterValue')) return pending(`${seen.label} to be detached`);
      throw error;
    }
  },

  removeAfter: ['instance-group', 'member-address'],

  permissions: (stack) => ({
    observe: [anywhere('ec2:DescribeNetworkInterfaces')],
    ensure: [
      createsTagged(stack, 'ec2:CreateNetworkInterface'),
      onOwned(stack, 'ec2:ModifyNetworkInterfaceAttribute'),
      {
        actions: ['ec2:CreateNetworkInterface', 'ec2:ModifyNetworkInterfaceAttribute'],
        // A subnet that is shared with this account has its owner's id in its ARN.
        resources: ['subnet', 'security-group'].map((type) => `arn:${stack.partition}:ec2:${stack.region}:*:${type}/*`),
      },
      ...ec2Tagging(stack),
    ],
    remove: [onOwned(stack, 'ec2:DeleteNetworkInterface')],
  }),
};
