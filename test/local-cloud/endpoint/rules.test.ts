import { paginateDescribeLaunchTemplates, paginateDescribeVolumes } from '@aws-sdk/client-ec2';
import { Pricing } from '@aws-sdk/client-pricing';
import { ServiceQuotas } from '@aws-sdk/client-service-quotas';
import type { Clients } from '../../../local-cloud/endpoint/clients';
import { beyond, listAccount, shapeOf } from '../../support/account';
import { startEndpoint, type TestEndpoint } from '../../support/endpoint';
import { byTag, manualClock, network, refusal, tagged, ubuntu } from './fixtures';

let endpoint: TestEndpoint;
let advance: (seconds: number) => Promise<void>;
let ec2: Clients['ec2'];
let elb: Clients['elb'];
let elbv2: Clients['elbv2'];
let iam: Clients['iam'];
let route53: Clients['route53'];
let s3: Clients['s3'];
let ssm: Clients['ssm'];
const settle = () => advance(2);

beforeAll(async () => {
  endpoint = await startEndpoint();
  advance = manualClock(endpoint.context.clock);
  ({ ec2, elb, elbv2, iam, route53, s3, ssm } = endpoint.clients);
});
afterAll(() => endpoint.stop());

async function launch(settings) {
  const request = { ImageId: await ubuntu(ssm), InstanceType: 't3.medium', MinCount: 1, MaxCount: 1, ...settings };
  return (await ec2.runInstances(request)).Instances[0];
}

async function instancesIn(state, VpcId) {
  const Filters = [
    { Name: 'instance-state-name', Values: [state] },
    { Name: 'vpc-id', Values: [VpcId] },
  ];
  return (await endpoint.context.aws.ec2.describeInstances({ Filters })).Reservations.flatMap((each) => each.Instances);
}

describe('NAT gateways', () => {
  const gateway = async (id) => (await ec2.describeNatGateways({ NatGatewayIds: [id] })).NatGateways[0];

  test('one holds its subnet, address and internet gateway until it is deleted, and leaves nothing', async () => {
    const before = await listAccount();
    const { VpcId, SubnetId, GroupId, InternetGatewayId } = await network(ec2);
    const { AllocationId } = await ec2.allocateAddress({ Domain: 'vpc' });
    const { NatGatewayId, State } = (await ec2.createNatGateway({ SubnetId, AllocationId })).NatGateway;
    const { RouteTableId } = (await ec2.createRouteTable({ VpcId })).RouteTable;
    await ec2.associateRouteTable({ RouteTableId, SubnetId });
    await ec2.createRoute({ RouteTableId, NatGatewayId, DestinationCidrBlock: '0.0.0.0/0' });
    expect(State).toBe('pending');
    await settle();
    expect((await gateway(NatGatewayId)).State).toBe('available');
    expect(Object.keys(beyond(await listAccount(), before))).toEqual(expect.arrayContaining(['natGateways', 'vpcs']));

    await ec2.deleteNatGateway({ NatGatewayId });
    expect((await gateway(NatGatewayId)).State).toBe('deleting');
    expect(await refusal(ec2.deleteSubnet({ SubnetId }))).toBe('DependencyViolation');
    expect(await refusal(ec2.releaseAddress({ AllocationId }))).toBe('InvalidIPAddress.InUse');
    expect(await refusal(ec2.detachInternetGateway({ VpcId, InternetGatewayId }))).toBe('DependencyViolation');

    await settle();
    expect((await gateway(NatGatewayId)).State).toBe('deleted');
    const { Routes } = (await ec2.describeRouteTables({ RouteTableIds: [RouteTableId] })).RouteTables[0];
    expect(Routes.find((route) => route.NatGatewayId).State).toBe('blackhole');
    await ec2.releaseAddress({ AllocationId });
    await ec2.deleteSubnet({ SubnetId });
    await ec2.deleteRouteTable({ RouteTableId });
    expect(await refusal(ec2.deleteVpc({ VpcId }))).toBe('DependencyViolation');
    await ec2.detachInternetGateway({ VpcId, InternetGatewayId });
    await ec2.deleteInternetGateway({ InternetGatewayId });
    expect(await refusal(ec2.deleteVpc({ VpcId }))).toBe('DependencyViolation');
    await ec2.deleteSecurityGroup({ GroupId });
    await ec2.deleteVpc({ VpcId });
    expect(await listAccount()).toEqual(before);
  });

  test('one fails later without an internet gateway, or with an address in use; filters tell them apart', async () => {
    const { VpcId, SubnetId, InternetGatewayId } = await network(ec2, { gateway: false });
    const { AllocationId } = await ec2.allocateAddress({ Domain: 'vpc' });
    const create = async (name) =>
      (await ec2.createNatGateway({ SubnetId, AllocationId, ...tagged('natgateway', name) })).NatGateway.NatGatewayId;
    const early = await create('nat-early');
    await ec2.attachInternetGateway({ VpcId, InternetGatewayId });
    const good = await create('nat-good');
    const second = await create('nat-second');
    await settle();

    expect(await gateway(early)).toMatchObject({ State: 'failed', FailureCode: 'Gateway.NotAttached' });
    expect(await gateway(second)).toMatchObject({ State: 'failed', FailureCode: 'Resource.AlreadyAssociated' });
    const ids = async (Filter) => (await ec2.describeNatGateways({ Filter })).NatGateways.map((n) => n.NatGatewayId);
    expect(await ids(byTag('nat-second'))).toEqual([second]);
    expect(await ids([...byTag('nat-*'), { Name: 'state', Values: ['pending', 'available'] }])).toEqual([good]);
    expect(await refusal(gateway('nat-00000000000000000'))).toBe('NatGatewayNotFound');
  });
});

describe('EC2', () => {
  test('reads lag behind a create, by id and by tag', async () => {
    const { VpcId } = await network(ec2);
    const request = { VpcId, CidrBlock: '10.0.1.0/24', ...tagged('subnet', 'lag') };
    const SubnetIds = [(await ec2.createSubnet(request)).Subnet.SubnetId];
    expect(await refusal(ec2.describeSubnets({ SubnetIds }))).toBe('InvalidSubnetID.NotFound');
    expect((await ec2.describeSubnets({ Filters: byTag('lag') })).Subnets).toEqual([]);
    await settle();
    expect((await ec2.describeSubnets({ Filters: byTag('lag') })).Subnets).toHaveLength(1);
    expect((await ec2.describeSubnets({ SubnetIds })).Subnets).toHaveLength(1);
  });

  test('a client token gives one resource, even to calls at once', async () => {
    const request = { AvailabilityZone: 'us-east-1b', Size: 1, ClientToken: 'once' };
    const volumes = await Promise.all([1, 2, 3].map(() => ec2.createVolume(request)));
    expect(new Set(volumes.map(({ VolumeId }) => VolumeId)).size).toBe(1);
    expect(await refusal(ec2.createVolume({ ...request, Size: 2 }))).toBe('IdempotentParameterMismatch');
  });

  test('a filtered page can be empty, and its token needs the same filters', async () => {
    const volume = { AvailabilityZone: 'us-east-1b', Size: 1, ...tagged('volume', 'paged') };
    for (let count = 0; count < 7; count++) await ec2.createVolume(volume);
    await settle();
    const sizes = [];
    for await (const page of paginateDescribeVolumes({ client: ec2, pageSize: 5 }, { Filters: byTag('paged') })) {
      sizes.push(page.Volumes?.length ?? 0);
    }
    expect(sizes).toEqual([0, 5, 2]);
    const { NextToken } = await ec2.describeVolumes({ Filters: byTag('paged'), MaxResults: 5 });
    expect(await refusal(ec2.describeVolumes({ NextToken, MaxResults: 5 }))).toBe('InvalidPaginationToken');
  });

  test('launch templates are all listed, inherit from a source, and keep their own tags apart', async () => {
    const UserData = Buffer.from('#!/bin/sh').toString('base64');
    for (let count = 0; count < 17; count++) {
      const request = { LaunchTemplateName: `template-${count}`, ...tagged('launch-template', 'many') };
      await ec2.createLaunchTemplate({ ...request, LaunchTemplateData: { UserData, InstanceType: 't3.small' } });
    }
    await settle();
    const templates = [];
    for await (const page of paginateDescribeLaunchTemplates({ client: ec2 }, { Filters: byTag('many') })) {
      templates.push(...page.LaunchTemplates);
    }
    expect(templates).toHaveLength(17);
    const LaunchTemplateName = 'template-0';
    const change = { LaunchTemplateName, SourceVersion: '1', LaunchTemplateData: { InstanceType: 't3.large' } };
    await ec2.createLaunchTemplateVersion(change);
    const { LaunchTemplateVersions } = await ec2.describeLaunchTemplateVersions({
      LaunchTemplateName,
      Versions: ['2'],
    });
    expect(LaunchTemplateVersions[0].LaunchTemplateData).toEqual({ UserData, InstanceType: 't3.large' });
  });

  test("a security group stays while another's rule names it", async () => {
    const { VpcId, GroupId } = await network(ec2);
    const other = await ec2.createSecurityGroup({ VpcId, GroupName: 'other', Description: 'other' });
    const IpPermissions = [{ IpProtocol: '-1', UserIdGroupPairs: [{ GroupId }] }];
    await ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions });
    await ec2.authorizeSecurityGroupIngress({ GroupId: other.GroupId, IpPermissions });
    expect(await refusal(ec2.deleteSecurityGroup({ GroupId }))).toBe('DependencyViolation');
    await ec2.revokeSecurityGroupIngress({ GroupId: other.GroupId, IpPermissions });
    expect(await refusal(ec2.deleteSecurityGroup({ GroupId }))).toBe('no refusal');
  });

  test('a route needs its gateway', async () => {
    const { VpcId, InternetGatewayId } = await network(ec2, { gateway: false });
    const { RouteTableId } = (await ec2.createRouteTable({ VpcId })).RouteTable;
    const route = (target) => refusal(ec2.createRoute({ RouteTableId, DestinationCidrBlock: '0.0.0.0/0', ...target }));
    expect(await route({ GatewayId: InternetGatewayId })).toBe('InvalidParameterValue');
    expect(await route({ NatGatewayId: 'nat-00000000000000000' })).toBe('InvalidNatGatewayID.NotFound');
  });

  test('a network is built by the rules', async () => {
    const { VpcId, SubnetId } = await network(ec2);
    const { InternetGatewayId } = (await ec2.createInternetGateway({})).InternetGateway;
    expect(await refusal(ec2.attachInternetGateway({ VpcId, InternetGatewayId }))).toBe('InvalidParameterValue');
    expect(await refusal(ec2.createSubnet({ VpcId, CidrBlock: '10.0.7.0/29' }))).toBe('InvalidSubnet.Range');
    const associate = async () => {
      const { RouteTableId } = (await ec2.createRouteTable({ VpcId })).RouteTable;
      return refusal(ec2.associateRouteTable({ SubnetId, RouteTableId }));
    };
    expect([await associate(), await associate()]).toEqual(['no refusal', 'Resource.AlreadyAssociated']);
    const orphan = { VpcId: 'vpc-00000000000000000', GroupName: 'g', Description: 'g' };
    expect(await refusal(ec2.createSecurityGroup(orphan))).toBe('InvalidVpcID.NotFound');
  });

  test('an unknown launch template is an error, and a volume cannot shrink', async () => {
    const LaunchTemplateId = 'lt-00000000000000000';
    const notFound = 'InvalidLaunchTemplateId.NotFound';
    expect(await refusal(ec2.describeLaunchTemplates({ LaunchTemplateIds: [LaunchTemplateId] }))).toBe(notFound);
    expect(await refusal(ec2.deleteLaunchTemplate({ LaunchTemplateId }))).toBe(notFound);
    const { VolumeId } = await ec2.createVolume({ AvailabilityZone: 'us-east-1b', Size: 5 });
    expect(await refusal(ec2.modifyVolume({ VolumeId, Size: 4 }))).toBe('InvalidParameterValue');
  });

  test('interfaces get each usable address once', async () => {
    const { VpcId } = await network(ec2);
    const { SubnetId } = (await ec2.createSubnet({ VpcId, CidrBlock: '10.0.9.0/28' })).Subnet;
    const made = await Promise.all(Array.from({ length: 11 }, () => ec2.createNetworkInterface({ SubnetId })));
    const hosts = made.map((each) => Number(each.NetworkInterface.PrivateIpAddress.split('.')[3]));
    expect(hosts.sort((a, b) => a - b)).toEqual([4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14]);
    expect(await refusal(ec2.createNetworkInterface({ SubnetId }))).toBe('InsufficientFreeAddressesInSubnet');
  });
});

describe('instances', () => {
  test('an interface and a volume are held until their instance has ended, and then serve the next', async () => {
    const { VpcId, SubnetId, GroupId } = await network(ec2);
    const { NetworkInterface } = await ec2.createNetworkInterface({ SubnetId, Groups: [GroupId] });
    const { NetworkInterfaceId, PrivateIpAddress } = NetworkInterface;
    const NetworkInterfaces = [{ DeviceIndex: 0, NetworkInterfaceId }];
    const { VolumeId, State } = await ec2.createVolume({ AvailabilityZone: 'us-east-1b', Size: 1 });
    const elsewhere = await ec2.createVolume({ AvailabilityZone: 'us-east-1c', Size: 1 });
    const attach = (InstanceId, id = VolumeId) =>
      refusal(ec2.attachVolume({ InstanceId, VolumeId: id, Device: '/dev/sdf' }));

    const first = await launch({ NetworkInterfaces });
    expect(first).toMatchObject({ SubnetId, PrivateIpAddress, SecurityGroups: [{ GroupId }] });
    expect([State, first.State.Name]).toEqual(['creating', 'pending']);
    expect(await instancesIn('running', VpcId)).toEqual([]);
    expect(await attach(first.InstanceId)).toBe('IncorrectState');
    await settle();
    expect(await attach(first.InstanceId, elsewhere.VolumeId)).toBe('InvalidVolume.ZoneMismatch');
    expect(await attach(first.InstanceId)).toBe('no refusal');

    await ec2.terminateInstances({ InstanceIds: [first.InstanceId] });
    expect(await instancesIn('shutting-down', VpcId)).toHaveLength(1);
    expect(await refusal(launch({ NetworkInterfaces }))).toBe('InvalidNetworkInterface.InUse');
    expect(await refusal(ec2.deleteNetworkInterface({ NetworkInterfaceId }))).toBe('InvalidNetworkInterface.InUse');
    expect(await refusal(ec2.deleteVolume({ VolumeId }))).toBe('VolumeInUse');
    await settle();

    const second = await launch({ NetworkInterfaces });
    await settle();
    expect(second.PrivateIpAddress).toBe(PrivateIpAddress);
    expect(await attach(second.InstanceId)).toBe('no refusal');
    expect(await instancesIn('terminated', VpcId)).toHaveLength(1);
  });

  test('an instance keeps its subnet and group, and its own interface goes with it', async () => {
    const { SubnetId, GroupId } = await network(ec2);
    const one = await launch({ NetworkInterfaces: [{ DeviceIndex: 0, SubnetId, Groups: [GroupId] }] });
    const two = await launch({ SubnetId, SecurityGroupIds: [GroupId] });
    expect(await refusal(ec2.deleteSecurityGroup({ GroupId }))).toBe('DependencyViolation');
    await ec2.terminateInstances({ InstanceIds: [one.InstanceId, two.InstanceId] });
    await settle();
    expect(await refusal(ec2.deleteSecurityGroup({ GroupId }))).toBe('no refusal');
    expect(await refusal(ec2.deleteSubnet({ SubnetId }))).toBe('no refusal');
    expect(await refusal(ec2.terminateInstances({ InstanceIds: [one.InstanceId] }))).toBe('no refusal');
    expect(await refusal(ec2.describeInstances({}))).toBe('no refusal');
  });

  test('a launch checks its image, type and zone', async () => {
    const { SubnetId } = await network(ec2);
    expect(await refusal(launch({ SubnetId, ImageId: 'ami-0123456789abcdef0' }))).toBe('InvalidAMIID.NotFound');
    expect(await refusal(launch({ SubnetId, InstanceType: 't3.enormous' }))).toBe('InvalidParameterValue');
    const ImageId = await ubuntu(ssm, 'arm64');
    expect(await refusal(launch({ SubnetId, ImageId }))).toBe('InvalidParameterValue');
    expect(await refusal(launch({ SubnetId, ImageId, InstanceType: 't4g.medium' }))).toBe('no refusal');

    const { InstanceTypeOfferings } = await ec2.describeInstanceTypeOfferings({
      LocationType: 'availability-zone',
      Filters: [{ Name: 'instance-type', Values: ['t3.medium'] }],
    });
    const offering = InstanceTypeOfferings.map(({ Location }) => Location);
    const zone = [...'abcdef'].map((letter) => `us-east-1${letter}`).find((each) => !offering.includes(each));
    expect(await refusal(launch({ SubnetId: (await network(ec2, { zone })).SubnetId }))).toBe('Unsupported');
  });

  test('a new instance profile is refused for a while', async () => {
    const { SubnetId } = await network(ec2);
    await iam.createInstanceProfile({ InstanceProfileName: 'fresh' });
    const IamInstanceProfile = { Name: 'fresh' };
    await ec2.createLaunchTemplate({ LaunchTemplateName: 'fresh', LaunchTemplateData: { IamInstanceProfile } });
    const group = {
      AutoScalingGroupName: 'g',
      MinSize: 0,
      MaxSize: 0,
      LaunchTemplate: { LaunchTemplateName: 'fresh' },
    };
    await expect(endpoint.clients.autoScaling.createAutoScalingGroup(group)).rejects.toMatchObject({
      name: 'ValidationError',
      message: expect.stringContaining('Invalid IAM Instance Profile'),
    });
    expect(await refusal(launch({ SubnetId, IamInstanceProfile }))).toBe('InvalidParameterValue');
    await settle();
    expect(await refusal(launch({ SubnetId, IamInstanceProfile }))).toBe('no refusal');
  });
});

describe('load balancers', () => {
  test('one provisions, answers a repeat, and holds its network for a while after its deletion', async () => {
    const { VpcId, SubnetId, GroupId, InternetGatewayId } = await network(ec2);
    const Tags = [{ Key: 'owner', Value: 'test' }];
    const request = { Name: 'api', Type: 'network', Subnets: [SubnetId], SecurityGroups: [GroupId], Tags };
    const [{ LoadBalancerArn, State }] = (await elbv2.createLoadBalancer(request)).LoadBalancers;
    expect(State.Code).toBe('provisioning');
    expect(LoadBalancerArn).toContain(':loadbalancer/net/api/');
    expect((await elbv2.describeTags({ ResourceArns: [LoadBalancerArn] })).TagDescriptions[0].Tags).toEqual(Tags);
    expect((await elbv2.createLoadBalancer(request)).LoadBalancers[0].LoadBalancerArn).toBe(LoadBalancerArn);
    const other = elbv2.createLoadBalancer({ ...request, Scheme: 'internal' });
    expect(await refusal(other)).toBe('DuplicateLoadBalancerNameException');

    const group = { Name: 'api', Protocol: 'TCP', Port: 6443, VpcId };
    const [{ TargetGroupArn }] = (await elbv2.createTargetGroup(group)).TargetGroups;
    const listener = {
      LoadBalancerArn,
      Protocol: 'TCP',
      Port: 443,
      DefaultActions: [{ Type: 'forward', TargetGroupArn }],
    };
    await elbv2.createListener(listener);
    expect(await refusal(elbv2.createTargetGroup(group))).toBe('no refusal');
    expect(await refusal(elbv2.createListener(listener))).toBe('no refusal');
    expect(await refusal(elbv2.deleteTargetGroup({ TargetGroupArn }))).toBe('ResourceInUseException');
    await settle();
    expect((await elbv2.describeLoadBalancers({ Names: ['api'] })).LoadBalancers[0].State.Code).toBe('active');

    await elbv2.deleteLoadBalancer({ LoadBalancerArn });
    const Filters = [{ Name: 'subnet-id', Values: [SubnetId] }];
    const [held] = (await ec2.describeNetworkInterfaces({ Filters })).NetworkInterfaces;
    expect(held).toMatchObject({ Status: 'in-use', RequesterManaged: true, InterfaceType: 'network_load_balancer' });
    expect(await refusal(ec2.deleteNetworkInterface(held))).toBe('InvalidNetworkInterface.InUse');
    expect(await refusal(ec2.deleteSecurityGroup({ GroupId }))).toBe('DependencyViolation');
    expect(await refusal(ec2.detachInternetGateway({ VpcId, InternetGatewayId }))).toBe('DependencyViolation');
    await settle();
    expect(await refusal(elbv2.describeTags({ ResourceArns: [LoadBalancerArn] }))).toBe(
      'LoadBalancerNotFoundException',
    );
    expect(await refusal(elbv2.deregisterTargets({ TargetGroupArn, Targets: [{ Id: '10.0.0.9' }] }))).toBe(
      'no refusal',
    );
    await elbv2.deleteTargetGroup({ TargetGroupArn });
    expect(await refusal(elbv2.deleteTargetGroup({ TargetGroupArn }))).toBe('no refusal');
    expect((await elbv2.createLoadBalancer(request)).LoadBalancers[0].LoadBalancerArn).not.toBe(LoadBalancerArn);
  });

  test('a public one needs an internet gateway, and security groups come at creation or never', async () => {
    const { SubnetId, GroupId } = await network(ec2, { gateway: false });
    const request = { Name: 'bare', Type: 'network', Subnets: [SubnetId] };
    expect(await refusal(elbv2.createLoadBalancer(request))).toBe('InvalidSubnetException');
    const [{ LoadBalancerArn }] = (await elbv2.createLoadBalancer({ ...request, Scheme: 'internal' })).LoadBalancers;
    const late = elbv2.setSecurityGroups({ LoadBalancerArn, SecurityGroups: [GroupId] });
    expect(await refusal(late)).toBe('InvalidConfigurationRequestException');
  });

  test('one holds a subnet and a group that it is given later', async () => {
    const { VpcId, SubnetId, GroupId } = await network(ec2);
    const request = { Name: 'growing', Type: 'network', Subnets: [SubnetId], SecurityGroups: [GroupId] };
    const [{ LoadBalancerArn }] = (await elbv2.createLoadBalancer(request)).LoadBalancers;
    const { Subnet } = await ec2.createSubnet({ VpcId, CidrBlock: '10.0.1.0/24', AvailabilityZone: 'us-east-1c' });
    const other = await ec2.createSecurityGroup({ VpcId, GroupName: 'other', Description: 'other' });
    await elbv2.setSubnets({ LoadBalancerArn, Subnets: [SubnetId, Subnet.SubnetId] });
    await elbv2.setSecurityGroups({ LoadBalancerArn, SecurityGroups: [other.GroupId] });
    expect(await refusal(ec2.deleteSubnet(Subnet))).toBe('DependencyViolation');
    expect(await refusal(ec2.deleteSecurityGroup(other))).toBe('DependencyViolation');
    expect(await refusal(ec2.deleteSecurityGroup({ GroupId }))).toBe('no refusal');
  });

  test('a classic one holds its subnet too', async () => {
    const { SubnetId } = await network(ec2);
    const Listeners = [{ Protocol: 'TCP', LoadBalancerPort: 80, InstancePort: 30080 }];
    await elb.createLoadBalancer({ LoadBalancerName: 'service', Listeners, Subnets: [SubnetId] });
    expect(await refusal(ec2.deleteSubnet({ SubnetId }))).toBe('DependencyViolation');
    await elb.deleteLoadBalancer({ LoadBalancerName: 'service' });
    await settle();
    expect(await refusal(ec2.deleteSubnet({ SubnetId }))).toBe('no refusal');
  });
});

describe('Route 53', () => {
  let HostedZoneId: string;
  const record = (Name, Value = '192.0.2.1') => ({ Name, Type: 'A', TTL: 60, ResourceRecords: [{ Value }] });
  const change = (...pairs) => {
    const Changes = pairs.map(([Action, ResourceRecordSet]) => ({ Action, ResourceRecordSet }));
    return route53.changeResourceRecordSets({ HostedZoneId, ChangeBatch: { Changes } });
  };
  const listed = async () =>
    (await route53.listResourceRecordSets({ HostedZoneId })).ResourceRecordSets.filter(({ Type }) => Type === 'A');

  beforeEach(async () => {
    const zone = await route53.createHostedZone({
      Name: 'example.com',
      CallerReference: expect.getState().currentTestName,
    });
    HostedZoneId = zone.HostedZone.Id;
  });

  test('a private zone has each VPC once, and keeps its last', async () => {
    const [first, second] = ['vpc-1', 'vpc-2'].map((VPCId) => ({ VPCId, VPCRegion: 'us-east-1' }));
    const request = { Name: 'corp', CallerReference: 'corp', VPC: first, HostedZoneConfig: { PrivateZone: true } };
    HostedZoneId = (await route53.createHostedZone(request)).HostedZone.Id;
    const add = (VPC) => refusal(route53.associateVPCWithHostedZone({ HostedZoneId, VPC }));
    const remove = (VPC) => refusal(route53.disassociateVPCFromHostedZone({ HostedZoneId, VPC }));
    expect([await add(second), await add(second)]).toEqual(['no refusal', 'ConflictingDomainExists']);
    expect([await remove(second), await remove(second)]).toEqual(['no refusal', 'VPCAssociationNotFound']);
    expect(await remove(first)).toBe('LastVPCAssociation');
  });

  test('a change is pending, then in sync', async () => {
    const { Id } = (await change(['UPSERT', record('api.example.com')])).ChangeInfo;
    expect((await route53.getChange({ Id })).ChangeInfo.Status).toBe('PENDING');
    await settle();
    expect((await route53.getChange({ Id })).ChangeInfo.Status).toBe('INSYNC');
  });

  test.each([
    ['a second create', ['CREATE', record('api.example.com', '192.0.2.2')]],
    ['a delete with other values', ['DELETE', record('api.example.com', '192.0.2.2')]],
    ['a delete of nothing', ['DELETE', record('none.example.com')]],
    ['a name outside the zone', ['UPSERT', record('notexample.com')]],
    ['a CNAME beside an address', ['UPSERT', { ...record('api.example.com', 'example.org'), Type: 'CNAME' }]],
  ])('%s fails its whole batch', async (_, bad) => {
    await change(['CREATE', record('api.example.com')]);
    expect(await refusal(change(['CREATE', record('new.example.com')], bad))).toBe('InvalidChangeBatch');
    expect(await listed()).toEqual([record('api.example.com.')]);
  });

  test('a record is deleted as it was read, and can be created again', async () => {
    const AliasTarget = { HostedZoneId: 'Z1', DNSName: 'balancer.example.org', EvaluateTargetHealth: false };
    const create = ['CREATE', { Name: 'api.example.com', Type: 'A', AliasTarget }];
    await change(create, ['CREATE', record('z.example.com')]);
    await change(['DELETE', (await listed())[0]]);
    expect(await listed()).toHaveLength(1);
    await change(create);
    expect(await listed()).toHaveLength(2);
  });
});

describe('IAM', () => {
  test('a listing keeps to its path and has no tags, and a trust policy comes encoded', async () => {
    const common = { Path: '/listed/', Tags: [{ Key: 'owner', Value: 'test' }] };
    await iam.createInstanceProfile({ InstanceProfileName: 'listed', ...common });
    await iam.createInstanceProfile({ InstanceProfileName: 'unlisted' });
    await iam.createRole({ RoleName: 'listed', AssumeRolePolicyDocument: '{}', ...common });
    const { InstanceProfiles } = await iam.listInstanceProfiles({ PathPrefix: '/listed/' });
    expect(InstanceProfiles.map((each) => [each.InstanceProfileName, each.Tags])).toEqual([['listed', undefined]]);
    expect((await iam.getRole({ RoleName: 'listed' })).Role).toMatchObject({
      AssumeRolePolicyDocument: '%7B%7D',
      ...common,
    });
    const absent = iam.removeRoleFromInstanceProfile({ InstanceProfileName: 'listed', RoleName: 'listed' });
    expect(await refusal(absent)).toBe('NoSuchEntityException');
  });

  test('an identity provider takes another client id', async () => {
    const provider = await iam.createOpenIDConnectProvider({ Url: 'https://issuer.example.com', ClientIDList: ['a'] });
    await iam.addClientIDToOpenIDConnectProvider({ ...provider, ClientID: 'b' });
    expect((await iam.getOpenIDConnectProvider(provider)).ClientIDList).toEqual(['a', 'b']);
  });
});

describe('limits', () => {
  const AssumeRolePolicyDocument = '{}';
  const template = (bytes) => ({
    LaunchTemplateName: `bytes-${bytes}`,
    LaunchTemplateData: { UserData: Buffer.alloc(bytes, 'x').toString('base64') },
  });
  const policy = (PolicyName, size) => {
    const Statement = [{ Effect: 'Allow', Action: 's3:GetObject', Resource: `arn:aws:s3:::${'x'.repeat(size)}` }];
    return { RoleName: 'full', PolicyName, PolicyDocument: JSON.stringify({ Version: '2012-10-17', Statement }) };
  };

  test('names are checked', async () => {
    const role = (RoleName) => refusal(iam.createRole({ RoleName, AssumeRolePolicyDocument }));
    expect(await role('r'.repeat(65))).toBe('ValidationError');
    expect(await role('r'.repeat(64))).toBe('no refusal');
    expect(await role('R'.repeat(64))).toBe('EntityAlreadyExistsException');
    for (const Name of ['n'.repeat(33), 'internal-api', 'a.b', 'api-']) {
      expect(await refusal(elbv2.createLoadBalancer({ Name }))).toBe('ValidationError');
    }
    const group = ec2.createSecurityGroup({ GroupName: 'g', Description: "the cluster's nodes" });
    expect(await refusal(group)).toBe('InvalidParameterValue');
  });

  test('user data, policies and tags have sizes', async () => {
    expect(await refusal(ec2.createLaunchTemplate(template(16_384)))).toBe('no refusal');
    expect(await refusal(ec2.createLaunchTemplate(template(16_385)))).toBe('InvalidUserData.Malformed');
    await iam.createRole({ RoleName: 'full', AssumeRolePolicyDocument });
    await iam.putRolePolicy(policy('one', 6_000));
    expect(await refusal(iam.putRolePolicy(policy('one', 7_000)))).toBe('no refusal');
    expect(await refusal(iam.putRolePolicy(policy('two', 4_000)))).toBe('LimitExceededException');
    expect(await refusal(iam.deleteRole({ RoleName: 'full' }))).toBe('DeleteConflictException');
    const Tags = Array.from({ length: 51 }, (_, index) => ({ Key: `k${index}`, Value: '' }));
    const address = ec2.allocateAddress({ TagSpecifications: [{ ResourceType: 'elastic-ip', Tags }] });
    expect(await refusal(address)).toBe('TagLimitExceeded');
  });
});

test('of several conditional writes to S3 one wins', async () => {
  await s3.createBucket({ Bucket: 'locks' });
  const put = (condition) => s3.putObject({ Bucket: 'locks', Key: 'init', Body: 'x', ...condition });
  const outcomes = await Promise.all([1, 2, 3].map(() => refusal(put({ IfNoneMatch: '*' }))));
  expect(outcomes.sort()).toEqual(['PreconditionFailed', 'PreconditionFailed', 'no refusal']);
  expect(await refusal(put({ IfMatch: '"stale"' }))).toBe('PreconditionFailed');
});

test('quotas are ample, and there are no prices', async () => {
  const { config } = endpoint.clients;
  const { Quota } = await new ServiceQuotas(config).getServiceQuota({ ServiceCode: 'ec2', QuotaCode: 'L-0263D0A3' });
  expect(Quota.Value).toBeGreaterThan(3_000);
  await expect(new Pricing(config).getProducts({ ServiceCode: 'AmazonEC2' })).rejects.toThrow('no price list');
});

test("an account's shape ignores ids and shows a duplicate", async () => {
  const made = async (more = () => {}) => {
    const before = await listAccount();
    await network(ec2);
    await more();
    return shapeOf(beyond(await listAccount(), before));
  };
  const calm = await made();
  expect(await made()).toEqual(calm);
  expect(await made(() => ec2.createInternetGateway({}))).not.toEqual(calm);
});
