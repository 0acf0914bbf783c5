// What a stopped change leaves, and what other operations then do with it. The clusters run side by side.
import { keys } from '../../lib/protocol/layout';
import { expectSettled, type Fleet, shared, startFleet, withWorkers } from '../support/fleet';
import { blocked, inSubnets, pendingIn, put, subnetExists, wayOutOf } from '../support/unfinished';
import { apply, clusterNow, ended, groupOf, http, operationNow, start, succeed, until } from '../support/workflows';

jest.setTimeout(400_000);

let fleet: Fleet;

beforeAll(async () => {
  fleet = await startFleet();
});
afterAll(() => fleet?.stop());

test.concurrent('a dropped subnet and a removed group stay under their machines through a scoped roll and a repair', async () => {
  const rest = { lifecycle: { drift: 'repair' } };
  const first = inSubnets(['old'], rest);
  await apply(fleet, 'held', {
    ...first,
    workers: [...first.workers, { name: 'gone', min: 1, max: 1, subnets: ['old'] }],
  });
  const [[worker], removed] = [await fleet.ids('held', 'default'), await fleet.ids('held', 'gone')];
  const { SubnetId: old } = await fleet.instance(worker);
  const gateway = await wayOutOf(fleet, old);
  await fleet.machineFaults('held', blocked(worker));
  expect((await fleet.tryApply('held', inSubnets(['new'], rest))).status).toBe('failed');
  const expectHeld = async () => {
    expect(await wayOutOf(fleet, old)).toBe(gateway);
    expect(await fleet.ids('held', 'gone')).toEqual(removed);
    expect((await clusterNow(fleet, 'held')).phase).toBe('degraded');
    expect(await pendingIn(fleet, 'held')).toEqual(expect.arrayContaining(['default', 'gone', 'route/of-old']));
  };

  await succeed(fleet, 'POST', '/clusters/held/roll', { group: 'control-plane' });
  await expectHeld();

  await fleet.resize('held', 'default', { MaxSize: 7 });
  await fleet.sweep();
  const [repair] = await fleet.operations('held');
  expect(await ended(fleet, repair)).toMatchObject({ kind: 'repair', status: 'succeeded' });
  await expectHeld();
  await fleet.sweep();
  expect((await fleet.operations('held'))[0].id).toBe(repair.id);

  await fleet.machineFaults('held');
  await apply(fleet, 'held', inSubnets(['new'], rest));
  expect(await subnetExists(fleet, old)).toBe(false);
  await expectSettled(fleet, 'held', inSubnets(['new'], rest));
});

test.concurrent('of several types, the machines of one that leaves the spec are replaced', async () => {
  const spec = (instanceTypes) => withWorkers([{ name: 'default', instanceTypes }]);
  await apply(fleet, 'typed', spec(['t3.large', 't3.medium']));
  const [worker] = await fleet.ids('typed', 'default');
  // As if the first type had had no capacity.
  const { AutoScalingGroupName, MixedInstancesPolicy } = await groupOf(fleet, 'typed', 'default');
  MixedInstancesPolicy.LaunchTemplate.Overrides.reverse();
  await fleet.aws.autoScaling.updateAutoScalingGroup({ AutoScalingGroupName, MixedInstancesPolicy });
  await fleet.aws.ec2.terminateInstances({ InstanceIds: [worker] });
  const second = await until(async () => (await fleet.ids('typed', 'default')).find((id) => id !== worker));
  expect((await fleet.instance(second)).InstanceType).toBe('t3.medium');

  await apply(fleet, 'typed', spec(['t3.large']));
  expect((await fleet.instance((await fleet.ids('typed', 'default'))[0])).InstanceType).toBe('t3.large');
});

test.concurrent('a group that was deleted behind our back is reported, and made again', async () => {
  const spec = withWorkers([{ name: 'default' }]);
  await apply(fleet, 'robbed', spec);
  const { AutoScalingGroupName } = await groupOf(fleet, 'robbed', 'default');
  await fleet.aws.autoScaling.deleteAutoScalingGroup({ AutoScalingGroupName, ForceDelete: true });
  await until(async () => !(await groupOf(fleet, 'robbed', 'default')));
  expect((await fleet.validation('robbed')).failures).toContainEqual(
    expect.objectContaining({ kind: 'InstanceGroup', name: 'default' }),
  );
  await apply(fleet, 'robbed', spec);
  await expectSettled(fleet, 'robbed', spec);
});

test.concurrent('a member that a cancelled change took out of the load balancer shows, and the earlier spec mends it', async () => {
  const spec = (controlPlane = {}) =>
    withWorkers([{ name: 'default' }], { controlPlane: { count: 3, ...controlPlane } });
  await apply(fleet, 'out', spec());
  const [before, [member]] = [await fleet.ids('out'), await fleet.ids('out', 'control-plane-1')];
  // With this agent it is deregistered. With today's it stays, and serves again by itself after a cancel.
  await fleet.machineFaults('out', [{ kind: 'older-agent', instanceId: member }]);
  await fleet.faults([
    {
      service: 'autoscaling',
      action: 'TerminateInstanceInAutoScalingGroup',
      containing: member,
      error: 'ScalingActivityInProgress',
    },
  ]);
  const { body: operation } = await put(fleet, 'out', spec({ labels: { tier: 'new' } }));
  await until(async () => fleet.calls().some(({ fault, params }) => fault && params.InstanceId === member));
  await http(fleet, 'POST', '/clusters/out/cancel');
  await ended(fleet, operation);
  const { failures } = await fleet.validation('out');
  await fleet.faults();
  expect(failures.filter(({ name }) => name === 'control-plane-1').map(({ kind }) => kind)).toEqual([
    'Target',
    'Pending',
  ]);

  await apply(fleet, 'out', spec());
  expect(shared(before, await fleet.ids('out'))).toEqual(before.filter((id) => id !== member));
  await expectSettled(fleet, 'out', spec());
});

test.concurrent('a cancel stops a forced drain before its deadline, and the same roll goes on', async () => {
  const spec = withWorkers([{ name: 'default' }], { timeouts: { drain: '30m' } });
  await apply(fleet, 'spared', spec);
  const [[worker], { id }] = [await fleet.ids('spared', 'default'), await clusterNow(fleet, 'spared')];
  await fleet.machineFaults('spared', blocked(worker));
  const operation = await start(fleet, 'POST', '/clusters/spared/roll', { group: 'default', force: true });
  await until(async () => JSON.stringify((await operationNow(fleet, operation)).steps).includes('to leave'));
  await http(fleet, 'POST', '/clusters/spared/cancel');
  const results = keys.commandResult(id, `${operation.id}-drain`).replace('.json', '');
  const result = await until(async () => (await fleet.list(results))[0], 30);
  expect((await fleet.read(result)).error.code).toBe('LeaseLost');
  expect(await pendingIn(fleet, 'spared')).toContain('default');

  await fleet.machineFaults('spared');
  await succeed(fleet, 'POST', '/clusters/spared/roll', { group: 'default' });
  expect(await fleet.ids('spared', 'default')).not.toContain(worker);
  await expectSettled(fleet, 'spared', spec);
});

// These set the endpoint's faults, which all clusters share, so they run in turn.
test('an empty listing of targets does not pass for members that are out of the load balancer', async () => {
  await apply(fleet, 'listed', withWorkers([{ name: 'default' }]));
  await fleet.faults([{ service: 'elasticloadbalancing', action: 'DescribeTargetHealth', when: 'empty', times: 1 }]);
  const { failures } = await fleet.validation('listed');
  expect(fleet.calls().some(({ fault, action }) => fault && action === 'DescribeTargetHealth')).toBe(true);
  expect(failures.filter(({ kind }) => kind === 'Target')).toEqual([]);
});

test("a dropped subnet keeps its way out while someone else's machine is in it, though a listing hides that", async () => {
  await apply(fleet, 'lent', inSubnets(['old']));
  const { SubnetId, ImageId } = await fleet.instance((await fleet.ids('lent', 'default'))[0]);
  const gateway = await wayOutOf(fleet, SubnetId);
  const [{ InstanceId }] = (await fleet.aws.ec2.runInstances({ ImageId, SubnetId, MinCount: 1, MaxCount: 1 }))
    .Instances;
  await fleet.faults([{ service: 'ec2', action: 'DescribeNetworkInterfaces', containing: SubnetId, when: 'empty' }]);
  const { error } = await fleet.tryApply('lent', inSubnets(['new']));
  expect(error).toMatchObject({ code: 'BlockedByForeignResource', message: expect.stringContaining(InstanceId) });
  expect(await wayOutOf(fleet, SubnetId)).toBe(gateway);
  await fleet.faults();
});

test('a machine that a cancelled roll had ended and not yet released goes without a sweep', async () => {
  await apply(fleet, 'abandoned', withWorkers([{ name: 'left' }]));
  const [old] = await fleet.ids('abandoned', 'left');
  await fleet.faults([{ service: 'autoscaling', action: 'CompleteLifecycleAction', caller: 'Slipway-apply' }]);
  await start(fleet, 'POST', '/clusters/abandoned/roll', { group: 'left' });
  await until(async () => fleet.calls().some(({ fault, params }) => fault && params.InstanceId === old));
  await http(fleet, 'POST', '/clusters/abandoned/cancel');
  await until(async () => (await fleet.instance(old)).State.Name === 'terminated', 30).finally(() => fleet.faults());
  expect(await fleet.ids('abandoned', 'left')).toHaveLength(1);
});
