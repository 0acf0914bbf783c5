// How each kind of network resource is read from EC2.
import {
  type Address,
  DescribeAddressesCommand,
  DescribeInternetGatewaysCommand,
  DescribeNatGatewaysCommand,
  DescribeNetworkInterfacesCommand,
  DescribeRouteTablesCommand,
  DescribeSecurityGroupsCommand,
  DescribeSubnetsCommand,
  DescribeVpcEndpointsCommand,
  DescribeVpcsCommand,
  type InternetGateway,
  type NatGateway,
  type NetworkInterface,
  type RouteTable,
  type SecurityGroup,
  type Subnet,
  type Vpc,
  type VpcEndpoint,
} from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import type { Ec2Kind } from '../shared/ec2-kind';

export const vpcs: Ec2Kind<Vpc> = {
  noun: 'VPC',
  async page({ ids, ...query }) {
    const reply = await ec2().send(new DescribeVpcsCommand({ ...query, VpcIds: ids }));
    return { items: reply.Vpcs, next: reply.NextToken };
  },
  idOf: (item) => item.VpcId,
  tagsOf: (item) => item.Tags,
};

export const subnets: Ec2Kind<Subnet> = {
  noun: 'subnet',
  async page({ ids, ...query }) {
    const reply = await ec2().send(new DescribeSubnetsCommand({ ...query, SubnetIds: ids }));
    return { items: reply.Subnets, next: reply.NextToken };
  },
  idOf: (item) => item.SubnetId,
  tagsOf: (item) => item.Tags,
};

export const internetGateways: Ec2Kind<InternetGateway> = {
  noun: 'internet gateway',
  async page({ ids, ...query }) {
    const reply = await ec2().send(new DescribeInternetGatewaysCommand({ ...query, InternetGatewayIds: ids }));
    return { items: reply.InternetGateways, next: reply.NextToken };
  },
  idOf: (item) => item.InternetGatewayId,
  tagsOf: (item) => item.Tags,
};

export const addresses: Ec2Kind<Address> = {
  noun: 'Elastic IP address',
  async page({ ids, Filters }) {
    const reply = await ec2().send(new DescribeAddressesCommand({ Filters, AllocationIds: ids }));
    return { items: reply.Addresses };
  },
  idOf: (item) => item.AllocationId,
  tagsOf: (item) => item.Tags,
};

export const natGateways: Ec2Kind<NatGateway> = {
  noun: 'NAT gateway',
  async page({ ids, Filters, NextToken }) {
    const reply = await ec2().send(new DescribeNatGatewaysCommand({ Filter: Filters, NextToken, NatGatewayIds: ids }));
    return { items: reply.NatGateways, next: reply.NextToken };
  },
  idOf: (item) => item.NatGatewayId,
  tagsOf: (item) => item.Tags,
  // A failed gateway holds nothing and costs nothing, and AWS drops it by itself.
  isGone: ({ State }) => State === 'deleted' || State === 'failed',
  // One that is wrongly thought gone still holds its address, so a teardown cannot end without it.
  forgetsSilently: true,
};

export const routeTableKind: Ec2Kind<RouteTable> = {
  noun: 'route table',
  async page({ ids, ...query }) {
    const reply = await ec2().send(new DescribeRouteTablesCommand({ ...query, RouteTableIds: ids }));
    return { items: reply.RouteTables, next: reply.NextToken };
  },
  idOf: (item) => item.RouteTableId,
  tagsOf: (item) => item.Tags,
};

/** EC2 answers in lower case, whatever the SDK's type says. */
export const endpointState = ({ State }: VpcEndpoint): string | undefined => State?.toLowerCase();

export const vpcEndpoints: Ec2Kind<VpcEndpoint> = {
  noun: 'VPC endpoint',
  async page({ ids, ...query }) {
    const reply = await ec2().send(new DescribeVpcEndpointsCommand({ ...query, VpcEndpointIds: ids }));
    return { items: reply.VpcEndpoints, next: reply.NextToken };
  },
  idOf: (item) => item.VpcEndpointId,
  tagsOf: (item) => item.Tags,
  isGone: (item) => endpointState(item) === 'deleted',
};

export const securityGroups: Ec2Kind<SecurityGroup> = {
  noun: 'security group',
  async page({ ids, ...query }) {
    const reply = await ec2().send(new DescribeSecurityGroupsCommand({ ...query, GroupIds: ids }));
    return { items: reply.SecurityGroups, next: reply.NextToken };
  },
  idOf: (item) => item.GroupId,
  tagsOf: (item) => item.Tags,
};

export const networkInterfaces: Ec2Kind<NetworkInterface> = {
  noun: 'network interface',
  async page({ ids, ...query }) {
    const reply = await ec2().send(new DescribeNetworkInterfacesCommand({ ...query, NetworkInterfaceIds: ids }));
    return { items: reply.NetworkInterfaces, next: reply.NextToken };
  },
  idOf: (item) => item.NetworkInterfaceId,
  tagsOf: (item) => item.TagSet,
};
