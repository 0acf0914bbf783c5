import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '../../lib/package-root';
import { hostedZone, theirVpc } from '../resources/network/fixtures';

const FOLDER = join(packageRoot(), 'examples');
export const EXAMPLES = readdirSync(FOLDER).filter((name) => name.endsWith('.yaml'));
export const POD_POLICY = 'arn:aws:iam::123456789012:policy/pods';

/** The example's text, after making what it borrows and putting in those ids. */
export async function exampleIn(aws, name: string) {
  let text = readFileSync(join(FOLDER, name), 'utf8');
  if (!text.includes('vpcId:')) return text;
  const { vpcId: VpcId, natId } = await theirVpc(aws, '10.20');
  const { RouteTableId } = (await aws.ec2.createRouteTable({ VpcId })).RouteTable;
  await aws.ec2.createRoute({ RouteTableId, DestinationCidrBlock: '0.0.0.0/0', NatGatewayId: natId });
  for (const [index, [, zone, id]] of [...text.matchAll(/zone: ([\w-]+),.* id: (subnet-\w+)/g)].entries()) {
    const input = { VpcId, AvailabilityZone: zone, CidrBlock: `10.20.${10 + index}.0/24` };
    const { SubnetId } = (await aws.ec2.createSubnet(input)).Subnet;
    await aws.ec2.associateRouteTable({ RouteTableId, SubnetId });
    text = text.replace(id, SubnetId);
  }
  await hostedZone(aws, 'internal.example.com', VpcId);
  return text.replace(/vpc-\w+/, VpcId);
}

/** What the examples leave out. */
export const WIDE = {
  tags: { 'cost centre': 'R+D / Zürich', for: 'tests' },
  network: {
    cidr: '10.1.0.0/16',
    additionalCidrs: ['10.2.0.0/16'],
    egress: 'single-nat',
    cni: 'calico',
    subnets: [
      { zone: 'us-east-1a', type: 'public', cidr: '10.1.0.0/24' },
      { zone: 'us-east-1a', type: 'private', cidr: '10.2.0.0/20' },
    ],
  },
  api: { loadBalancer: 'both', allowedCidrs: ['192.0.2.0/24'] },
  dns: { provider: 'route53', zone: 'corp.example', private: true },
  iam: {
    serviceAccounts: [
      { namespace: 'a-b', name: 'c', policyArns: [POD_POLICY] },
      { namespace: 'a', name: 'b-c', policyArns: [POD_POLICY] },
    ],
  },
  workers: [
    {
      name: 'data',
      instanceTypes: ['m5.large', 'm5.xlarge'],
      min: 1,
      max: 2,
      policyArns: [POD_POLICY],
      volumes: [{ size: 50, mountPath: '/data', iops: 4000, throughput: 200 }],
      files: [{ path: '/etc/token', content: 'a-users-secret' }],
      userData: 'echo a-users-secret',
    },
  ],
};

export async function wideSpec(aws) {
  const { VpcId } = (await aws.ec2.createVpc({ CidrBlock: '172.21.0.0/16' })).Vpc;
  await hostedZone(aws, 'corp.example', VpcId);
  const Statement = [{ Effect: 'Allow', Action: 's3:GetObject', Resource: '*' }];
  await aws.iam.createPolicy({
    PolicyName: 'pods',
    PolicyDocument: JSON.stringify({ Version: '2012-10-17', Statement }),
  });
  return JSON.stringify({ metadata: { name: 'wide' }, spec: WIDE });
}
