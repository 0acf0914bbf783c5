// The control plane's settings on members that are replaced, which are modelled.
import { keys } from '../../lib/protocol/layout';
import { expectSettled, type Fleet, shared } from '../support/fleet';
import { flagsOn, specWith, startPickyFleet } from '../support/settings';
import { apply, clusterNow } from '../support/workflows';

jest.setTimeout(300_000);

let fleet: Fleet;
beforeAll(async () => {
  fleet = await startPickyFleet();
});
afterAll(() => fleet?.stop());

test.concurrent('a dead scheduler is a failure, which only replacing that member gets past', async () => {
  await apply(fleet, 'dead', specWith());
  const [member] = await fleet.ids('dead', 'control-plane');
  await fleet.machineFaults('dead', [{ kind: 'component-exits', component: 'kube-scheduler', instanceId: member }]);
  expect((await fleet.validation('dead')).failures).toMatchObject([
    { kind: 'ControlPlane', message: expect.stringContaining('kube-scheduler on control-plane-1 keeps exiting') },
  ]);
  const { stdout } = await fleet.cli('diagnose', 'dead', '--out', fleet.home);
  expect(stdout).toMatch(/^Likeliest cause: .*kube-scheduler on control-plane-1 keeps exiting/);
  expect((await fleet.tryApply('dead', specWith())).error.code).toBe('ComponentFailed');
  expect((await fleet.tryRoll('dead', { group: 'control-plane' })).status).toBe('succeeded');
  await expectSettled(fleet, 'dead', specWith());
});

test.concurrent("a flag that comes with a new machine is tried on it, and the scheduler's alone is no outage", async () => {
  await apply(fleet, 'both', specWith());
  const scheduler = { extraArgs: { 'kube-api-qps': '90' } };
  expect(await fleet.plan('both', specWith({}, { scheduler }))).toMatchObject({
    machines: [{ action: 'restart' }],
    apiOutage: false,
  });

  const before = await fleet.ids('both', 'control-plane');
  const larger = (flags) => specWith(flags, { instanceType: 't3.large' });
  expect((await fleet.plan('both', larger({ 'event-tll': '1h' }))).machines).toMatchObject([{ action: 'replace' }]);
  expect((await fleet.tryApply('both', larger({ 'event-tll': '1h' }))).error.code).toBe('SettingsTakenBack');
  expect([shared(before, await fleet.ids('both')), await flagsOn(fleet, 'both')]).toEqual([[], [{}]]);

  // Without its record of what has served, nothing changes for a member that runs.
  const { id } = await clusterNow(fleet, 'both');
  await fleet.aws.s3.deleteObject({ Bucket: fleet.stack.bucket, Key: keys.provenSettings(id) });
  await apply(fleet, 'both', larger({ 'event-ttl': '1h' }));
  expect(await flagsOn(fleet, 'both')).toEqual([{ 'event-ttl': '1h' }]);
  await expectSettled(fleet, 'both', larger({ 'event-ttl': '1h' }));
});

test.concurrent('a new member can do without a damaged record of what has served, and stores what served instead', async () => {
  const [old, next] = [{ 'max-requests-inflight': '500' }, { 'event-ttl': '1h' }];
  await apply(fleet, 'dropped', specWith(old));
  const key = keys.provenSettings((await clusterNow(fleet, 'dropped')).id);
  await fleet.write(key, {});
  expect((await fleet.tryRoll('dropped', { group: 'control-plane' })).status).toBe('succeeded');

  // As when a new version has dropped the flag.
  await fleet.machineFaults('dropped', [
    { kind: 'component-exits', component: 'kube-apiserver', flag: 'max-requests-inflight' },
  ]);
  await apply(fleet, 'dropped', specWith(next, { instanceType: 't3.large' }));
  expect((await fleet.read(key)).values.apiServerArgs).toEqual(next);
});

test.concurrent('a roll checks the control plane three times, since a component that keeps exiting can pass once', async () => {
  await apply(fleet, 'steady', specWith());
  const { status, executions } = await fleet.tryRoll('steady', { group: 'control-plane' });
  const checks = JSON.stringify(await fleet.history(executions[0])).match(/check \d of 3/g);
  expect([status, [...new Set(checks)]]).toEqual(['succeeded', ['check 2 of 3', 'check 3 of 3']]);
});
