// Plans and rolls that follow something unusual. They run side by side.
import { type Fleet, startFleet, withWorkers } from '../support/fleet';
import { applyAsPlanned, expectNoChanges, withSpec } from '../support/plans';
import { blocked } from '../support/unfinished';
import { apply, clusterNow, ended, http, specOf, start, succeed, until } from '../support/workflows';

jest.setTimeout(300_000);

let fleet: Fleet;
beforeAll(async () => {
  fleet = await startFleet();
});
afterAll(() => fleet?.stop());

const timeouts = { drain: '5s', bootstrap: '2m' };

test.concurrent('a plan settles on a cluster that is degraded by what no apply mends, and says that an expired one goes', async () => {
  const { ImageId } = await fleet.aws.ec2.registerImage({
    Name: 'a',
    Architecture: 'x86_64',
    RootDeviceName: '/dev/xvda',
  });
  const spec = (deletionProtection, api = {}) =>
    withWorkers([], { controlPlane: { image: ImageId }, api, lifecycle: { ttl: '1s', deletionProtection }, timeouts });
  await apply(fleet, 'lasting', spec(true));
  expect((await withSpec(fleet, 'plan', 'lasting', spec(false))).stdout).toContain('sweep DELETES the cluster');

  await fleet.aws.ec2.deregisterImage({ ImageId });
  const closed = spec(true, { allowedCidrs: ['10.0.0.0/8'] });
  expect((await applyAsPlanned(fleet, 'lasting', closed)).takenAway).toMatchObject([{ name: '0.0.0.0/0' }]);
  expect((await clusterNow(fleet, 'lasting')).phase).toBe('degraded');
  await expectNoChanges(fleet, 'lasting', closed);
  expect((await fleet.plan('lasting', closed)).notes).toContainEqual(expect.stringMatching(/not valid.*deregistered/));
});

test.concurrent('a plan from the middle of an operation approves nothing, and a roll that was overtaken starts afresh', async () => {
  const spec = withWorkers([{ name: 'web' }], { timeouts: { ...timeouts, drain: '2m' } });
  await apply(fleet, 'overtaken', spec);
  const [old] = await fleet.ids('overtaken', 'web');
  await fleet.machineFaults('overtaken', blocked(old));
  const roll = await start(fleet, 'POST', '/clusters/overtaken/roll', { group: 'web' });
  await until(async () => (await fleet.ids('overtaken', 'web')).length === 2);
  const { etag } = await fleet.plan('overtaken', spec);
  await http(fleet, 'POST', '/clusters/overtaken/cancel');
  await ended(fleet, roll);
  await fleet.machineFaults('overtaken');
  const reply = await http(fleet, 'PUT', '/clusters/overtaken', specOf('overtaken', spec), { 'if-match': etag });
  expect(reply.status).toBe(412);

  // The machine that the roll had chosen goes by other means, and a restore makes the cluster ready.
  await fleet.aws.autoScaling.terminateInstanceInAutoScalingGroup({
    InstanceId: old,
    ShouldDecrementDesiredCapacity: false,
  });
  const [{ id: backup }] = (await http(fleet, 'GET', '/clusters/overtaken/backups')).body.items;
  await succeed(fleet, 'POST', '/clusters/overtaken/restore', { backup });
  await expectNoChanges(fleet, 'overtaken', spec);

  const before = await fleet.ids('overtaken', 'web');
  await succeed(fleet, 'POST', '/clusters/overtaken/roll', { group: 'web' });
  expect((await fleet.ids('overtaken', 'web')).filter((id) => before.includes(id))).toEqual([]);
});

test.concurrent('a plan settles after a change of load balancer, service accounts and catalogue add-ons', async () => {
  const roleArn = 'arn:aws:iam::123456789012:role/app';
  const serviceAccounts = [{ namespace: 'web', name: 'app', roleArn }];
  const network = { cni: 'calico' };
  await apply(fleet, 'moves', withWorkers([], { network, iam: { serviceAccounts }, timeouts }));
  const { loadBalancerEndpoint } = await clusterNow(fleet, 'moves');
  const addons = [{ name: 'cluster-autoscaler' }, { name: 'ebs-csi', enabled: false }];
  const after = withWorkers([], {
    network,
    api: { loadBalancer: 'internal' },
    addons,
    backup: { enabled: false },
    timeouts,
  });
  const { takenAway, machines } = await applyAsPlanned(fleet, 'moves', after);
  // The API's certificate needs the new load balancer's name.
  expect(machines).toMatchObject([{ group: 'control-plane-1', action: 'restart' }]);
  expect(takenAway.map(({ name }) => name.toLowerCase())).toEqual([
    new URL(loadBalancerEndpoint).hostname,
    'web/app',
    'ebs-csi',
  ]);
  await expectNoChanges(fleet, 'moves', after);
});

test.concurrent('a plan never says "No changes." of a manifest that only the cluster can fetch', async () => {
  const spec = withWorkers([], { addons: [{ name: 'web', manifest: 'https://example.com/web.yaml?token=hunter2' }] });
  await apply(fleet, 'fetched', spec);
  const { status, stdout, stderr } = await withSpec(fleet, 'plan', 'fetched', spec, '--detailed-exitcode');
  expect([status, stdout]).toEqual([3, expect.stringMatching(/update +web/)]);
  expect(stdout + stderr).not.toContain('hunter2');
});
