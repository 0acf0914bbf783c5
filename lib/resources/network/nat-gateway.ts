import { CreateNatGatewayCommand, DeleteNatGatewayCommand, type NatGateway } from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { createOnce, secondsSince } from '../shared/create-once';
import { changes } from '../shared/differences';
import { type Ec2Kind, type Ec2Seen, ec2Creation, lookUp, observeEc2, tagSpecifications } from '../shared/ec2-kind';
import { anywhere, createsTagged, ec2Tagging, onEc2Types, onOwned } from '../shared/permissions';
import { keysOf, requiredValue } from '../shared/refs';
import { removeUnlessBlocked } from '../shared/removal';
import { type Context, done, type Outcome, pending, type Ref, type Resource, ref } from '../shared/resource';
import { syncEc2Tags, tagDifferences } from '../shared/tag-sync';
import { ownerTags } from '../shared/tags';
import { natGateways } from './kinds';
import { natHosts, ownsInternetGateway } from './layout';
import { afterFailure, takeOverRoutes } from './nat-retry';
import { subnetRef } from './refs';

export interface NatGatewayProps {
  subnetId: Ref | string;
  allocationId: Ref;
  tags: Record<string, string>;
}

/** No gateway is known to have come up sooner, so polls before then are few. */
const EARLIEST_SECONDS = 80;

/** A failed gateway must be seen by id, to report its cause. */
const withFailed: Ec2Kind<NatGateway> = { ...natGateways, isGone: ({ State }) => State === 'deleted' };

function stillComing(context: Context, { label, item }: Ec2Seen<NatGateway>): Outcome {
  const waited = secondsSince(context, 'pendingSince');
  const next = Math.max(3, Math.min(waited + 3, EARLIEST_SECONDS - waited));
  return pending(`${label} to be available (it is ${item.State})`, next);
}

export const natGateway: Resource<NatGatewayProps, Ec2Seen<NatGateway>> = {
  kind: 'nat-gateway',

  desired: (cluster) =>
    natHosts(cluster).map((host) => {
      const key = `nat-gateway/${host.zone}`;
      const subnetId = subnetRef(cluster, host);
      const allocationId = ref(`nat-address/${host.zone}`);
      return {
        key,
        label: `NAT gateway in ${host.zone}`,
        props: { subnetId, allocationId, tags: ownerTags(cluster, key) },
        // Without an attached internet gateway the call succeeds, and the gateway fails later.
        needs: [...keysOf(subnetId, allocationId), ...(ownsInternetGateway(cluster) ? ['internet-gateway'] : [])],
      };
    }),

  observe: (context) => observeEc2(context, 'nat-gateway', natGateways),

  diff: (context, { props }, { item, tags }) => [
    ...changes(item.State !== 'available' && `it is ${item.State}`),
    ...tagDifferences(context, props.tags, tags),
  ],

  ensure(context, desired) {
    const { key, props } = desired;
    const creation = ec2Creation(context, natGateways, { key, tags: props.tags, repeatable: true }, async (token) => {
      const command = new CreateNatGatewayCommand({
        SubnetId: requiredValue(context, props.subnetId),
        AllocationId: requiredValue(context, props.allocationId),
        ClientToken: token,
        TagSpecifications: tagSpecifications('natgateway', props.tags),
      });
      return (await ec2().send(command)).NatGateway;
    });
    return createOnce(context, desired, { ...creation, byId: (id) => lookUp(withFailed, id) }, async (seen) => {
      const { State } = seen.item;
      if (State === 'failed') return afterFailure(context, desired, seen);
      if (State !== 'available') return stillComing(context, seen);
      await takeOverRoutes(context, seen.id);
      await syncEc2Tags(context, props.tags, seen);
      return done;
    });
  },

  async remove(context, seen) {
    if (seen.item.State === 'deleting') return pending(`${seen.label} to be deleted`, 5);
    return removeUnlessBlocked(context, seen, () => ec2().send(new DeleteNatGatewayCommand({ NatGatewayId: seen.id })));
  },

  removeAfter: [],

  permissions: (stack) => ({
    observe: [anywhere('ec2:DescribeNatGateways')],
    ensure: [
      createsTagged(stack, 'ec2:CreateNatGateway'),
      onEc2Types(stack, ['vpc', 'subnet'], 'ec2:CreateNatGateway'),
      onOwned(stack, 'ec2:CreateNatGateway', 'ec2:ReplaceRoute'),
      anywhere('ec2:DescribeRouteTables'),
      ...ec2Tagging(stack),
    ],
    remove: [onOwned(stack, 'ec2:DeleteNatGateway')],
  }),
};
