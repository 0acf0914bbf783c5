// The control plane's settings in place, on modelled machines whose components exit where a machine fault says so.
import { keys } from '../../lib/protocol/layout';
import { expectSettled, type Fleet, shared, startFleet, withWorkers } from '../support/fleet';
import { unreachableIn } from '../support/sickness';
import { step } from '../support/story';
import { apply, clusterNow, ended, http, specOf, start, until } from '../support/workflows';

jest.setTimeout(300_000);

let fleet: Fleet;
beforeAll(async () => {
  fleet = await startFleet({ timeScale: 10 });
  await fleet.machineFaults('all', [
    { kind: 'component-exits', component: 'kube-apiserver', flag: 'event-tll' },
    { kind: 'component-exits', component: 'kube-scheduler', flag: 'kube-api-qpz' },
  ]);
});
afterAll(() => fleet?.stop());

const specWith = (api = {}, controlPlane = {}) =>
  withWorkers([{ name: 'default' }], { api: { extraArgs: api }, controlPlane });

/** The API server's flags on each member, as its console last told them. */
async function flagsOn(name) {
  const told = async (InstanceId) => atob((await fleet.aws.ec2.getConsoleOutput({ InstanceId })).Output);
  const consoles = await Promise.all((await fleet.ids(name, 'control-plane')).map(told));
  return consoles.map((text) => JSON.parse([...text.matchAll(/runs with (.*)/g)].at(-1)[1]));
}

test.concurrent('three members take a flag one at a time, and a bad one goes no further than the first', async () => {
  const [good, bad] = [{ 'event-ttl': '2h' }, { 'event-tll': '2h' }];
  const three = (flags) => specWith(flags, { count: 3 });
  await apply(fleet, 'three', three({}));
  const machines = await fleet.ids('three');

  await step('the plan says restart, with no outage, and no machine is replaced', async () => {
    const plan = await fleet.plan('three', three(good));
    expect(plan.machines).toMatchObject(Array(3).fill({ action: 'restart', reason: 'a change of api.extraArgs' }));
    expect(plan.apiOutage).toBe(false);
    await apply(fleet, 'three', three(good));
    expect([await flagsOn('three'), await fleet.ids('three')]).toEqual([[good, good, good], machines]);
  });

  await step('the failure quotes the component, and what is left shows as pending', async () => {
    const done = await fleet.watch('three');
    const { error, steps } = await fleet.tryApply('three', three(bad));
    expect(error).toMatchObject({ code: 'SettingsTakenBack', message: expect.stringContaining('--event-tll') });
    expect(steps.find(({ status }) => status === 'failed').name).toBe('Restart control plane');
    expect(await done()).toEqual(['reconfigure']);
    expect(await flagsOn('three')).toEqual([good, good, good]);
    expect((await fleet.validation('three')).failures.map(({ kind }) => kind)).toEqual(Array(4).fill('Pending'));
    expect((await fleet.plan('three', three(bad))).machines).toHaveLength(3);
  });

  await step('a member that is lost meanwhile comes back with the settings that served', async () => {
    const [lost] = await fleet.ids('three', 'control-plane-2');
    await fleet.aws.ec2.terminateInstances({ InstanceIds: [lost] });
    await until(async () => !(await fleet.ids('three')).includes(lost) && (await flagsOn('three')).length === 3);
    expect(await flagsOn('three')).toEqual([good, good, good]);
  });

  await step('the earlier spec restarts nothing', async () => {
    expect((await apply(fleet, 'three', three(good))).notes.join()).not.toContain('restarted');
    await expectSettled(fleet, 'three', three(good));
  });

  await step('a replacement that takes a flag back is left in the load balancer', async () => {
    const larger = specWith(bad, { count: 3, instanceType: 't3.large' });
    expect((await fleet.tryApply('three', larger)).error.code).toBe('SettingsTakenBack');
    const { id } = await clusterNow(fleet, 'three');
    const { TargetGroups } = await fleet.aws.elbv2.describeTargetGroups({});
    const { TargetGroupArn } = TargetGroups.find(({ TargetGroupName }) => TargetGroupName.startsWith(id));
    const { TargetHealthDescriptions } = await fleet.aws.elbv2.describeTargetHealth({ TargetGroupArn });
    expect(TargetHealthDescriptions.filter(({ TargetHealth }) => TargetHealth.State !== 'draining')).toHaveLength(3);
  });
});

test.concurrent('a create fails with the words of a component that keeps exiting, and the mended spec finishes it', async () => {
  const first = await fleet.tryApply('new', specWith({ 'event-tll': '2h' }));
  expect(first.error).toMatchObject({ code: 'ComponentFailed', message: expect.stringContaining('--event-tll') });
  const second = await fleet.tryApply('new', specWith({}, { scheduler: { extraArgs: { 'kube-api-qpz': '1' } } }));
  expect(second.error.message).toContain('--kube-api-qpz');
  await apply(fleet, 'new', specWith());
  await expectSettled(fleet, 'new', specWith());
});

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
  expect([shared(before, await fleet.ids('both')), await flagsOn('both')]).toEqual([[], [{}]]);

  // Without its record of what has served, nothing changes for a member that runs.
  const { id } = await clusterNow(fleet, 'both');
  await fleet.aws.s3.deleteObject({ Bucket: fleet.stack.bucket, Key: keys.provenSettings(id) });
  await apply(fleet, 'both', larger({ 'event-ttl': '1h' }));
  expect(await flagsOn('both')).toEqual([{ 'event-ttl': '1h' }]);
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

test('after a cancel, the earlier spec asks the member that was told to restart, whatever its status says', async () => {
  await apply(fleet, 'undone', specWith());
  const done = await fleet.watch('undone');
  await fleet.faults([unreachableIn('Restart control plane')]);
  const change = await start(fleet, 'PUT', '/clusters/undone', specOf('undone', specWith({ 'event-ttl': '1h' })));
  await until(async () => (await done()).includes('reconfigure'));
  await http(fleet, 'POST', '/clusters/undone/cancel');
  expect((await ended(fleet, change)).status).toBe('cancelled');
  await fleet.faults([]);

  const undoing = await fleet.watch('undone');
  await apply(fleet, 'undone', specWith());
  expect([await undoing(), await flagsOn('undone')]).toEqual([['reconfigure'], [{}]]);
  const again = await fleet.watch('undone');
  await apply(fleet, 'undone', specWith());
  expect(await again()).toEqual([]);
});
