// The control plane's settings in place, on modelled machines whose components exit where a machine fault says so.
import { expectSettled, type Fleet } from '../support/fleet';
import { flagsOn, specWith, startPickyFleet } from '../support/settings';
import { unreachableIn } from '../support/sickness';
import { step } from '../support/story';
import { apply, clusterNow, ended, http, specOf, start, until } from '../support/workflows';

jest.setTimeout(300_000);

let fleet: Fleet;
beforeAll(async () => {
  fleet = await startPickyFleet();
});
afterAll(() => fleet?.stop());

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
    expect([await flagsOn(fleet, 'three'), await fleet.ids('three')]).toEqual([[good, good, good], machines]);
  });

  await step('the failure quotes the component, and what is left shows as pending', async () => {
    const done = await fleet.watch('three');
    const { error, steps } = await fleet.tryApply('three', three(bad));
    expect(error).toMatchObject({ code: 'SettingsTakenBack', message: expect.stringContaining('--event-tll') });
    expect(steps.find(({ status }) => status === 'failed').name).toBe('Restart control plane');
    expect(await done()).toEqual(['reconfigure']);
    expect(await flagsOn(fleet, 'three')).toEqual([good, good, good]);
    expect((await fleet.validation('three')).failures.map(({ kind }) => kind)).toEqual(Array(4).fill('Pending'));
    expect((await fleet.plan('three', three(bad))).machines).toHaveLength(3);
  });

  await step('a member that is lost meanwhile comes back with the settings that served', async () => {
    const [lost] = await fleet.ids('three', 'control-plane-2');
    await fleet.aws.ec2.terminateInstances({ InstanceIds: [lost] });
    await until(async () => !(await fleet.ids('three')).includes(lost) && (await flagsOn(fleet, 'three')).length === 3);
    expect(await flagsOn(fleet, 'three')).toEqual([good, good, good]);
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
  expect([await undoing(), await flagsOn(fleet, 'undone')]).toEqual([['reconfigure'], [{}]]);
  const again = await fleet.watch('undone');
  await apply(fleet, 'undone', specWith());
  expect(await again()).toEqual([]);
});
