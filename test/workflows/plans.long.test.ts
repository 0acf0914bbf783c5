// Plans of clusters that are in the middle of something, and rolls that must not begin. They run side by side.
import { controlPlanePrefix } from '../../lib/protocol/layout';
import { type Fleet, startFleet, withWorkers } from '../support/fleet';
import { applyAsPlanned, expectNoChanges, expectRefused, withSpec } from '../support/plans';
import { blocked } from '../support/unfinished';
import { apply, clusterNow, specOf } from '../support/workflows';

jest.setTimeout(400_000);

let fleet: Fleet;
beforeAll(async () => {
  fleet = await startFleet();
});
afterAll(() => fleet?.stop());

const timeouts = { drain: '5s', bootstrap: '2m' };

test.concurrent('after a roll has stopped at a blocked drain, a plan lists the machines that it left', async () => {
  const spec = (labels) => withWorkers([{ name: 'web', min: 2, labels }], { timeouts });
  await apply(fleet, 'stopped', spec({}));
  const old = await fleet.ids('stopped', 'web');
  await fleet.machineFaults('stopped', blocked(old[0]));
  expect((await fleet.tryApply('stopped', spec({ tier: 'front' }))).status).toBe('failed');
  await fleet.machineFaults('stopped');

  const { stdout } = await withSpec(fleet, 'plan', 'stopped', spec({ tier: 'front' }));
  expect(stdout).not.toContain('No changes.');
  for (const id of old) expect(stdout).toMatch(new RegExp(`replace +${id} +web +an unfinished operation`));

  // Going back costs the worker that was begun and its replacement, and spares the one that was not reached.
  const plan = await applyAsPlanned(fleet, 'stopped', spec({}));
  expect(plan.pending).toEqual([expect.stringContaining('the update has not finished')]);
  expect(plan.machines.map(({ reason }) => reason).sort()).toEqual([
    'a change of labels',
    expect.stringContaining('begun to drain'),
  ]);
  expect(await fleet.ids('stopped', 'web')).toContain(old[1]);
  await expectNoChanges(fleet, 'stopped', spec({}));
});

test.concurrent('a lower max and a removed group end the machines that the plan named', async () => {
  await apply(fleet, 'shrinks', withWorkers([{ name: 'web', min: 3 }, { name: 'old' }]));
  const smaller = withWorkers([{ name: 'web', min: 1 }]);
  const plan = await applyAsPlanned(fleet, 'shrinks', smaller);
  const surplus = { group: 'web', action: 'remove', reason: "its group's max is 1" };
  expect(plan).toMatchObject({ machines: [surplus, surplus, { group: 'old', action: 'remove' }], apiOutage: false });
  expect(plan.monthlyCostChangeUsd).toBeLessThan(0);
  await expectNoChanges(fleet, 'shrinks', smaller);
});

test.concurrent('what an apply stored and never took away is still planned, and so is a manifest that changed in S3', async () => {
  const Bucket = 'team-manifests';
  const publish = (mode) => {
    const Body = JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'mode' }, data: { mode } });
    return fleet.aws.s3.putObject({ Bucket, Key: 'mode.yaml', Body });
  };
  await fleet.aws.s3.createBucket({ Bucket });
  await publish('blue');
  const principal = 'arn:aws:iam::123456789012:role/ann';
  const mode = { name: 'mode', manifest: `s3://${Bucket}/mode.yaml` };
  const before = withWorkers([], { access: [{ principal, role: 'admin' }], addons: [mode, { name: 'dashboard' }] });
  const after = withWorkers([], { addons: [mode] });
  await apply(fleet, 'unapplied', before);

  const { id } = await clusterNow(fleet, 'unapplied');
  await fleet.faults([
    { service: 's3', action: 'PutObject', containing: `${controlPlanePrefix(id)}commands`, error: 'AccessDenied' },
  ]);
  const { status } = await fleet.tryApply('unapplied', after).finally(() => fleet.faults());
  expect(status).toBe('failed');
  expect(await applyAsPlanned(fleet, 'unapplied', after)).toMatchObject({
    specChanges: [],
    addons: [{ name: 'slipway.access', action: 'update' }],
    takenAway: [
      { kind: 'access', name: principal },
      { kind: 'addon', name: 'dashboard' },
    ],
  });
  await expectNoChanges(fleet, 'unapplied', after);

  await publish('green');
  expect(await fleet.plan('unapplied', after)).toMatchObject({
    hasChanges: true,
    addons: [{ name: 'mode', action: 'update' }],
  });
});

test.concurrent("a roll or an update whose members' image has gone is refused untouched", async () => {
  const newImage = async (Name) =>
    (await fleet.aws.ec2.registerImage({ Name, Architecture: 'x86_64', RootDeviceName: '/dev/xvda' })).ImageId;
  const image = await newImage('first');
  const spec = (controlPlane = {}) => withWorkers([], { controlPlane: { image, ...controlPlane }, timeouts });
  await apply(fleet, 'imageless', spec());
  await fleet.aws.ec2.deregisterImage({ ImageId: image });

  const words = new RegExp(`spec.controlPlane.image: .*${image}, has been deregistered`);
  await expectRefused(fleet, 'imageless', 'POST', '/roll', {}, words);
  const bigger = spec({ instanceType: 't3.large' });
  await expectRefused(fleet, 'imageless', 'PUT', '', specOf('imageless', bigger), words);
  expect((await fleet.plan('imageless', bigger)).problems).toMatchObject([{ path: 'spec.controlPlane.image' }]);

  const mended = await applyAsPlanned(fleet, 'imageless', spec({ image: await newImage('second') }));
  expect(mended).toMatchObject({
    apiOutage: true,
    machines: [{ reason: expect.stringContaining(`image (${image} to`) }],
  });
});
