// The clusters that the faults strike. Each sets up what it borrows, and gives its spec.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import type { Clients } from '../../local-cloud/endpoint/clients';
import { hostedZone } from '../resources/network/fixtures';

/** The stack must allow it. */
export const POLICY = 'arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess';

async function natAndDns(aws: Clients) {
  await hostedZone(aws, 'example.com');
  return {
    dns: { provider: 'route53', zone: 'example.com' },
    api: { auditLogs: {} },
    workers: [{ name: 'default', min: 1, max: 1 }],
    iam: { serviceAccounts: [{ namespace: 'web', name: 'app', policyArns: [POLICY] }] },
  };
}

async function privateBorrowedNetwork(aws: Clients) {
  const { ec2 } = aws;
  const { spec } = parse(readFileSync(join(__dirname, '../../examples/private-borrowed-network.yaml'), 'utf8'));
  const { VpcId } = (await ec2.createVpc({ CidrBlock: '10.20.0.0/16' })).Vpc;
  await ec2.modifyVpcAttribute({ VpcId, EnableDnsHostnames: { Value: true } });
  const { TransitGatewayId } = (await ec2.createTransitGateway({})).TransitGateway;
  const { RouteTableId } = (await ec2.createRouteTable({ VpcId })).RouteTable;
  await ec2.createRoute({ RouteTableId, DestinationCidrBlock: '0.0.0.0/0', TransitGatewayId });
  spec.network.vpcId = VpcId;
  for (const [index, subnet] of spec.network.subnets.entries()) {
    const made = await ec2.createSubnet({ VpcId, AvailabilityZone: subnet.zone, CidrBlock: `10.20.${index}.0/24` });
    subnet.id = made.Subnet.SubnetId;
    await ec2.associateRouteTable({ RouteTableId, SubnetId: subnet.id });
  }
  await hostedZone(aws, spec.dns.zone, VpcId);
  return spec;
}

/** The sample takes the last. */
export const SCENARIOS = { 'private, borrowed network': privateBorrowedNetwork, 'NAT and DNS': natAndDns };

/** Only for the kinds of resource that neither of those has. */
export async function publicMachines(aws: Clients) {
  // The zone belongs to another VPC, so the cluster has to associate its own.
  await hostedZone(aws, 'corp.example', (await aws.ec2.createVpc({ CidrBlock: '10.21.0.0/16' })).Vpc.VpcId);
  return {
    network: { egress: 'public', additionalCidrs: ['10.1.0.0/16'] },
    dns: { provider: 'route53', zone: 'corp.example', private: true },
    workers: [{ name: 'default', min: 1, max: 1 }],
  };
}
