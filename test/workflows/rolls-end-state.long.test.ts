// A change that succeeds has happened, and an upgrade that never began to serve can be taken back.
import { expectSettled, type Fleet, shared, startFleet } from '../support/fleet';
import { at, inSubnets, NEW, nodeVersions, OLD, pendingIn, put, subnetExists } from '../support/unfinished';
import { apply, clusterNow, ended, until } from '../support/workflows';

jest.setTimeout(300_000);

let fleet: Fleet;

beforeAll(async () => {
  fleet = await startFleet();
});
afterAll(() => fleet?.stop());

test('empty listings of the groups do not let an upgrade skip its member', async () => {
  await apply(fleet, 'unlisted', at('1.33'));
  const { id } = await clusterNow(fleet, 'unlisted');
  const struck = (action) => fleet.calls().filter((call) => call.fault && call.action === action).length;
  // This holds the upgrade just before it comes to the member.
  await fleet.faults([{ service: 's3', action: 'PutObject', containing: '-prepare-upgrade-', error: 'SlowDown' }]);
  const { body: operation } = await put(fleet, 'unlisted', at('1.34'));
  await until(async () => fleet.calls().some(({ fault, params }) => fault && params.Key?.includes(id)));
  await fleet.faults([
    { service: 'autoscaling', action: 'DescribeAutoScalingGroups', containing: id, when: 'empty', times: 2 },
  ]);

  expect((await ended(fleet, operation)).status).toBe('succeeded');
  expect(struck('DescribeAutoScalingGroups')).toBe(2);
  expect(await nodeVersions(fleet, 'unlisted')).toEqual([NEW]);
  expect((await clusterNow(fleet, 'unlisted')).runningVersions).toEqual([NEW]);
});

test('a group that moves to another subnet of its zone is rolled, and the old subnet can then go', async () => {
  await apply(fleet, 'moved', inSubnets(['old']));
  const [before, [worker]] = [await fleet.ids('moved'), await fleet.ids('moved', 'default')];
  const { SubnetId: old } = await fleet.instance(worker);

  await apply(fleet, 'moved', inSubnets(['old', 'new']));
  const after = await fleet.ids('moved');
  expect(shared(before, after)).toEqual(before.filter((id) => id !== worker));
  expect((await fleet.instance((await fleet.ids('moved', 'default'))[0])).SubnetId).not.toBe(old);

  await apply(fleet, 'moved', inSubnets(['new']));
  expect(await fleet.ids('moved')).toEqual(after);
  expect(await subnetExists(fleet, old)).toBe(false);
});

test('an upgrade whose first member fails to install is taken back, and only that member is replaced', async () => {
  await apply(fleet, 'regretted', at('1.33'));
  const workers = await fleet.ids('regretted', 'default');
  await fleet.machineFaults('regretted', [{ kind: 'phase-fails', phase: 'install', group: 'control-plane-1' }]);
  expect((await fleet.tryApply('regretted', at('1.34'))).status).toBe('failed');
  await fleet.machineFaults('regretted');
  const [halfway, pending] = [await clusterNow(fleet, 'regretted'), await pendingIn(fleet, 'regretted')];

  const { notes } = await apply(fleet, 'regretted', at('1.33'));
  expect(halfway).toMatchObject({ kubernetesVersion: NEW, runningVersions: [OLD] });
  expect(pending).toContain('upgrade');
  expect(notes).toContain(`The upgrade to ${NEW} was taken back.`);
  expect(await nodeVersions(fleet, 'regretted')).toEqual([OLD]);
  expect(await fleet.ids('regretted', 'default')).toEqual(workers);
  await expectSettled(fleet, 'regretted', at('1.33'));
});
