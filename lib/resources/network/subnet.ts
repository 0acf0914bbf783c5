import {
  CreateSubnetCommand,
  DeleteSubnetCommand,
  ModifySubnetAttributeCommand,
  type Subnet,
} from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { createOnce } from '../shared/create-once';
import { changes } from '../shared/differences';
import { type Ec2Seen, ec2Creation, filter, observeEc2, tagSpecifications } from '../shared/ec2-kind';
import { anywhere, createsTagged, ec2Tagging, onEc2Types, onOwned } from '../shared/permissions';
import { keysOf, requiredValue } from '../shared/refs';
import { removeUnlessBlocked } from '../shared/removal';
import { done, pending, type Ref, type Resource } from '../shared/resource';
import { syncEc2Tags, tagDifferences } from '../shared/tag-sync';
import { kubernetesTag, ownerTags } from '../shared/tags';
import { blockerPermission, foreignInterfaces } from './blockers';
import { subnets } from './kinds';
import { ownSubnets } from './layout';
import { vpcRef } from './refs';

export interface SubnetProps {
  vpcId: Ref | string;
  zone: string;
  cidr: string;
  /** Machines get a public address at launch. */
  publicAddresses: boolean;
  tags: Record<string, string>;
}

function mapsAsWanted(item: Subnet, props: SubnetProps): boolean {
  return Boolean(item.MapPublicIpOnLaunch) === props.publicAddresses;
}

export const subnet: Resource<SubnetProps, Ec2Seen<Subnet>> = {
  kind: 'subnet',

  desired: (cluster) =>
    ownSubnets(cluster).map(({ name, zone, type, cidr }) => {
      const key = `subnet/${name}`;
      const vpcId = vpcRef(cluster);
      const tags = ownerTags(cluster, key, {
        [kubernetesTag(cluster.id)]: 'owned',
        [`kubernetes.io/role/${type === 'public' ? 'elb' : 'internal-elb'}`]: '1',
      });
      const publicAddresses = type === 'public' && cluster.spec.network.egress === 'public';
      return {
        key,
        label: `${type} subnet ${cidr} in ${zone}`,
        props: { vpcId, zone, cidr, publicAddresses, tags },
        needs: keysOf(vpcId),
      };
    }),

  observe: (context) => observeEc2(context, 'subnet', subnets),

  diff: (context, { props }, { item, tags }) => [
    ...changes(!mapsAsWanted(item, props) && `public addresses at launch are ${props.publicAddresses ? 'off' : 'on'}`),
    ...tagDifferences(context, props.tags, tags),
  ],

  ensure(context, desired) {
    const { key, props } = desired;
    // A range can be taken only once in a VPC, so a repeated call makes no second subnet.
    const creation = ec2Creation(context, subnets, { key, tags: props.tags, repeatable: true }, async () => {
      const command = new CreateSubnetCommand({
        VpcId: requiredValue(context, props.vpcId),
        AvailabilityZone: props.zone,
        CidrBlock: props.cidr,
        TagSpecifications: tagSpecifications('subnet', props.tags),
      });
      return (await ec2().send(command)).Subnet;
    });
    return createOnce(context, desired, creation, async (seen) => {
      if (seen.item.State !== 'available') return pending(`subnet ${seen.id} to be available`, 1);
      if (!mapsAsWanted(seen.item, props)) {
        const input = { SubnetId: seen.id, MapPublicIpOnLaunch: { Value: props.publicAddresses } };
        await ec2().send(new ModifySubnetAttributeCommand(input));
      }
      await syncEc2Tags(context, props.tags, seen);
      return done;
    });
  },

  remove: (context, seen) =>
    removeUnlessBlocked(
      context,
      seen,
      () => ec2().send(new DeleteSubnetCommand({ SubnetId: seen.id })),
      () => foreignInterfaces(context, filter('subnet-id', seen.id)),
    ),

  removeAfter: [
    'instance-group',
    'network-interface',
    'nat-gateway',
    'load-balancer',
    'kubernetes-load-balancer',
    'kubernetes-interface',
  ],

  permissions: (stack) => ({
    observe: [anywhere('ec2:DescribeSubnets')],
    ensure: [
      createsTagged(stack, 'ec2:CreateSubnet'),
      onEc2Types(stack, ['vpc'], 'ec2:CreateSubnet'),
      onOwned(stack, 'ec2:ModifySubnetAttribute'),
      ...ec2Tagging(stack),
    ],
    remove: [onOwned(stack, 'ec2:DeleteSubnet'), blockerPermission],
  }),
};
