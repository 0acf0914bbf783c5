// Objects that go from the bucket, or are overwritten, under a cluster of modelled machines that misses none of them.
import { keys } from '../../lib/protocol/layout';
import { expectSettled, type Fleet, startFleet, withWorkers } from '../support/fleet';
import { step } from '../support/story';
import { apply, clusterNow, ended, http, succeed, until } from '../support/workflows';

jest.setTimeout(600_000);

let fleet: Fleet;
beforeAll(async () => {
  fleet = await startFleet({ timeScale: 10 });
});
afterAll(() => fleet?.stop());

const SPEC = withWorkers([{ name: 'default' }]);

async function made(name: string, spec = SPEC) {
  await apply(fleet, name, spec);
  const { id } = await clusterNow(fleet, name);
  // The first drill would otherwise find the damage before validation does.
  if (spec.backup?.enabled !== false) await until(() => fleet.read(keys.drill(id)));
  const backups = async () => (await http(fleet, 'GET', `/clusters/${name}/backups`)).body.items.map(({ id }) => id);
  const failures = async () => (await fleet.validation(name)).failures;
  return { id, machines: await fleet.ids(name), backups, failures };
}
const remove = (Key: string) => fleet.aws.s3.deleteObject({ Bucket: fleet.stack.bucket, Key });
const garble = (Key: string) => fleet.aws.s3.putObject({ Bucket: fleet.stack.bucket, Key, Body: 'garbage' });
const saying = (kind: string, words: string) => ({ kind, message: expect.stringContaining(words) });

test.concurrent('backups without their snapshots fail validation, and an apply takes one that restores', async () => {
  const { backups, failures } = await made('snapshots');
  const lost = await backups();
  for (const id of lost) await remove(keys.backup(id, 'snapshot.db.gz'));
  expect((await fleet.plan('snapshots', SPEC)).pending).toEqual([expect.stringContaining('has lost its snapshot')]);
  expect(await failures()).toContainEqual(expect.objectContaining(saying('Backup', 'has lost its snapshot')));

  await apply(fleet, 'snapshots', SPEC);
  await expectSettled(fleet, 'snapshots', SPEC);
  const listed = await backups();
  expect(listed.filter((id) => lost.includes(id))).toEqual([]);
  await succeed(fleet, 'POST', '/clusters/snapshots/restore', { backup: listed[0] });
});

test.concurrent("a backup's lost keys fail validation, and are put back", async () => {
  const { backups, failures } = await made('keys');
  const [backup] = await backups();
  await remove(keys.backup(backup, 'pki.json'));
  expect(await failures()).toContainEqual(expect.objectContaining(saying('Backup', 'has lost its keys')));

  await apply(fleet, 'keys', SPEC);
  await expectSettled(fleet, 'keys', SPEC);
  await succeed(fleet, 'POST', '/clusters/keys/drill', { backup });
});

test.concurrent("the members' records and the cluster's keys fail validation, and are written again", async () => {
  const { id, machines, failures } = await made('records');
  const objects = [keys.founder(id, 1), keys.vote(id, 'control-plane-1'), keys.pki(id), keys.caCertificate(id)];
  for (const harm of [remove, garble]) {
    for (const key of objects) await harm(key);
    expect((await fleet.plan('records', SPEC)).pending.join()).toContain(keys.founder(id, 1));
    const said = (await failures()).map(({ message }) => message).join();
    expect(objects.filter((key) => !said.includes(key))).toEqual([]);
    await apply(fleet, 'records', SPEC);
    await expectSettled(fleet, 'records', SPEC);
  }
  expect(await fleet.ids('records')).toEqual(machines);
});

test.concurrent('a lost user CA is a failure until every member has been restarted to trust a new one', async () => {
  const { id, machines, failures } = await made('users');

  await step('validation names it, and the plan names the restart', async () => {
    await remove(keys.userCa(id));
    expect(await failures()).toMatchObject([saying('Drift', 'user-ca.json')]);
    expect((await fleet.plan('users', SPEC)).machines).toMatchObject([
      { action: 'restart', reason: 'a change of the user CA' },
    ]);
  });

  await step('a new one that the member has not taken is still a failure', async () => {
    const [instanceId] = await fleet.ids('users', 'control-plane');
    const flag = 'event-tll';
    await fleet.machineFaults('users', [{ kind: 'component-exits', component: 'kube-apiserver', flag, instanceId }]);
    const { error } = await fleet.tryApply('users', { ...SPEC, api: { extraArgs: { [flag]: '2h' } } });
    expect(error.code).toBe('SettingsTakenBack');
    expect(await failures()).toContainEqual(expect.objectContaining(saying('Pending', 'the user CA')));
  });

  await step('an apply restarts the API server, and replaces no machine', async () => {
    expect((await apply(fleet, 'users', SPEC)).notes.join()).toContain('kube-apiserver on control-plane-1 restarted');
    await expectSettled(fleet, 'users', SPEC);
    expect(await fleet.ids('users')).toEqual(machines);
  });
});

test.concurrent("the sweep's repair mends a lost user CA and a lost founder's record", async () => {
  const spec = { ...SPEC, lifecycle: { drift: 'repair' } };
  const { id } = await made('repaired', spec);
  await Promise.all([keys.userCa(id), keys.founder(id, 1)].map(remove));
  await fleet.sweep();
  const [repair] = await fleet.operations('repaired');
  expect(await ended(fleet, repair)).toMatchObject({ kind: 'repair', status: 'succeeded' });
  await expectSettled(fleet, 'repaired', spec);
});

test.concurrent('where the agent changes nothing in place, a new user CA is a failure until the members are rolled', async () => {
  const { id, failures } = await made('older');
  await fleet.setInRecord('older', 'resolved.agentFeatures', []);
  await apply(fleet, 'older', SPEC);
  expect((await http(fleet, 'POST', '/clusters/older/defrag')).body.code).toBe('AgentTooOld');

  await remove(keys.userCa(id));
  await apply(fleet, 'older', SPEC);
  expect(await failures()).toMatchObject([saying('Pending', 'slipway roll older --group control-plane')]);
  await succeed(fleet, 'POST', '/clusters/older/roll', { group: 'control-plane' });
  await expectSettled(fleet, 'older', SPEC);
});
