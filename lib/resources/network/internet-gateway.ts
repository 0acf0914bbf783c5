import {
  AttachInternetGatewayCommand,
  CreateInternetGatewayCommand,
  DeleteInternetGatewayCommand,
  DetachInternetGatewayCommand,
  type InternetGateway,
} from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { unless } from '../../aws/errors';
import { createOnce } from '../shared/create-once';
import { changes } from '../shared/differences';
import { type Ec2Seen, ec2Creation, filter, observeEc2, tagSpecifications } from '../shared/ec2-kind';
import { anywhere, createsTagged, ec2Tagging, onOwned } from '../shared/permissions';
import { keysOf, knownValue, requiredValue } from '../shared/refs';
import { removeUnlessBlocked } from '../shared/removal';
import { done, pending, type Ref, type Resource } from '../shared/resource';
import { syncEc2Tags, tagDifferences } from '../shared/tag-sync';
import { ownerTags } from '../shared/tags';
import { blockerPermission, foreignInterfaces } from './blockers';
import { internetGateways } from './kinds';
import { ownsInternetGateway } from './layout';
import { vpcRef } from './refs';

export interface InternetGatewayProps {
  vpcId: Ref | string;
  tags: Record<string, string>;
}

const KEY = 'internet-gateway';

function attachedTo({ Attachments = [] }: InternetGateway): string | undefined {
  // An attached internet gateway reports `available`, which the SDK's type does not list.
  return Attachments.find(({ State }) => ['available', 'attached'].includes(State ?? ''))?.VpcId;
}

export const internetGateway: Resource<InternetGatewayProps, Ec2Seen<InternetGateway>> = {
  kind: KEY,

  desired(cluster) {
    if (!ownsInternetGateway(cluster)) return [];
    const props = { vpcId: vpcRef(cluster), tags: ownerTags(cluster, KEY) };
    return [{ key: KEY, label: 'internet gateway', props, needs: keysOf(props.vpcId) }];
  },

  observe: async (context) => (context.cluster.spec.network.vpcId ? [] : observeEc2(context, KEY, internetGateways)),

  diff: (context, { props }, { item, tags }) => [
    ...changes(attachedTo(item) !== knownValue(context, props.vpcId) && 'it is not attached to the VPC'),
    ...tagDifferences(context, props.tags, tags),
  ],

  ensure(context, desired) {
    const { tags } = desired.props;
    const VpcId = requiredValue(context, desired.props.vpcId);
    const creation = ec2Creation(context, internetGateways, { key: KEY, tags }, async () => {
      const input = { TagSpecifications: tagSpecifications('internet-gateway', tags) };
      return (await ec2().send(new CreateInternetGatewayCommand(input))).InternetGateway;
    });
    return createOnce(context, desired, creation, async (seen) => {
      if (attachedTo(seen.item) !== VpcId) {
        const attach = ec2().send(new AttachInternetGatewayCommand({ InternetGatewayId: seen.id, VpcId }));
        if (!(await unless(attach, 'Resource.AlreadyAssociated')))
          return pending(`${seen.label} to attach to ${VpcId}`);
      }
      await syncEc2Tags(context, tags, seen);
      return done;
    });
  },

  remove(context, seen) {
    // A read may not show the attachment yet, so the stored VPC stands in.
    const VpcId = seen.item.Attachments?.[0]?.VpcId ?? context.state.vpc?.id;
    const detachAndDelete = async (): Promise<void> => {
      if (VpcId) {
        const detach = ec2().send(new DetachInternetGatewayCommand({ InternetGatewayId: seen.id, VpcId }));
        await unless(detach, 'Gateway.NotAttached', 'InvalidVpcID.NotFound');
      }
      await ec2().send(new DeleteInternetGatewayCommand({ InternetGatewayId: seen.id }));
    };
    return removeUnlessBlocked(context, seen, detachAndDelete, async () =>
      VpcId ? foreignInterfaces(context, filter('vpc-id', VpcId)) : [],
    );
  },

  removeAfter: ['instance-group', 'network-interface', 'nat-gateway', 'load-balancer', 'kubernetes-load-balancer'],

  permissions: (stack) => ({
    observe: [anywhere('ec2:DescribeInternetGateways')],
    ensure: [
      createsTagged(stack, 'ec2:CreateInternetGateway'),
      onOwned(stack, 'ec2:AttachInternetGateway'),
      ...ec2Tagging(stack),
    ],
    remove: [onOwned(stack, 'ec2:DetachInternetGateway', 'ec2:DeleteInternetGateway'), blockerPermission],
  }),
};
