// Machines that go without an operation. The clusters run side by side, on modelled machines.

import { expectSettled, type Fleet, shared, startFleet, withWorkers } from '../support/fleet';
import { once } from '../support/story';
import { apply, clusterNow, groupOf, succeed, until } from '../support/workflows';

jest.setTimeout(900_000);

let fleet: Fleet;

const nodesOf = async (name) => (await fleet.validation(name)).nodes.map((node) => node.name);
const nodeGone = (name, id) => until(async () => !(await nodesOf(name)).includes(id));
const valid = (name) => until(async () => (await fleet.validation(name)).valid);
const lose = (id) => fleet.aws.ec2.terminateInstances({ InstanceIds: [id] });

/** A cluster that several tests use, and leave whole. It gives its spec. */
const sharedCluster = (name, spec) => once(() => apply(fleet, name, spec).then(() => spec));
const zone = 'us-east-1d';
const scaled = sharedCluster(
  'scaled',
  withWorkers([{ name: 'shrinking', min: 1, max: 2 }], { timeouts: { drain: '1h' } }),
);
const spot = sharedCluster('spot', withWorkers([{ name: 'default', min: 2, spot: true }]));
const zonal = sharedCluster(
  'zonal',
  withWorkers([{ name: 'default', zones: ['us-east-1a'] }], {
    network: { zones: [zone, 'us-east-1a', 'us-east-1b'] },
    controlPlane: { count: 3 },
  }),
);

beforeAll(async () => {
  fleet = await startFleet();
});
afterAll(() => fleet?.stop());

describe('with events', () => {
  test.concurrent('a scale-in drains first, and holds the machine while a budget blocks the drain', async () => {
    const spec = await scaled();
    await fleet.resize('scaled', 'shrinking', { DesiredCapacity: 2 });
    await until(async () => (await nodesOf('scaled')).length === 3);
    const story = await fleet.watch('scaled');
    await fleet.machineFaults('scaled', [{ kind: 'drain-blocked', group: 'shrinking', pod: 'a/b', budget: 'a/c' }]);
    await fleet.resize('scaled', 'shrinking', { DesiredCapacity: 1 });

    const id = (await until(async () => (await story())[0])).replace('drain ', '');
    expect((await groupOf(fleet, 'scaled', 'shrinking')).Instances).toContainEqual(
      expect.objectContaining({ InstanceId: id, LifecycleState: 'Terminating:Wait' }),
    );
    await fleet.machineFaults('scaled');
    await nodeGone('scaled', id);
    expect(await story()).toEqual([`drain ${id}`, `release ${id}`, `remove-nodes ${id}`]);
    await expectSettled(fleet, 'scaled', spec);
  });

  test.concurrent('with a zone out its member waits, status comes from a survivor, and rolls refuse', async () => {
    const spec = await zonal();
    const { instanceId, group } = (await fleet.machines('zonal')).find((each) => each.zone === zone);
    await fleet.machineFaults('zonal', [{ kind: 'zone-out', zone }]);
    await lose(instanceId);
    await nodeGone('zonal', instanceId);

    const { failures, nodes } = await fleet.validation('zonal');
    expect(failures.map(({ kind, name }) => `${kind} ${name}`)).toEqual(
      expect.arrayContaining([`InstanceGroup ${group}`, `Etcd ${group}`]),
    );
    expect(failures.filter(({ name }) => name !== group)).toEqual([]);
    expect(nodes.map(({ ready }) => ready)).toEqual([true, true, true]);

    const survivors = await fleet.ids('zonal');
    for (const options of [{}, { group: 'default' }]) {
      expect((await fleet.tryRoll('zonal', options)).error).toMatchObject({
        code: 'ControlPlaneUnhealthy',
        message: expect.stringContaining(group),
      });
    }
    const changed = await fleet.tryApply('zonal', { ...spec, api: { extraArgs: { 'event-ttl': '2h' } } });
    expect(changed.error.code).toBe('InsufficientCapacity');
    expect(await fleet.ids('zonal')).toEqual(survivors);

    await fleet.machineFaults('zonal');
    await apply(fleet, 'zonal', spec);
    await expectSettled(fleet, 'zonal', spec);
    expect(shared(survivors, await fleet.ids('zonal'))).toEqual(survivors);
  });

  // Alone, since its sweep would call the other clusters degraded while they heal.
  test('a repair that makes a new load balancer restarts the member, whose certificate names it', async () => {
    const spec = withWorkers([{ name: 'default' }], { lifecycle: { drift: 'repair' } });
    await apply(fleet, 'moved', spec);
    const [{ endpoint }, before] = [await clusterNow(fleet, 'moved'), await fleet.ids('moved')];
    const { LoadBalancers } = await fleet.aws.elbv2.describeLoadBalancers({});
    const { LoadBalancerArn } = LoadBalancers.find(({ DNSName }) => DNSName === new URL(endpoint).hostname);
    await fleet.aws.elbv2.deleteLoadBalancer({ LoadBalancerArn });
    await fleet.sweep();
    await until(async () => (await fleet.operations('moved'))[0].status !== 'running');

    expect((await fleet.operations('moved'))[0]).toMatchObject({
      kind: 'repair',
      status: 'succeeded',
      notes: expect.arrayContaining(['kube-apiserver on control-plane-1 restarted with new settings.']),
    });
    expect((await clusterNow(fleet, 'moved')).endpoint).not.toBe(endpoint);
    expect(await fleet.ids('moved')).toEqual(before);
    await expectSettled(fleet, 'moved', spec);
  });
});

// Alone, and after the functions have started: the notice of two minutes is short at this time scale.
describe('on Spot', () => {
  test("a lost worker's Node goes, an interruption drains first, and both machines are replaced", async () => {
    await spot();
    const [interrupted, lost] = await fleet.ids('spot', 'default');
    const story = await fleet.watch('spot');
    await lose(lost);
    await nodeGone('spot', lost);
    await fleet.machineFaults('spot', [{ kind: 'spot-interruption', instanceId: interrupted }]);
    await fleet.machineFaults('spot');
    await nodeGone('spot', interrupted);
    await valid('spot');

    const drains = new Set((await story()).filter((line) => line.startsWith('drain')));
    expect([...drains]).toEqual([`drain ${interrupted}`]);
    expect(await nodesOf('spot')).toHaveLength(3);
    expect(await fleet.operations('spot')).toHaveLength(1);
  });
});

describe('with a zone out', () => {
  test('a group that has other zones launches there', async () => {
    await fleet.machineFaults('elsewhere', [{ kind: 'zone-out', zone: 'us-east-1c' }]);
    const network = { zones: ['us-east-1a', 'us-east-1c'] };
    await apply(fleet, 'elsewhere', withWorkers([{ name: 'default', min: 2 }], { network }));
    expect((await fleet.machines('elsewhere', 'default')).map(({ zone }) => zone)).toEqual([
      'us-east-1a',
      'us-east-1a',
    ]);
    await fleet.machineFaults('elsewhere');
  });
});

describe('with the events lost', () => {
  beforeAll(async () => {
    await Promise.all([scaled(), spot(), zonal()]);
    await fleet.loseEvents([{ source: ['aws.ec2', 'aws.autoscaling'] }]);
  });
  afterAll(() => fleet.loseEvents());

  test("the sweep removes a lost worker's Node, and drains a machine that its hook holds", async () => {
    await fleet.resize('scaled', 'shrinking', { DesiredCapacity: 0, MinSize: 0 });
    const [lost] = await fleet.ids('spot', 'default');
    const [{ InstanceId: held }] = (await groupOf(fleet, 'scaled', 'shrinking')).Instances;
    const story = await fleet.watch('scaled');
    await lose(lost);
    await until(async () => (await fleet.instance(lost)).State.Name === 'terminated');
    expect((await fleet.validation('spot')).failures).toContainEqual(
      expect.objectContaining({ kind: 'StrandedNode', name: lost }),
    );

    await fleet.sweep();
    await Promise.all([nodeGone('spot', lost), nodeGone('scaled', held)]);
    expect((await story())[0]).toBe(`drain ${held}`);
    await valid('spot');
    await fleet.sweep();
    expect((await clusterNow(fleet, 'spot')).phase).toBe('ready');
    await apply(fleet, 'scaled', await scaled());
  });

  test('roll --node replaces one member of three and removes its Node by itself', async () => {
    const [before, [node]] = [await fleet.ids('zonal'), await fleet.ids('zonal', 'control-plane-2')];
    await succeed(fleet, 'POST', '/clusters/zonal/roll', { node });
    expect(shared(before, await fleet.ids('zonal'))).toEqual(before.filter((id) => id !== node));
    expect(await nodesOf('zonal')).not.toContain(node);
  });
});
