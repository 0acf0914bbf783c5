import { loadBalancer } from '../../../lib/resources/load-balancer/load-balancer';
import { targetGroup } from '../../../lib/resources/load-balancer/target-group';
import { natAddress } from '../../../lib/resources/network/nat-address';
import { securityGroup } from '../../../lib/resources/network/security-group';
import { subnet } from '../../../lib/resources/network/subnet';
import { vpc } from '../../../lib/resources/network/vpc';
import { endpointsOf } from '../../../lib/resources/shared/endpoints';
import { contextOf, recordOf } from '../../support/resources';
import { added, aws, endpoint, expectCleanDelete, rulesOf, settled, tagsOf, theirs } from './company-account';
import { apply, create, eventually, resolve, update } from './fixtures';

test('three zones get a NAT gateway each, and shrink to one', async () => {
  const spec = {
    controlPlane: { count: 3 },
    dns: { provider: 'route53', zone: 'example.com' },
    tags: { team: 'a', old: 'x' },
  };
  const record = await create({ ...spec, network: { additionalCidrs: ['10.1.0.0/16'] } });
  await settled(record);
  const made = await added();
  expect([made.subnets.length, made.natGateways.length, made.routeTables.length]).toEqual([6, 3, 5]);
  expect(made.records).toMatchObject([{ Name: 'api.demo.example.com.', Type: 'A' }]);
  expect(made.targetGroups[0].Targets).toHaveLength(3);
  expect(endpointsOf(record).endpoint).toBe('https://api.demo.example.com:6443');
  const forKubernetes = made.securityGroups.filter((group) => tagsOf(group)[`kubernetes.io/cluster/${record.id}`]);
  expect(forKubernetes.map((group) => tagsOf(group)['slipway:resource']).sort()).toEqual([
    'security-group/control-plane',
    'security-group/worker',
  ]);

  await aws.ec2.createTags({ Resources: [record.state.vpc.id], Tags: [{ Key: 'audit', Value: 'yes' }] });
  await update(record, {
    ...spec,
    tags: { team: 'b' },
    network: { additionalCidrs: ['10.1.0.0/16'], egress: 'single-nat' },
  });
  await settled(record);
  const { natGateways, addresses, routeTables, vpcs } = await added();
  expect([natGateways.length, addresses.length]).toEqual([1, 1]);
  const targets = routeTables.flatMap(({ Routes }) => Routes.flatMap(({ NatGatewayId }) => NatGatewayId ?? []));
  expect(targets).toEqual(Array(3).fill(natGateways[0].NatGatewayId));
  expect(tagsOf(vpcs[0])).toMatchObject({ team: 'b', audit: 'yes' });
  expect(tagsOf(vpcs[0])).not.toHaveProperty('old');
  await expectCleanDelete(record);
});

test('an allow-list lets the nodes in, and a source that leaves it is shut out', async () => {
  const list = await aws.ec2.createManagedPrefixList({
    PrefixListName: 'office',
    MaxEntries: 1,
    AddressFamily: 'IPv4',
  });
  const office = list.PrefixList.PrefixListId;
  const record = await create({ api: { loadBalancer: 'both', allowedCidrs: ['192.0.2.0/24', office] } });
  const nodes = [
    record.state['security-group/control-plane'].id,
    record.state['security-group/worker'].id,
    `${record.state['nat-address/us-east-1a'].publicIp}/32`,
  ];
  const sources = async () => (await rulesOf(record, 'load-balancer')).map(({ source }) => source).sort();
  expect(await sources()).toEqual([...nodes, '192.0.2.0/24', office].sort());
  expect((await added()).loadBalancers).toHaveLength(2);

  await update(record, { api: { allowedCidrs: ['198.51.100.0/24'] } });
  expect(await sources()).toEqual([...nodes, '198.51.100.0/24'].sort());
  const { loadBalancers, targetGroups } = await added();
  expect([loadBalancers.length, targetGroups.length]).toEqual([1, 1]);
  await expectCleanDelete(record);
});

test("with external egress the user's own default route stays", async () => {
  const record = await create({ network: { egress: 'external' } });
  const RouteTableId = record.state['route-table/of-private-us-east-1a'].id;
  await aws.ec2.createRoute({
    RouteTableId,
    DestinationCidrBlock: '0.0.0.0/0',
    GatewayId: record.state['internet-gateway'].id,
  });
  await apply(record);
  expect((await aws.ec2.describeRouteTables({ RouteTableIds: [RouteTableId] })).RouteTables[0].Routes).toHaveLength(2);
  await expectCleanDelete(record);
});

test('a lost reply to every kind of write makes nothing twice and leaves nothing', async () => {
  const spec = {
    dns: { provider: 'route53', zone: 'corp.example', private: true },
    network: { additionalCidrs: ['10.1.0.0/16'] },
  };
  const start = endpoint.calls().length;
  const calm = await create(spec);
  const counts = async () => Object.entries(await added()).map(([kind, items]) => [kind, items.length]);
  const expected = await counts();
  await expectCleanDelete(calm);

  const writes = endpoint
    .calls()
    .slice(start)
    .filter(({ action }) => !/^(Describe|Get|List)/.test(action));
  const faults = [
    ...new Map(writes.map(({ service, action }) => [action, { service, action, when: 'after', times: 1 }])).values(),
  ];
  endpoint.setFaults(faults);
  const record = await create(spec);
  expect(await counts()).toEqual(expected);
  await settled(record);
  endpoint.setFaults(faults);
  await expectCleanDelete(record);
});

test('an empty answer never counts as deleted', async () => {
  const record = await create({ dns: { provider: 'route53', zone: 'example.com' } });
  const made = await added();
  const reads = endpoint.calls().filter(({ action }) => /^(Describe|Get|List)/.test(action));
  const faults = [
    ...new Map(reads.map(({ service, action }) => [action, { service, action, when: 'empty', times: 2 }])).values(),
  ];
  endpoint.setFaults(faults);
  await apply(record);
  expect(await added()).toEqual(made);

  endpoint.setFaults([{ service: '*', action: 'Describe*', when: 'empty' }]);
  for (const resource of [vpc, subnet, natAddress, securityGroup, loadBalancer, targetGroup]) {
    await expect(resource.observe(contextOf(record))).rejects.toMatchObject({ name: 'EmptyAnswer' });
  }
  endpoint.setFaults([]);
  await expectCleanDelete(record);
});

test('a NAT gateway that fails gives its cause, and the next apply makes a new one', async () => {
  const record = await resolve(recordOf());
  endpoint.setFaults([{ service: 'ec2', action: 'CreateNatGateway', error: 'UnauthorizedOperation' }]);
  await expect(apply(record)).rejects.toThrow();
  endpoint.setFaults([]);
  const AllocationId = record.state['nat-address/us-east-1a'].id;
  const { NatGatewayId } = (await aws.ec2.createNatGateway({ SubnetId: theirs.publicId, AllocationId })).NatGateway;
  await expect(apply(record)).rejects.toMatchObject({
    code: 'NatGatewayFailed',
    message: expect.stringContaining('Resource.AlreadyAssociated'),
  });

  await aws.ec2.deleteNatGateway({ NatGatewayId });
  await eventually(async () => expect((await added()).natGateways).toBeUndefined());
  await apply(record);
  expect((await added()).natGateways).toMatchObject([{ State: 'available' }]);
  await expectCleanDelete(record);
});

test('new subnets in their VPC avoid theirs, and leave by their gateways', async () => {
  const subnets = [{ zone: 'us-east-1a', egress: theirs.natId }];
  const record = await create({ network: { vpcId: theirs.vpcId, subnets } });
  const made = await added();
  expect(made.natGateways).toBeUndefined();
  expect(made.routeTables.flatMap(({ Routes }) => Routes.flatMap(({ NatGatewayId }) => NatGatewayId ?? []))).toEqual([
    theirs.natId,
  ]);
  await expectCleanDelete(record);
});
