// A gateway endpoint, through which machines reach the bucket before their NAT gateway is up, and free of its charges.
import {
  CreateVpcEndpointCommand,
  DeleteVpcEndpointsCommand,
  ModifyVpcEndpointCommand,
  type VpcEndpoint,
} from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { isDenied } from '../../aws/errors';
import { createOnce } from '../shared/create-once';
import { changes } from '../shared/differences';
import { type Ec2Seen, ec2Creation, observeEc2, tagSpecifications } from '../shared/ec2-kind';
import { anywhere, createsTagged, ec2Tagging, onOwned } from '../shared/permissions';
import { keysOf, knownValue, requiredValue } from '../shared/refs';
import { removeUnlessBlocked } from '../shared/removal';
import { done, pending, type Ref, type Resource, ref } from '../shared/resource';
import { syncEc2Tags, tagDifferences } from '../shared/tag-sync';
import { ownerTags } from '../shared/tags';
import { endpointState, vpcEndpoints } from './kinds';
import { type Network, type RouteTableLayout, routeTables, wantsNat } from './layout';
import { vpcRef } from './refs';

export interface S3EndpointProps {
  vpcId: Ref | string;
  serviceName: string;
  routeTableIds: Ref[];
  tags: Record<string, string>;
}

const KEY = 's3-endpoint';

/** Only where the way out is Slipway's: an endpoint would lead past a user's firewall. */
export function tablesWithEndpoint(network: Network): RouteTableLayout[] {
  if (!network.resolved.s3Endpoint) return [];
  return routeTables(network).filter(({ subnets }) => subnets.every((subnet) => wantsNat(network, subnet)));
}

async function deleteEndpoint(id: string): Promise<void> {
  const { Unsuccessful } = await ec2().send(new DeleteVpcEndpointsCommand({ VpcEndpointIds: [id] }));
  const refusal = Unsuccessful?.[0]?.Error;
  if (refusal) throw Object.assign(new Error(refusal.Message), { name: refusal.Code, call: 'DeleteVpcEndpoints' });
}

export const s3Endpoint: Resource<S3EndpointProps, Ec2Seen<VpcEndpoint>> = {
  kind: KEY,

  desired(cluster) {
    const routeTableIds = tablesWithEndpoint(cluster).map(({ name }) => ref(`route-table/${name}`));
    if (routeTableIds.length === 0) return [];
    const serviceName = `com.amazonaws.${cluster.stack.region}.s3`;
    const props = { vpcId: vpcRef(cluster), serviceName, routeTableIds, tags: ownerTags(cluster, KEY) };
    return [{ key: KEY, label: 'S3 endpoint', props, needs: keysOf(props.vpcId, ...routeTableIds) }];
  },

  async observe(context) {
    const { s3Endpoint } = context.cluster.resolved;
    if (s3Endpoint === undefined) return [];
    // After a refusal there may be one all the same, from a request whose reply was lost.
    return observeEc2(context, KEY, vpcEndpoints).catch((error: unknown) => {
      if (s3Endpoint || !isDenied(error)) throw error;
      return [];
    });
  },

  diff: (context, { props }, { item, tags }) => [
    ...props.routeTableIds
      .map((table) => knownValue(context, table))
      .flatMap((id) =>
        changes(!item.RouteTableIds?.includes(id ?? '') && `${id ?? 'a new route table'} does not use it`),
      ),
    ...tagDifferences(context, props.tags, tags),
  ],

  ensure(context, desired) {
    const { serviceName, tags, ...props } = desired.props;
    const RouteTableIds = props.routeTableIds.map((table) => requiredValue(context, table));
    const creation = ec2Creation(context, vpcEndpoints, { key: KEY, tags, repeatable: true }, async (ClientToken) => {
      const command = new CreateVpcEndpointCommand({
        VpcEndpointType: 'Gateway',
        VpcId: requiredValue(context, props.vpcId),
        ServiceName: serviceName,
        RouteTableIds,
        PrivateDnsEnabled: false,
        ClientToken,
        TagSpecifications: tagSpecifications('vpc-endpoint', tags),
      });
      return (await ec2().send(command)).VpcEndpoint;
    });
    return createOnce(context, desired, creation, async (seen) => {
      const state = endpointState(seen.item);
      if (state !== 'available') return pending(`${seen.label} (${state}) to be available`);
      const AddRouteTableIds = RouteTableIds.filter((id) => !seen.item.RouteTableIds?.includes(id));
      if (AddRouteTableIds.length > 0) {
        await ec2().send(new ModifyVpcEndpointCommand({ VpcEndpointId: seen.id, AddRouteTableIds }));
      }
      await syncEc2Tags(context, tags, seen);
      return done;
    });
  },

  remove: async (context, seen) =>
    endpointState(seen.item) === 'deleting' ? done : removeUnlessBlocked(context, seen, () => deleteEndpoint(seen.id)),

  removeAfter: [],

  permissions: (stack) => ({
    observe: [anywhere('ec2:DescribeVpcEndpoints')],
    ensure: [
      createsTagged(stack, 'ec2:CreateVpcEndpoint'),
      onOwned(stack, 'ec2:CreateVpcEndpoint', 'ec2:ModifyVpcEndpoint'),
      ...ec2Tagging(stack),
    ],
    remove: [onOwned(stack, 'ec2:DeleteVpcEndpoints')],
  }),
};
