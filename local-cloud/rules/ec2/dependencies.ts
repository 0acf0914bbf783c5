// Sources: SDK DeleteSubnet, DeleteSecurityGroup, DeleteVpc, DetachInternetGateway, ReleaseAddress.
import { unless } from '../../../lib/aws/errors';
import { list } from '../../endpoint/call';
import { AwsError, succeeded } from '../../endpoint/reply';
import { guard, type Rule, type RuleContext } from '../../endpoint/rule';
import { interfacesWhere, internetGatewayOf, requireGroups, where } from './lookups';
import type { ManagedInterfaces } from './managed-interfaces';

function violation(message: string): AwsError {
  return new AwsError('DependencyViolation', message);
}

export function dependencies(context: RuleContext, managed: ManagedInterfaces): Rule[] {
  const { ec2 } = context.moto;
  return [
    {
      service: 'ec2',
      actions: ['DeleteSubnet'],
      async handle(call, next) {
        const id = call.params.SubnetId;
        if ((await interfacesWhere(context, 'subnet-id', id)).length > 0) {
          throw violation(`The subnet '${id}' has dependencies and cannot be deleted.`);
        }
        const { RouteTables = [] } = await ec2.describeRouteTables(where('association.subnet-id', id));
        const link = RouteTables.flatMap((table) => table.Associations ?? []).find(({ SubnetId }) => SubnetId === id);
        const reply = await next(call);
        if (link && succeeded(reply)) {
          // The route table's removal may have undone the link meanwhile.
          const unlink = ec2.disassociateRouteTable({ AssociationId: link.RouteTableAssociationId });
          await unless(unlink, 'InvalidAssociationID.NotFound');
        }
        return reply;
      },
    },

    guard('ec2', ['DeleteSecurityGroup'], async ({ params: { GroupId: id } }) => {
      const { SecurityGroups = [] } = await ec2.describeSecurityGroups({});
      const group = SecurityGroups.find(({ GroupId }) => GroupId === id);
      if (!group) return;
      if (group.GroupName === 'default') {
        throw new AwsError('CannotDelete', `the specified group: "${id}" name: "default" cannot be deleted by a user`);
      }
      const named = SecurityGroups.filter((other) => other !== group)
        .flatMap((other) => [...(other.IpPermissions ?? []), ...(other.IpPermissionsEgress ?? [])])
        .some((rule) => rule.UserIdGroupPairs?.some(({ GroupId }) => GroupId === id));
      if (named || (await interfacesWhere(context, 'group-id', id)).length > 0) {
        throw violation(`resource ${id} has a dependent object`);
      }
    }),

    guard('ec2', ['DeleteVpc'], async ({ params: { VpcId: id } }) => {
      const { SecurityGroups = [] } = await ec2.describeSecurityGroups(where('vpc-id', id));
      if (SecurityGroups.some(({ GroupName }) => GroupName !== 'default') || (await internetGatewayOf(context, id))) {
        throw violation(`The vpc '${id}' has dependencies and cannot be deleted.`);
      }
    }),

    guard('ec2', ['DetachInternetGateway'], async ({ params: { VpcId: id } }) => {
      const mapped = (await interfacesWhere(context, 'vpc-id', id)).some(
        ({ Association, NetworkInterfaceId = '' }) =>
          Association?.PublicIp || managed.holders.get(NetworkInterfaceId)?.isPublic,
      );
      if (mapped) {
        throw violation(`Network ${id} has some mapped public address(es). Please unmap those before detaching.`);
      }
    }),

    guard('ec2', ['ReleaseAddress'], async ({ params: { AllocationId: id } }) => {
      const [address] = (await ec2.describeAddresses(where('allocation-id', id))).Addresses ?? [];
      if (address?.AssociationId)
        throw new AwsError('InvalidIPAddress.InUse', `Address ${address.PublicIp} is in use.`);
    }),

    guard('ec2', ['DisassociateAddress'], async ({ params: { AssociationId: id } }) => {
      const [address] = (await ec2.describeAddresses(where('association-id', id))).Addresses ?? [];
      if (managed.holders.has(address?.NetworkInterfaceId ?? '')) {
        throw new AwsError('AuthFailure', 'You do not have permission to access the specified resource.');
      }
    }),

    guard('ec2', ['AssociateAddress'], async ({ params: { NetworkInterfaceId: id } }) => {
      const [target] = id ? await interfacesWhere(context, 'network-interface-id', id) : [];
      if (target && !(await internetGatewayOf(context, target.VpcId))) {
        throw new AwsError('Gateway.NotAttached', `Network ${target.VpcId} is not attached to any internet gateway`);
      }
    }),

    guard('ec2', ['CreateNetworkInterface'], ({ params }) => requireGroups(context, list(params, 'SecurityGroupId'))),

    guard('ec2', ['DeleteNetworkInterface'], async ({ params: { NetworkInterfaceId: id = '' } }) => {
      const [found] = await interfacesWhere(context, 'network-interface-id', id);
      if (found?.Status === 'in-use' || managed.holders.has(id)) {
        throw new AwsError('InvalidNetworkInterface.InUse', `The network interface '${id}' is currently in use.`);
      }
    }),
  ];
}
