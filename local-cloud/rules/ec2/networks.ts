// Sources: SDK CreateRoute, CreateSubnet, AttachInternetGateway, AssociateRouteTable. The error codes are unconfirmed.
import { AwsError } from '../../endpoint/reply';
import { guard, type RuleSet } from '../../endpoint/rule';
import { internetGatewayOf, where } from './lookups';

/** What AWS refuses while a network is being built. */
export const networks: RuleSet = (context) => {
  const { ec2 } = context.moto;
  return [
    guard('ec2', ['CreateRoute', 'ReplaceRoute'], async ({ params: { GatewayId, RouteTableId } }) => {
      if (!GatewayId?.startsWith('igw-')) return;
      const [table] = (await ec2.describeRouteTables(where('route-table-id', RouteTableId))).RouteTables ?? [];
      if (table && (await internetGatewayOf(context, table.VpcId)) !== GatewayId) {
        const message = `route table ${RouteTableId} and network gateway ${GatewayId} belong to different networks`;
        throw new AwsError('InvalidParameterValue', message);
      }
    }),

    guard('ec2', ['AssociateRouteTable'], async ({ params: { SubnetId, RouteTableId } }) => {
      if (!SubnetId) return;
      const [table] = (await ec2.describeRouteTables(where('association.subnet-id', SubnetId))).RouteTables ?? [];
      if (table && table.RouteTableId !== RouteTableId) {
        const message = `the specified association for route table ${RouteTableId} conflicts with an existing association`;
        throw new AwsError('Resource.AlreadyAssociated', message);
      }
    }),

    guard('ec2', ['AttachInternetGateway'], async ({ params: { VpcId, InternetGatewayId } }) => {
      const attached = await internetGatewayOf(context, VpcId);
      if (attached && attached !== InternetGatewayId) {
        throw new AwsError('InvalidParameterValue', `Network ${VpcId} already has an internet gateway attached`);
      }
    }),

    guard('ec2', ['CreateSubnet'], ({ params: { CidrBlock } }) => {
      const prefix = Number(CidrBlock?.split('/')[1]);
      if (prefix < 16 || prefix > 28) throw new AwsError('InvalidSubnet.Range', `The CIDR '${CidrBlock}' is invalid.`);
    }),

    guard('ec2', ['CreateSecurityGroup'], async ({ params: { VpcId } }) => {
      if (VpcId && !(await ec2.describeVpcs(where('vpc-id', VpcId))).Vpcs?.length) {
        throw new AwsError('InvalidVpcID.NotFound', `The vpc ID '${VpcId}' does not exist`);
      }
    }),
  ];
};
