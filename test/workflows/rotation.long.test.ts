// Rotations of keys that meet trouble, on modelled machines. test/real has what real components accept.
import { keysInForce } from '../../lib/pki/keys-in-force';
import { keys } from '../../lib/protocol/layout';
import { clusterKey } from '../../lib/store/table/schema';
import { distrust, Machines } from '../faults/observer/machines';
import { expectSettled, type Fleet, startFleet, withWorkers } from '../support/fleet';
import { apply, clusterNow, ended, http, operationNow, start, succeed, until } from '../support/workflows';

jest.setTimeout(1_200_000);

const SPEC = withWorkers([{ name: 'default' }]);

let fleet: Fleet;
beforeAll(async () => {
  fleet = await startFleet({ timeScale: 10 });
});
afterAll(() => fleet?.stop());

const rotate = (name: string, body: object) => succeed(fleet, 'POST', `/clusters/${name}/rotate`, body);
const refusal = async (name: string, body: object) =>
  (await http(fleet, 'POST', `/clusters/${name}/rotate`, body)).body;
const pkiOf = async (name: string) => fleet.read(keys.pki((await clusterNow(fleet, name)).id));
const reaches = (operation, task: string) =>
  until(async () => (await operationNow(fleet, operation)).tasks.some(({ key }) => key === task), 600);

test.concurrent('requests out of turn are refused with the next step, and the pause is a valid cluster', async () => {
  await apply(fleet, 'turns', SPEC);
  expect(await refusal('turns', { complete: true })).toMatchObject({ status: 409, code: 'NoRotation' });
  for (const body of [{}, { keys: [] }, { keys: ['cas'] }, { keys: ['ca'], complete: true }])
    expect((await refusal('turns', body)).status).toBe(400);
  for (const flags of [[], ['--keys', 'cas'], ['--keys', 'ca', '--complete']])
    expect((await fleet.cli('rotate', 'turns', '--yes', ...flags)).status).toBe(2);
  expect((await fleet.cli('rotate', 'turns', '--keys', 'ca')).stderr).toContain('Add --yes');

  const machines = await fleet.ids('turns');
  expect((await fleet.cli('rotate', 'turns', '--keys', 'User-CA, secrets', '--yes')).status).toBe(0);
  expect(await clusterNow(fleet, 'turns')).toMatchObject({
    phase: 'ready',
    health: { state: 'valid' },
    rotation: { keys: ['secrets', 'user-ca'], step: 'sign' },
  });
  expect(await refusal('turns', { keys: ['all'] })).toMatchObject({
    code: 'RotationUnderWay',
    hint: expect.stringContaining('--complete'),
  });
  for (const command of ['get', 'validate'])
    expect((await fleet.cli(command, 'turns')).stdout).toContain('slipway rotate turns --complete --yes');
  expect(await fleet.plan('turns', SPEC)).toMatchObject({
    hasChanges: false,
    notes: expect.arrayContaining([expect.stringContaining('--complete')]),
  });

  const before = await pkiOf('turns');
  await apply(fleet, 'turns', SPEC);
  await rotate('turns', { keys: ['secrets', 'user-ca'] });
  expect(await pkiOf('turns')).toEqual(before);
  await rotate('turns', { complete: true });
  expect(await fleet.ids('turns')).toEqual(machines);
  await expectSettled(fleet, 'turns', SPEC);
  expect((await refusal('turns', { complete: true })).code).toBe('NoRotation');
});

test.concurrent('a member is lost in every pass, and the workers are replaced once', async () => {
  const spec = { ...SPEC, controlPlane: { count: 3 } };
  await apply(fleet, 'losses', spec);
  const watch = await fleet.watch('losses');
  const [worker] = await fleet.ids('losses', 'default');
  const members = new Machines(fleet, 'losses');

  async function losing(body: object, tasks: string[]) {
    const operation = await start(fleet, 'POST', '/clusters/losses/rotate', body);
    for (const [index, task] of tasks.entries()) {
      await reaches(operation, task);
      await fleet.aws.ec2.terminateInstances({ InstanceIds: await fleet.ids('losses', `control-plane-${index + 1}`) });
      expect(distrust(await members.list())).toEqual([]);
    }
    expect(await ended(fleet, operation)).toMatchObject({ status: 'succeeded' });
  }

  await losing({ keys: ['all'] }, ['Restart control plane', 'keys/sign/restart']);
  await losing({ complete: true }, ['Restart control plane', 'keys/drop/restart']);
  expect((await watch()).filter((line) => line.startsWith('standby'))).toEqual([`standby ${worker}`]);
  for (const { keys } of (await members.list()).filter((each) => each.keys))
    expect(new Set(keys.trusts)).toEqual(new Set(keys.uses));
  await expectSettled(fleet, 'losses', spec);
});

test.concurrent('keys that the bucket loses between the commands, or after them, come back from a backup as they were', async () => {
  await apply(fleet, 'lost', SPEC);
  const Key = keys.pki((await clusterNow(fleet, 'lost')).id);
  for (const body of [{ keys: ['ca', 'secrets'] }, { complete: true }]) {
    await rotate('lost', body);
    const before = keysInForce(await pkiOf('lost'));
    // Only the backups from before the last step are left.
    const backups = (await fleet.list('backups/lost-')).filter((key) => key.endsWith('/pki.json'));
    for (const key of backups)
      if ((await fleet.read(key)).rotation?.step !== 'trust')
        await fleet.aws.s3.deleteObject({ Bucket: fleet.stack.bucket, Key: key });
    await fleet.aws.s3.deleteObject({ Bucket: fleet.stack.bucket, Key });
    await apply(fleet, 'lost', SPEC);
    expect(keysInForce(await pkiOf('lost'))).toEqual(before);
  }
});

test.concurrent('a record from before the rotation does not take the keys back', async () => {
  await apply(fleet, 'stale', SPEC);
  const TableName = fleet.stack.table;
  const { Item } = await fleet.table.get({ TableName, Key: clusterKey('stale') });
  await rotate('stale', { keys: ['secrets'] });
  const before = await pkiOf('stale');
  const { leaseNumber } = (await fleet.table.get({ TableName, Key: clusterKey('stale') })).Item;
  await fleet.table.put({ TableName, Item: { ...Item, leaseNumber } });

  await apply(fleet, 'stale', SPEC);
  expect(await pkiOf('stale')).toEqual(before);
  expect((await clusterNow(fleet, 'stale')).pending).toMatchObject([
    { message: expect.stringContaining('--keys secrets') },
  ]);
  await rotate('stale', { keys: ['secrets'] });
  await rotate('stale', { complete: true });
  expect(keysInForce(await pkiOf('stale')).secrets).toEqual(keysInForce(before).secrets.slice(0, 1));
});
