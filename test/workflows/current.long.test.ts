// Held-back groups and maintenance windows, on modelled machines.
import { expectSettled, type Fleet, startFleet, withWorkers } from '../support/fleet';
import { ageImage } from '../support/images';
import { step } from '../support/story';
import { apply, clusterNow, ended, http, purge, specOf, succeed } from '../support/workflows';

jest.setTimeout(900_000);

let fleet: Fleet;
beforeAll(async () => {
  fleet = await startFleet({ timeScale: 10 });
});
afterAll(() => fleet?.stop());

const versionsOf = async (name) =>
  Object.fromEntries((await fleet.validation(name)).nodes.map(({ group, version }) => [group, version]));

async function swept(name) {
  const [before] = await fleet.operations(name);
  await fleet.sweep();
  const [after] = await fleet.operations(name);
  return after.id === before.id ? undefined : ended(fleet, after);
}

const windowOpened = (hoursAgo, autoUpdate = 'image') => {
  const time = new Date(Date.now() - hoursAgo * 3_600_000);
  return { start: `${time.getUTCMinutes()} ${time.getUTCHours()} * * *`, length: '4h', autoUpdate };
};

test('the control plane goes first, then a canary group, then the rest, and a held group sleeps and wakes as it is', async () => {
  const kubelet = { extraArgs: { 'feature-gates': 'PodDisruptionConditions=true' } };
  const spec = (kubernetesVersion, canary?, rest?) =>
    withWorkers(
      [
        { name: 'canary', kubernetesVersion: canary },
        { name: 'rest', kubernetesVersion: rest, kubelet },
      ],
      { kubernetesVersion },
    );
  await apply(fleet, 'held', spec('1.33'));
  const workers = [await fleet.ids('held', 'canary'), await fleet.ids('held', 'rest')];

  const first = spec('1.34', '1.33', '1.33');
  expect(await fleet.plan('held', first)).toMatchObject({
    machines: [{ group: 'control-plane-1' }],
    upgradeChecks: [],
  });
  await apply(fleet, 'held', first);
  expect([await fleet.ids('held', 'canary'), await fleet.ids('held', 'rest')]).toEqual(workers);
  await expectSettled(fleet, 'held', first);

  await apply(fleet, 'held', spec('1.34', undefined, '1.33'));
  expect(await fleet.ids('held', 'rest')).toEqual(workers[1]);
  await succeed(fleet, 'POST', '/clusters/held/stop');
  await succeed(fleet, 'POST', '/clusters/held/start');
  expect(await versionsOf('held')).toEqual({ 'control-plane-1': '1.34.3', canary: '1.34.3', rest: '1.33.4' });
  expect((await clusterNow(fleet, 'held')).runningVersions).toEqual(['1.33.4', '1.34.3']);

  const name = 'spec.workers[rest].kubelet.extraArgs.feature-gates';
  expect((await fleet.plan('held', spec('1.34'))).upgradeChecks).toMatchObject([{ kind: 'flag', name }]);
  await apply(fleet, 'held', spec('1.34'));
  expect((await clusterNow(fleet, 'held')).runningVersions).toEqual(['1.34.3']);
  await purge(fleet, 'held');
});

test('a start that fails is finished by an apply, which may not upgrade, and a stop is refused during other work', async () => {
  const spec = withWorkers([{ name: 'default', max: 2 }], { kubernetesVersion: '1.33' });
  const post = (verb, body?) => http(fleet, 'POST', `/clusters/late/${verb}`, body);
  await apply(fleet, 'late', spec);
  await succeed(fleet, 'POST', '/clusters/late/rotate', { keys: ['secrets'] });
  expect((await post('stop')).body.code).toBe('RotationUnderWay');
  await succeed(fleet, 'POST', '/clusters/late/rotate', { complete: true });

  await fleet.resize('late', 'default', { DesiredCapacity: 2 });
  await succeed(fleet, 'POST', '/clusters/late/stop');
  expect((await post('diagnosis')).body).toMatchObject({ cause: { code: 'Stopped' } });
  await fleet.machineFaults('late', [{ kind: 'phase-fails', phase: 'install', group: 'default' }]);
  expect(await ended(fleet, (await post('start')).body)).toMatchObject({ status: 'failed' });
  expect(await clusterNow(fleet, 'late')).toMatchObject({ phase: 'failed', pending: [{ name: 'start' }] });
  const upgrade = await http(fleet, 'PUT', '/clusters/late', specOf('late', { ...spec, kubernetesVersion: '1.34' }));
  expect(upgrade.body.errors).toMatchObject([{ message: expect.stringContaining('must run again before') }]);
  const relabelled = { metadata: { name: 'late', labels: { a: 'b' } }, spec };
  expect((await ended(fleet, (await http(fleet, 'PUT', '/clusters/late', relabelled)).body)).status).toBe('failed');
  expect((await post('stop')).body.code).toBe('WorkPending');
  await succeed(fleet, 'POST', '/clusters/late/stop', { force: true });
  expect(await ended(fleet, (await post('start')).body)).toMatchObject({ status: 'failed' });
  await fleet.machineFaults('late');
  await apply(fleet, 'late', spec);
  expect(await fleet.ids('late', 'default')).toHaveLength(2);
  await expectSettled(fleet, 'late', spec);
  await purge(fleet, 'late');
});

test('a cluster updates itself only in its window, only if something is newer, and once in each', async () => {
  const spec = (maintenance?) => withWorkers([{ name: 'default' }], { kubernetesVersion: '1.34', maintenance });
  const image = async () => (await fleet.instance((await fleet.ids('kept', 'default'))[0])).ImageId;
  await apply(fleet, 'kept', spec(windowOpened(3)));
  const newest = await image();

  await step('nothing is newer', async () => expect(await swept('kept')).toBeUndefined());

  await step('the window has closed', async () => {
    await apply(fleet, 'kept', spec(windowOpened(5)));
    await ageImage(fleet, 'kept', 'default');
    const { spec: stored } = await clusterNow(fleet, 'kept');
    await apply(fleet, 'kept', stored);
    expect(await image()).not.toBe(newest);
    expect(await swept('kept')).toBeUndefined();
  });

  await step('a failure waits for the next window', async () => {
    await apply(fleet, 'kept', spec(windowOpened(2)));
    await fleet.machineFaults('kept', [{ kind: 'phase-fails', phase: 'install', group: 'default' }]);
    expect(await swept('kept')).toMatchObject({
      kind: 'maintenance',
      status: 'failed',
      reason: expect.stringContaining(newest),
    });
    await fleet.machineFaults('kept');
    expect(await swept('kept')).toBeUndefined();
    await fleet.setInRecord('kept', 'spec.maintenance', { ...windowOpened(1), timeZone: 'UTC' });
    expect(await swept('kept')).toMatchObject({ kind: 'maintenance', status: 'succeeded' });
    expect([await image(), (await clusterNow(fleet, 'kept')).phase]).toEqual([newest, 'ready']);
  });

  await step('only `patch` takes a patch release', async () => {
    // As if that had been the newest when the cluster was made.
    const Item = await fleet.record('kept');
    [Item.resolved.kubernetesVersion, Item.state.kubernetes.version, Item.spec.maintenance] = ['1.34.0', '1.34.0'];
    await fleet.table.put({ TableName: fleet.stack.table, Item: JSON.parse(JSON.stringify(Item)) });
    await apply(fleet, 'kept', spec());
    await apply(fleet, 'kept', spec(windowOpened(0.5)));
    expect([await swept('kept'), await versionsOf('kept')]).toEqual([
      undefined,
      { 'control-plane-1': '1.34.0', default: '1.34.0' },
    ]);
    await apply(fleet, 'kept', spec(windowOpened(0.5, 'patch')));
    // The next window goes on with a patch that has failed, and does not take it back.
    await fleet.machineFaults('kept', [{ kind: 'phase-fails', phase: 'install' }]);
    expect(await swept('kept')).toMatchObject({ kind: 'maintenance', status: 'failed' });
    await fleet.machineFaults('kept');
    await fleet.setInRecord('kept', 'maintainedWindow', '2020');
    expect(await swept('kept')).toMatchObject({ kind: 'maintenance', status: 'succeeded' });
    expect(await versionsOf('kept')).toEqual({ 'control-plane-1': '1.34.3', default: '1.34.3' });
    await expectSettled(fleet, 'kept', spec(windowOpened(0.5, 'patch')));
  });
  await purge(fleet, 'kept');
});
