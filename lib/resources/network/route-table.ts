import {
  AssociateRouteTableCommand,
  CreateRouteTableCommand,
  DeleteRouteTableCommand,
  DisassociateRouteTableCommand,
  ReplaceRouteTableAssociationCommand,
  type RouteTable,
  type RouteTableAssociation,
} from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { unless } from '../../aws/errors';
import { createOnce } from '../shared/create-once';
import { changes } from '../shared/differences';
import { type Ec2Seen, ec2Creation, filter, findEc2, listEc2, observeEc2, tagSpecifications } from '../shared/ec2-kind';
import { together } from '../shared/pages';
import { anywhere, createsTagged, ec2Tagging, onEc2Types, onOwned } from '../shared/permissions';
import { keysOf, knownValue, requiredValue } from '../shared/refs';
import { removeUnlessBlocked } from '../shared/removal';
import { done, pending, type Ref, type Resource } from '../shared/resource';
import { syncEc2Tags, tagDifferences } from '../shared/tag-sync';
import { CLUSTER_ID_TAG, ownerTags } from '../shared/tags';
import { routeTableKind, subnets } from './kinds';
import { routeTables } from './layout';
import { subnetRef, vpcRef } from './refs';

export interface RouteTableProps {
  vpcId: Ref | string;
  subnetIds: (Ref | string)[];
  tags: Record<string, string>;
}

export function associationOf(table: RouteTable, subnetId: string | undefined): RouteTableAssociation | undefined {
  return table.Associations?.find(
    ({ SubnetId, AssociationState }) =>
      SubnetId && SubnetId === subnetId && (AssociationState?.State ?? 'associated') === 'associated',
  );
}

/** A subnet with no table of its own uses the VPC's main one. */
export function tableOfSubnet(tables: RouteTable[], subnetId: string | undefined): RouteTable | undefined {
  return (
    tables.find((each) => associationOf(each, subnetId)) ??
    tables.find((each) => each.Associations?.some(({ Main }) => Main))
  );
}

/** False while reads do not yet show which table has the subnet. */
async function associate(RouteTableId: string, SubnetId: string): Promise<boolean> {
  const call = ec2().send(new AssociateRouteTableCommand({ RouteTableId, SubnetId }));
  if (await unless(call, 'Resource.AlreadyAssociated')) return true;

  const [holder] = await listEc2(routeTableKind, [filter('association.subnet-id', SubnetId)]);
  const AssociationId = holder && associationOf(holder.item, SubnetId)?.RouteTableAssociationId;
  if (!AssociationId) return false;
  if (holder.id !== RouteTableId)
    await ec2().send(new ReplaceRouteTableAssociationCommand({ AssociationId, RouteTableId }));
  return true;
}

export const routeTable: Resource<RouteTableProps, Ec2Seen<RouteTable>> = {
  kind: 'route-table',

  desired: (cluster) =>
    routeTables(cluster).map((table) => {
      const key = `route-table/${table.name}`;
      const vpcId = vpcRef(cluster);
      const subnetIds = table.subnets.map((subnet) => subnetRef(cluster, subnet));
      return {
        key,
        label: `route table of ${table.serves}`,
        props: { vpcId, subnetIds, tags: ownerTags(cluster, key) },
        needs: keysOf(vpcId, ...subnetIds),
      };
    }),

  observe: (context) => observeEc2(context, 'route-table', routeTableKind),

  diff: (context, { props }, { item, tags }) => [
    ...props.subnetIds
      .map((subnet) => knownValue(context, subnet))
      .flatMap((id) => changes(!associationOf(item, id) && `${id ?? 'a new subnet'} is not associated`)),
    ...tagDifferences(context, props.tags, tags),
  ],

  ensure(context, desired) {
    const { key, props } = desired;
    const creation = ec2Creation(
      context,
      routeTableKind,
      { key, tags: props.tags, repeatable: true },
      async (token) => {
        const command = new CreateRouteTableCommand({
          VpcId: requiredValue(context, props.vpcId),
          ClientToken: token,
          TagSpecifications: tagSpecifications('route-table', props.tags),
        });
        return (await ec2().send(command)).RouteTable;
      },
    );
    return createOnce(context, desired, creation, async (seen) => {
      const loose = props.subnetIds
        .map((id) => requiredValue(context, id))
        .filter((id) => !associationOf(seen.item, id));
      const associated = await together(loose.map((id) => associate(seen.id, id)));
      await syncEc2Tags(context, props.tags, seen);
      return associated.every(Boolean) ? done : pending(`the subnets to be associated with ${seen.label}`);
    });
  },

  async remove(context, seen) {
    const foreign: string[] = [];
    const detachAndDelete = async (): Promise<void> => {
      for (const { SubnetId, RouteTableAssociationId: AssociationId } of seen.item.Associations ?? []) {
        const owner = SubnetId && (await findEc2(subnets, SubnetId));
        // Taking the table from someone else's subnet would change where its traffic goes.
        if (owner && owner.tags[CLUSTER_ID_TAG] !== context.cluster.id) foreign.push(owner.label);
        else
          await unless(
            ec2().send(new DisassociateRouteTableCommand({ AssociationId })),
            'InvalidAssociationID.NotFound',
          );
      }
      await ec2().send(new DeleteRouteTableCommand({ RouteTableId: seen.id }));
    };
    return removeUnlessBlocked(context, seen, detachAndDelete, async () => foreign.map((label) => ({ label })));
  },

  removeAfter: ['route', 's3-endpoint'],

  permissions: (stack) => ({
    observe: [anywhere('ec2:DescribeRouteTables')],
    ensure: [
      createsTagged(stack, 'ec2:CreateRouteTable'),
      onEc2Types(stack, ['vpc'], 'ec2:CreateRouteTable'),
      onOwned(stack, 'ec2:AssociateRouteTable', 'ec2:ReplaceRouteTableAssociation'),
      ...ec2Tagging(stack),
    ],
    remove: [anywhere('ec2:DescribeSubnets'), onOwned(stack, 'ec2:DisassociateRouteTable', 'ec2:DeleteRouteTable')],
  }),
};
