// Until when an upgrade can be taken back. The tests run in turn, since a machine fault goes by a group's name.

import { keys } from '../../lib/protocol/layout';
import { sha256 } from '../../lib/sha256';
import { clusterKey } from '../../lib/store/table/schema';
import { expectSettled, type Fleet, shared, startFleet } from '../support/fleet';
import { at, blocked, NEW, nodeVersions, OLD, put } from '../support/unfinished';
import { apply, clusterNow, ended, http, until } from '../support/workflows';

jest.setTimeout(400_000);

const INSTALL_FAILS = [{ kind: 'phase-fails', phase: 'install', group: 'control-plane-1' }];

let fleet: Fleet;

beforeAll(async () => {
  fleet = await startFleet();
});
afterEach(() => Promise.all([fleet.machineFaults('any'), fleet.faults()]));
afterAll(() => fleet?.stop());

async function failUpgrade(name, spec) {
  await fleet.machineFaults('any', INSTALL_FAILS);
  expect((await fleet.tryApply(name, spec)).error.message).toContain('boot phase install');
  await fleet.machineFaults('any');
}

/** Cancels it once the members' groups launch the new version, and before any member has gone. */
async function cancelUpgrade(name) {
  const { id } = await clusterNow(fleet, name);
  await fleet.faults([{ service: 's3', action: 'PutObject', containing: '-prepare-upgrade-', error: 'SlowDown' }]);
  const { body: operation } = await put(fleet, name, at('1.34'));
  await until(async () => fleet.calls().some(({ fault, params }) => fault && params.Key?.includes(id)));
  await http(fleet, 'POST', `/clusters/${name}/cancel`);
  await ended(fleet, operation);
  await fleet.faults();
}

/** Waits for the first member's present machine, other than `not`, to report this. */
async function memberReports(name, not, isSo) {
  const { id } = await clusterNow(fleet, name);
  return until(async () => {
    const [member] = (await fleet.ids(name, 'control-plane-1')).filter((each) => each !== not);
    const key = (await fleet.list(`clusters/${id}/machines/`)).find((each) => each.endsWith(`${member}/boot.json`));
    return isSo(await fleet.read(key)) && member;
  });
}

test('of three members, those that it did not reach stay, also if a redeploy has brought another agent', async () => {
  const spec = (version) => at(version, { controlPlane: { count: 3 } });
  await apply(fleet, 'three', at('1.33'));
  // As if the cluster had been made by an earlier deployment. Modelled machines do not run the agent's file.
  const hash = sha256('{}');
  await fleet.write(keys.agent((await clusterNow(fleet, 'three')).id, hash), {});
  await fleet.setInRecord('three', 'resolved.agentSha256', hash);
  await apply(fleet, 'three', spec('1.33'));
  const [before, [first]] = [await fleet.ids('three'), await fleet.ids('three', 'control-plane-1')];
  await failUpgrade('three', spec('1.34'));

  const [failed] = await fleet.ids('three', 'control-plane-1');
  expect((await fleet.plan('three', spec(OLD))).machines.map(({ id }) => id)).toEqual([failed]);
  await apply(fleet, 'three', spec(OLD));
  expect(shared(before, await fleet.ids('three'))).toEqual(before.filter((id) => id !== first));
  expect(await nodeVersions(fleet, 'three')).toEqual([OLD]);
  await expectSettled(fleet, 'three', spec(OLD));

  const [second] = await fleet.ids('three', 'control-plane-2');
  await fleet.machineFaults('any', blocked(second));
  expect((await fleet.tryApply('three', spec('1.34'))).status).toBe('failed');
  expect((await clusterNow(fleet, 'three')).runningVersions).toEqual([OLD, NEW]);
  expect((await put(fleet, 'three', spec('1.33'))).body.errors).toEqual([
    { path: 'spec.kubernetesVersion', message: expect.stringMatching(/has started on i-.* Apply 1.34.3 to finish/) },
  ]);
});

test('an API server that started counts, though it never had a node and its machine has gone', async () => {
  await apply(fleet, 'lost', at('1.33'));
  const [old] = await fleet.ids('lost', 'control-plane');
  await fleet.machineFaults('any', [{ kind: 'phase-fails', phase: 'node', group: 'control-plane-1' }]);
  expect((await fleet.tryApply('lost', at('1.34'))).status).toBe('failed');
  const started = await memberReports('lost', old, ({ status }) => status === 'failed');
  await fleet.machineFaults('any', INSTALL_FAILS);
  await fleet.aws.ec2.terminateInstances({ InstanceIds: [started] });
  const last = await memberReports('lost', started, ({ status }) => status === 'failed');

  const { error } = await fleet.tryApply('lost', at('1.33'));
  expect(error).toMatchObject({ code: 'PreflightFailed', message: expect.stringContaining(`started on ${started}`) });
  expect(await fleet.ids('lost', 'control-plane')).toEqual([last]);
});

test('a member that starts the new version while the upgrade is being taken back stays, and the way is forward', async () => {
  await apply(fleet, 'raced', at('1.33'));
  await failUpgrade('raced', at('1.34'));
  const [failed] = await fleet.ids('raced', 'control-plane');
  // The group goes on launching the new version for as long as it cannot be updated.
  await fleet.faults([{ service: 'autoscaling', action: 'UpdateAutoScalingGroup', error: 'Throttling' }]);
  const { body: operation } = await put(fleet, 'raced', at('1.33'));
  await until(async () => (await clusterNow(fleet, 'raced')).kubernetesVersion === OLD);
  await fleet.aws.ec2.terminateInstances({ InstanceIds: [failed] });
  const started = await memberReports('raced', failed, ({ status }) => status === 'done');
  await fleet.faults();

  expect((await ended(fleet, operation)).error.code).toBe('UpgradeStarted');
  expect(await fleet.ids('raced', 'control-plane')).toEqual([started]);
  expect((await put(fleet, 'raced', at('1.33'))).status).toBe(400);
  await apply(fleet, 'raced', at('1.34'));
  expect(await nodeVersions(fleet, 'raced')).toEqual([NEW]);
});

test('one that was cancelled before any member went is taken back with no machine replaced', async () => {
  await apply(fleet, 'early', at('1.33'));
  const before = await fleet.ids('early');
  await cancelUpgrade('early');
  // The first release stored nothing about an upgrade but the two versions.
  await fleet.table.update({
    TableName: fleet.stack.table,
    Key: clusterKey('early'),
    UpdateExpression: 'REMOVE #state.upgrade, runningVersions',
    ExpressionAttributeNames: { '#state': 'state' },
  });

  await apply(fleet, 'early', at('1.33'));
  expect(await fleet.ids('early')).toEqual(before);
  await expectSettled(fleet, 'early', at('1.33'));
});

test('a member that is lost after a cancelled upgrade comes back with the new version, and the sweep shows it', async () => {
  await apply(fleet, 'healed', at('1.33'));
  const [old] = await fleet.ids('healed', 'control-plane');
  await cancelUpgrade('healed');
  await fleet.aws.ec2.terminateInstances({ InstanceIds: [old] });
  const started = await memberReports('healed', old, ({ status }) => status === 'done');
  await until(async () => (await nodeVersions(fleet, 'healed')).includes(NEW));

  await fleet.sweep();
  expect((await clusterNow(fleet, 'healed')).runningVersions).toEqual([OLD, NEW]);
  expect((await fleet.tryApply('healed', at('1.33'))).error.message).toContain(`started on ${started}`);
  await apply(fleet, 'healed', at('1.34'));
  expect(await fleet.ids('healed', 'control-plane')).toEqual([started]);
  expect(await nodeVersions(fleet, 'healed')).toEqual([NEW]);
});
