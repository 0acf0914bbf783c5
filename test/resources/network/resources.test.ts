import { setMemberRegistered, targetHealth } from '../../../lib/resources/load-balancer/target-health';
import { ruleName } from '../../../lib/resources/network/ip-permissions';
import { contextOf, recordOf } from '../../support/resources';
import {
  added,
  aws,
  endpoint,
  expectCleanDelete,
  markAccount,
  privateZoneId,
  rulesOf,
  settled,
  tagsOf,
  theirs,
  zoneId,
} from './company-account';
import { apply, create, destroy, drift, eventually, putRecord, resolve, tagged, update } from './fixtures';

describe('a network of our own', () => {
  test('an internal load balancer does not preserve addresses, and no DNS call is made', async () => {
    const start = endpoint.calls().length;
    const record = await create({ api: { loadBalancer: 'internal' }, network: { egress: 'public' } });
    const made = await added();
    expect(made.loadBalancers).toMatchObject([{ Scheme: 'internal', Listeners: [{ Port: 6443, Protocol: 'TCP' }] }]);
    expect(made.targetGroups[0].Attributes).toContainEqual({ Key: 'preserve_client_ip.enabled', Value: 'false' });
    expect(made.natGateways).toBeUndefined();

    // No machine runs, so the member must not count as healthy.
    const [health] = await targetHealth(contextOf(record));
    expect(health.member).toBe('control-plane-1');
    expect(['healthy', 'unregistered', 'missing']).not.toContain(health.state);
    await setMemberRegistered(contextOf(record), 'control-plane-1', false);
    expect((await drift(record)).map(({ key }) => key)).toEqual(['targets/internal']);

    await expectCleanDelete(record);
    expect(
      endpoint
        .calls()
        .slice(start)
        .filter(({ service }) => service === 'route53'),
    ).toEqual([]);
  });

  test("drift is named and repaired, and the cloud controller's rules are not drift", async () => {
    const record = await create({ dns: { provider: 'route53', zone: 'example.com' } });
    const id = (key) => record.state[key].id;
    const open = (port) => [{ IpProtocol: 'tcp', FromPort: port, ToPort: port, IpRanges: [{ CidrIp: '0.0.0.0/0' }] }];
    await aws.ec2.authorizeSecurityGroupIngress({ GroupId: id('security-group/worker'), IpPermissions: open(31000) });
    await settled(record);

    await aws.ec2.deleteRoute({ RouteTableId: id('route-table/public'), DestinationCidrBlock: '0.0.0.0/0' });
    await aws.ec2.revokeSecurityGroupIngress({
      GroupId: id('security-group/load-balancer'),
      IpPermissions: open(6443),
    });
    await aws.ec2.deleteNatGateway({ NatGatewayId: id('nat-gateway/us-east-1a') });
    await aws.elbv2.deleteLoadBalancer({ LoadBalancerArn: id('load-balancer/public') });
    await eventually(async () =>
      expect((await drift(record)).map(({ action, key }) => `${action} ${key}`)).toEqual(
        expect.arrayContaining([
          'create route/public',
          'change security-rules/load-balancer',
          'create nat-gateway/us-east-1a',
          'create load-balancer/public',
          'create listener/public',
        ]),
      ),
    );
    await apply(record);
    await settled(record);
    expect((await rulesOf(record, 'worker')).map(ruleName)).toContain('tcp 31000 from 0.0.0.0/0');
    await expectCleanDelete(record);
  });
});

test('a new route does not wait for its NAT gateway, and one in use moves only to a gateway that works', async () => {
  const zones = ['us-east-1a', 'us-east-1b'];
  const stillPending = {
    service: 'ec2',
    action: 'DescribeNatGateways',
    when: 'altered',
    replace: ['available', 'pending'],
  };
  const calls = (action, start) =>
    endpoint
      .calls()
      .slice(start)
      .filter((call) => call.action === action && !call.error);
  const whilePending = async (work, poll) => {
    const start = endpoint.calls().length;
    endpoint.setFaults([stillPending]);
    const running = work();
    await eventually(() => poll(start)).finally(() => endpoint.setFaults([]));
    return running;
  };

  const record = await resolve(recordOf({ network: { zones, egress: 'single-nat' } }));
  await whilePending(
    () => apply(record),
    (start) => expect(calls('CreateRoute', start).filter(({ params }) => params.NatGatewayId)).toHaveLength(2),
  );
  const start = endpoint.calls().length;
  await whilePending(
    () => update(record, { network: { zones, egress: 'nat' } }),
    () =>
      expect([calls('CreateNatGateway', start).length, calls('DescribeNatGateways', start).length > 20]).toEqual([
        1,
        true,
      ]),
  );
  const later = endpoint.calls().slice(start);
  const lastAltered = later.findLastIndex(({ action, fault }) => action === 'DescribeNatGateways' && fault);
  expect([lastAltered > 0, later.findIndex(({ action }) => action === 'ReplaceRoute') > lastAltered]).toEqual([
    true,
    true,
  ]);
  await expectCleanDelete(record);
});

describe('an unreliable cloud', () => {
  test('a new subnet that is not found yet is awaited, and not made again', async () => {
    const record = await resolve(recordOf({ network: { egress: 'public' } }));
    const start = endpoint.calls().length;
    endpoint.setFaults([
      { service: 'ec2', action: 'ModifySubnetAttribute', error: 'InvalidSubnetID.NotFound', times: 1 },
      { service: 'ec2', action: 'DescribeSubnets', error: 'InvalidSubnetID.NotFound', skip: 1, times: 2 },
    ]);
    await apply(record);
    expect(
      endpoint
        .calls()
        .slice(start)
        .filter(({ action }) => action === 'CreateSubnet'),
    ).toHaveLength(1);
    await expectCleanDelete(record);
  });

  test('a VPC whose id was never stored is adopted', async () => {
    const record = await resolve(recordOf({ network: { egress: 'public' } }));
    const blank = structuredClone(record.state);
    endpoint.setFaults([{ service: 'ec2', action: 'DescribeVpcAttribute', error: 'UnauthorizedOperation' }]);
    for (let attempt = 0; attempt < 5; attempt++) {
      await expect(apply(record)).rejects.toMatchObject({ code: 'AccessDenied' });
      record.state = structuredClone(blank);
    }
    endpoint.setFaults([]);
    await apply(record);
    expect((await added()).vpcs).toHaveLength(1);
    await expectCleanDelete(record);
  });
});

describe('what the user brings', () => {
  test('borrowed subnets get one tag, and are exactly as they were afterwards', async () => {
    const subnets = [{ zone: 'us-east-1a', id: theirs.privateId }];
    const dns = { provider: 'route53', zone: 'corp.example', private: true };
    const record = await create({ network: { vpcId: theirs.vpcId, subnets }, api: { loadBalancer: 'internal' }, dns });
    await settled(record);
    const made = await added();
    expect(made.subnets.map(tagsOf)).toEqual([{ team: 'net', [`kubernetes.io/cluster/${record.id}`]: 'shared' }]);
    expect([made.vpcs, made.routeTables, made.natGateways, made.zoneAssociations]).toEqual(Array(4).fill(undefined));
    await expectCleanDelete(record);
  });

  test('a private zone is associated with our VPC until the delete', async () => {
    const record = await create({ network: { egress: 'public' }, dns: { provider: 'route53', zone: privateZoneId } });
    expect((await added()).zoneAssociations).toMatchObject([{ VPCId: record.state.vpc.id }]);
    await expectCleanDelete(record);
  });

  test('a record that someone has pointed elsewhere is neither overwritten nor deleted', async () => {
    const record = await create(
      { network: { egress: 'public' }, dns: { provider: 'route53' } },
      { name: 'c1.example.com' },
    );
    await putRecord(aws, zoneId, 'api.c1.example.com');
    await expect(apply(record)).rejects.toMatchObject({
      code: 'DnsRecordTaken',
      message: expect.stringContaining('192.0.2.1'),
    });
    await destroy(record);
    expect(await added()).toEqual({
      records: [expect.objectContaining({ ResourceRecords: [{ Value: '192.0.2.1' }] })],
    });
  });

  test('external DNS says which record to make', async () => {
    const record = await resolve(
      recordOf({ network: { egress: 'public' }, dns: { provider: 'external', name: 'k8s.example.org' } }),
    );
    const { notes } = await apply(record);
    expect(notes.join()).toContain(`k8s.example.org CNAME ${record.state['load-balancer/public'].dnsName}`);
    await settled(record);
    await expectCleanDelete(record);
  });
});

describe('what Kubernetes made', () => {
  async function cluster() {
    const record = await create({ network: { egress: 'public' } });
    const owned = { [`kubernetes.io/cluster/${record.id}`]: 'owned' };
    const [VpcId, SubnetId, nodes] = ['vpc', 'subnet/public-us-east-1a', 'security-group/worker'].map(
      (key) => record.state[key].id,
    );
    return { record, owned, VpcId, SubnetId, nodes };
  }

  test("its detached interface goes, and someone else's is named and left", async () => {
    const { record, owned, SubnetId, nodes } = await cluster();
    await aws.ec2.createNetworkInterface({
      SubnetId,
      Groups: [nodes],
      TagSpecifications: tagged('network-interface', owned),
    });
    const ImageId = (await aws.ec2.describeImages({ Owners: ['amazon'] })).Images.find(
      (each) => each.Architecture === 'x86_64',
    ).ImageId;
    const launch = {
      ImageId,
      InstanceType: 't3.medium',
      MinCount: 1,
      MaxCount: 1,
      SubnetId,
      SecurityGroupIds: [nodes],
    };
    const [{ InstanceId }] = (await aws.ec2.runInstances(launch)).Instances;

    await expect(destroy(record)).rejects.toMatchObject({
      code: 'BlockedByForeignResource',
      message: expect.stringContaining(InstanceId),
    });
    const left = await added();
    expect(left.instances).toMatchObject([{ InstanceId }]);
    expect(left.networkInterfaces).toMatchObject([{ Attachment: { InstanceId } }]);

    await aws.ec2.terminateInstances({ InstanceIds: [InstanceId] });
    await eventually(async () => expect((await added()).instances).toBeUndefined());
    await expectCleanDelete(record);
  });

  test("its load balancers, groups and volumes go, but not a retained volume or a namesake's", async () => {
    const volume = async (tags) =>
      (
        await aws.ec2.createVolume({
          AvailabilityZone: 'us-east-1a',
          Size: 1,
          TagSpecifications: tagged('volume', tags),
        })
      ).VolumeId;
    await volume({ 'kubernetes.io/cluster/demo': 'owned' });
    await markAccount();
    const { record, owned, VpcId, SubnetId, nodes } = await cluster();
    const [{ Tags }] = tagged('', owned);
    const group = {
      GroupName: 'k8s-elb-a',
      Description: 'a',
      VpcId,
      TagSpecifications: tagged('security-group', owned),
    };
    const { GroupId } = await aws.ec2.createSecurityGroup(group);
    await aws.ec2.authorizeSecurityGroupIngress({
      GroupId: nodes,
      IpPermissions: [{ IpProtocol: '-1', UserIdGroupPairs: [{ GroupId }] }],
    });
    const Listeners = [{ Protocol: 'TCP', LoadBalancerPort: 80, InstancePort: 31000 }];
    await aws.elb.createLoadBalancer({
      LoadBalancerName: 'a1',
      Listeners,
      Subnets: [SubnetId],
      SecurityGroups: [GroupId],
      Tags,
    });
    const [{ LoadBalancerArn }] = (
      await aws.elbv2.createLoadBalancer({ Name: 'a2', Type: 'network', Subnets: [SubnetId], Tags })
    ).LoadBalancers;
    const [{ TargetGroupArn }] = (
      await aws.elbv2.createTargetGroup({ Name: 'a3', Protocol: 'TCP', Port: 31001, VpcId, Tags })
    ).TargetGroups;
    await aws.elbv2.createListener({
      LoadBalancerArn,
      Protocol: 'TCP',
      Port: 80,
      DefaultActions: [{ Type: 'forward', TargetGroupArn }],
    });
    const deletable = await volume(owned);
    const retained = await volume(owned);
    record.lifecycle.volumes = { retainedIds: [retained], deletableIds: [deletable] };

    await apply(record);
    expect((await added()).classicLoadBalancers).toHaveLength(1);
    await destroy(record);
    expect(await added()).toEqual({ volumes: [expect.objectContaining({ VolumeId: retained })] });
    await expectCleanDelete(record, { purge: true });
  });
});
