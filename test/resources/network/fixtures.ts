import { resolveDns } from '../../../lib/inspect/preflight/dns';
import { noFindings } from '../../../lib/inspect/preflight/findings';
import { resolveNetwork } from '../../../lib/inspect/preflight/network';
import { changesAmong } from '../../../lib/inspect/validation/changes';
import { dnsResources } from '../../../lib/resources/dns';
import { kubernetesResources } from '../../../lib/resources/kubernetes';
import { loadBalancerResources } from '../../../lib/resources/load-balancer';
import { networkResources } from '../../../lib/resources/network';
import { memberGroups, subnetsOfGroup } from '../../../lib/spec/groups';
import { addressAt } from '../../../lib/spec/values/cidr';
import { contextOf, converge, recordOf, tearDown, testStack } from '../../support/resources';

export const RESOURCES = [...networkResources, ...loadBalancerResources, ...dnsResources, ...kubernetesResources];

/** The endpoint's time scale that matches the pace of `apply` and `destroy`. */
export const TIME_SCALE = 200;
const PACE = { secondMs: 1000 / TIME_SCALE };

export const inputOf = (record) => ({ ...record, stack: testStack, bucket: contextOf(record).bucket });

/** Runs the network's half of preflight, and gives each member the address that its interface would have. */
export async function resolve(record) {
  const findings = noFindings();
  const network = await resolveNetwork(inputOf(record), findings);
  const dns = await resolveDns(inputOf(record), findings);
  if (findings.problems.length) throw new Error(JSON.stringify(findings.problems));
  record.resolved = { ...network, dns };
  for (const member of memberGroups(record.spec)) {
    const [subnet] = subnetsOfGroup(record.spec, member, network.subnets);
    record.state[`network-interface/${member.name}`] = { address: addressAt(subnet.cidr, 10 + member.memberIndex) };
  }
  return record;
}

export const apply = (record) => converge(RESOURCES, record, PACE);
export const destroy = (record, options = {}) => tearDown(RESOURCES, record, { ...PACE, ...options });
export const drift = (record) => changesAmong(RESOURCES, contextOf(record));

export async function create(spec = {}, fields = {}) {
  const record = await resolve(recordOf(spec, fields));
  await apply(record);
  return record;
}

export async function update(record, spec) {
  record.spec = recordOf(spec).spec;
  return apply(await resolve(record));
}

export const tagged = (ResourceType, tags) => [
  { ResourceType, Tags: Object.entries(tags).map(([Key, Value]) => ({ Key, Value })) },
];

/** Repeats a check until reads have caught up. */
export async function eventually(check) {
  for (const deadline = Date.now() + 30_000; ; ) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await new Promise((resume) => setTimeout(resume, 50));
    }
  }
}

/** A company's VPC in us-east-1a: a public subnet, a private one behind a NAT gateway, and one with no way out. */
export async function theirVpc({ ec2 }, octets = '172.20') {
  const VpcId = (await ec2.createVpc({ CidrBlock: `${octets}.0.0/16` })).Vpc.VpcId;
  await ec2.modifyVpcAttribute({ VpcId, EnableDnsHostnames: { Value: true } });
  const { InternetGatewayId } = (await ec2.createInternetGateway({})).InternetGateway;
  await ec2.attachInternetGateway({ VpcId, InternetGatewayId });
  const subnet = async (third, target) => {
    const input = { VpcId, AvailabilityZone: 'us-east-1a', CidrBlock: `${octets}.${third}.0/24` };
    const { SubnetId } = (await ec2.createSubnet({ ...input, TagSpecifications: tagged('subnet', { team: 'net' }) }))
      .Subnet;
    const { RouteTableId } = (await ec2.createRouteTable({ VpcId })).RouteTable;
    await ec2.associateRouteTable({ RouteTableId, SubnetId });
    if (target) await ec2.createRoute({ RouteTableId, DestinationCidrBlock: '0.0.0.0/0', ...target });
    return SubnetId;
  };
  const publicId = await subnet(0, { GatewayId: InternetGatewayId });
  const { AllocationId } = await ec2.allocateAddress({ Domain: 'vpc' });
  const natId = (await ec2.createNatGateway({ SubnetId: publicId, AllocationId })).NatGateway.NatGatewayId;
  await eventually(async () => {
    expect((await ec2.describeNatGateways({ NatGatewayIds: [natId] })).NatGateways[0].State).toBe('available');
  });
  const privateId = await subnet(1, { NatGatewayId: natId });
  return { vpcId: VpcId, publicId, privateId, isolatedId: await subnet(2), natId };
}

let references = 0;

export async function hostedZone({ route53 }, Name, VPCId?) {
  const inVpc = VPCId && {
    VPC: { VPCId, VPCRegion: 'us-east-1' },
    HostedZoneConfig: { PrivateZone: true, Comment: 'theirs' },
  };
  const { HostedZone } = await route53.createHostedZone({ Name, CallerReference: `zone-${references++}`, ...inVpc });
  return HostedZone.Id.replace('/hostedzone/', '');
}

export function putRecord({ route53 }, HostedZoneId, Name) {
  const ResourceRecordSet = { Name, Type: 'A', TTL: 60, ResourceRecords: [{ Value: '192.0.2.1' }] };
  return route53.changeResourceRecordSets({
    HostedZoneId,
    ChangeBatch: { Changes: [{ Action: 'UPSERT', ResourceRecordSet }] },
  });
}
