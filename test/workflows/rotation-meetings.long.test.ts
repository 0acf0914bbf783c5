// Rotations that meet other commands, and the other settings of a hardened cluster, on modelled machines.
import { keysInForce } from '../../lib/pki/keys-in-force';
import { keys } from '../../lib/protocol/layout';
import { clusterKey } from '../../lib/store/table/schema';
import { readData, writeData } from '../../local-cloud/machines/modelled/data';
import { distrust, Machines } from '../faults/observer/machines';
import { expectSettled, type Fleet, startFleet, withWorkers } from '../support/fleet';
import { apply, clusterNow, ended, http, operationNow, specOf, start, succeed, until } from '../support/workflows';

jest.setTimeout(600_000);

const SPEC = withWorkers([{ name: 'default' }]);
const THREE = { ...SPEC, controlPlane: { count: 3 } };

let fleet: Fleet;
beforeAll(async () => {
  fleet = await startFleet({ timeScale: 10 });
});
afterAll(() => fleet?.stop());

const post = (name: string, what: string, body: object = {}) =>
  succeed(fleet, 'POST', `/clusters/${name}/${what}`, body);
const attempt = async (name: string, what: string, body: object) =>
  ended(fleet, await start(fleet, 'POST', `/clusters/${name}/${what}`, body));
const idOf = async (name: string) => (await clusterNow(fleet, name)).id;
const pkiOf = async (name: string) => fleet.read(keys.pki(await idOf(name)));
const write = async (name: string, key: string) =>
  until(async () => writeData(fleet.aws.ssm, await idOf(name), key, 'x'));
const dataOf = async (name: string) =>
  Object.keys(await until(async () => readData(fleet.aws.ssm, await idOf(name)), 60)).sort();
const remove = (Key: string) => fleet.aws.s3.deleteObject({ Bucket: fleet.stack.bucket, Key });

async function backUp(name: string): Promise<string> {
  const { id } = await start(fleet, 'POST', `/clusters/${name}/backups`);
  return until(async () => (await http(fleet, 'GET', `/clusters/${name}/commands/${id}`)).body.backup?.id);
}

async function restorableNow(name: string): Promise<string> {
  const at = new Date(Date.now() + 300).toISOString();
  await until(async () => (await clusterNow(fleet, name)).restorable?.to >= at, 120);
  return at;
}

async function cancelAt(name: string, what: string, body: object, task: string) {
  const operation = await start(fleet, 'POST', `/clusters/${name}/${what}`, body);
  await until(async () => (await operationNow(fleet, operation)).tasks.some(({ key }) => key === task), 400);
  await http(fleet, 'POST', `/clusters/${name}/cancel`);
  expect((await ended(fleet, operation)).status).toBe('cancelled');
}

async function expectOnlyNewKeys(name: string) {
  const members = (await new Machines(fleet, name).list()).filter((each) => each.keys);
  expect(distrust(members)).toEqual([]);
  for (const { keys } of members) expect(new Set(keys.trusts)).toEqual(new Set(keys.uses));
}

describe('with something lost or outdated', () => {
  test.concurrent('a rotation that is asked for again on a record from before it keeps the keys in use', async () => {
    await apply(fleet, 'stale', THREE);
    const TableName = fleet.stack.table;
    const recordNow = async () => (await fleet.table.get({ TableName, Key: clusterKey('stale') })).Item;
    const [Item, inUse] = [await recordNow(), keysInForce(await pkiOf('stale'))];
    await cancelAt('stale', 'rotate', { keys: ['all'] }, 'keys/published');
    expect((await pkiOf('stale')).rotation.step).toBe('trust');
    await fleet.table.put({ TableName, Item: { ...Item, leaseNumber: (await recordNow()).leaseNumber } });

    const members = new Machines(fleet, 'stale');
    const operation = await start(fleet, 'POST', '/clusters/stale/rotate', { keys: ['all'] });
    const cutOff = new Set<string>();
    await until(async () => {
      for (const line of distrust(await members.list())) cutOff.add(line);
      const now = await operationNow(fleet, operation);
      return (now.status !== 'running' || now.tasks.some(({ key }) => key === 'keys/published')) && now;
    }, 400);
    const after = keysInForce(await pkiOf('stale'));
    const seen = {
      opensSecrets: after.secrets.some(({ secret }) => secret === inUse.secrets[0].secret),
      trustsEtcd: after.etcdCa.trusted.includes(inUse.etcdCa.own.certificate),
      cutOff: [...cutOff],
    };
    await http(fleet, 'POST', '/clusters/stale/cancel');
    expect(seen).toEqual({ opensSecrets: true, trustsEtcd: true, cutOff: [] });
  });

  test.concurrent("`--complete` on a record from an earlier rotation's pause does not drop keys that are in use", async () => {
    await apply(fleet, 'skips', SPEC);
    const TableName = fleet.stack.table;
    const recordNow = async () => (await fleet.table.get({ TableName, Key: clusterKey('skips') })).Item;
    await post('skips', 'rotate', { keys: ['user-ca'] });
    const Item = await recordNow();
    await post('skips', 'rotate', { complete: true });
    await cancelAt('skips', 'rotate', { keys: ['secrets', 'service-account'] }, 'keys/published');
    const before = await pkiOf('skips');
    await fleet.table.put({ TableName, Item: { ...Item, leaseNumber: (await recordNow()).leaseNumber } });

    const { error, notes } = await attempt('skips', 'rotate', { complete: true });
    expect(error).toMatchObject({ code: 'RotationUnderWay', hint: expect.stringMatching(/--keys .*secrets/) });
    expect([await pkiOf('skips'), notes.join()]).toEqual([before, expect.not.stringContaining('was lost')]);
  });

  test.concurrent("a cluster made from a backup between the commands does not fall back to its source's old keys", async () => {
    await apply(fleet, 'source', SPEC);
    const old = keysInForce(await pkiOf('source'));
    await post('source', 'rotate', { keys: ['ca', 'secrets'] });
    const fromBackup = await backUp('source');
    await post('source', 'rotate', { complete: true });
    await succeed(fleet, 'DELETE', '/clusters/source');
    const spec = { ...SPEC, backup: { enabled: false } };
    await succeed(fleet, 'POST', `/clusters?fromBackup=${fromBackup}`, specOf('heir', spec));
    const born = keysInForce(await pkiOf('heir'));
    expect(born.ca.trusted).not.toContain(old.ca.own.certificate);

    await remove(keys.pki(await idOf('heir')));
    await apply(fleet, 'heir', spec);
    const now = keysInForce(await pkiOf('heir'));
    const seen = {
      trustsOldCa: now.ca.trusted.includes(old.ca.own.certificate),
      servesWithOldCa: now.ca.own.certificate === old.ca.own.certificate,
    };
    expect(seen).toEqual({ trustsOldCa: false, servesWithOldCa: false });
  });

  test.concurrent('a restore that would find no present keys is refused before the members stop', async () => {
    await fleet.aws.s3.createBucket({ Bucket: 'rotation-copies' });
    await apply(fleet, 'emptied', { ...SPEC, backup: { copyTo: 's3://rotation-copies/etcd' } });
    await write('emptied', 'before');
    const early = await backUp('emptied');
    await post('emptied', 'rotate', { keys: ['secrets'] });
    await post('emptied', 'rotate', { complete: true });
    const late = await backUp('emptied');
    await write('emptied', 'after');
    const id = await idOf('emptied');
    await remove(keys.pki(id));
    for (const key of await fleet.list(`backups/${id}/`)) await remove(key);

    const { error } = await attempt('emptied', 'restore', {
      backup: `s3://rotation-copies/etcd/${early}`,
    });
    expect([error.code, await dataOf('emptied')]).toEqual(['PkiLost', ['after', 'before']]);
    for (const backup of [late, early])
      await post('emptied', 'restore', { backup: `s3://rotation-copies/etcd/${backup}` });
    expect(await dataOf('emptied')).toEqual(['before']);
  });

  test.concurrent("once an earlier agent's machines have gone group by group, validation warns until an apply demands proof", async () => {
    await apply(fleet, 'older', SPEC);
    await fleet.setInRecord('older', 'nodesProve', false);
    await fleet.setInRecord('older', 'resolved.agentFeatures', []);
    await apply(fleet, 'older', SPEC);
    const kinds = async () => (await fleet.validation('older')).warnings.map(({ kind }) => kind);
    expect(await kinds()).toContain('Agent');

    await cancelAt('older', 'roll', { updateImage: true }, 'snapshot-before-roll');
    await post('older', 'roll', { group: 'control-plane' });
    await post('older', 'roll', { group: 'default' });
    expect(await kinds()).toContain('Agent');
    await apply(fleet, 'older', SPEC);
    const { nodesProve } = (await fleet.read(keys.componentSettings(await idOf('older')))).values;
    expect([nodesProve, await kinds()]).toEqual([true, expect.not.arrayContaining(['Agent'])]);
  });
});

describe('one command after another', () => {
  test.concurrent('after two rotations, restores from before both keep the present keys', async () => {
    await apply(fleet, 'twice', SPEC);
    await write('twice', 'one');
    const backup = await backUp('twice');
    await write('twice', 'two');
    const at = await restorableNow('twice');
    await write('twice', 'three');
    for (const names of [
      ['ca', 'secrets'],
      ['secrets', 'user-ca'],
    ]) {
      await post('twice', 'rotate', { keys: names });
      await post('twice', 'rotate', { complete: true });
    }
    const present = await pkiOf('twice');
    expect(present.retired.secretsKeys).toHaveLength(2);
    await post('twice', 'restore', { at });
    expect(await dataOf('twice')).toEqual(['one', 'two']);
    await post('twice', 'restore', { backup });
    expect([await dataOf('twice'), await pkiOf('twice')]).toEqual([['one'], present]);
    await expectOnlyNewKeys('twice');
    await expectSettled(fleet, 'twice', SPEC);
  });

  test.concurrent('a rotation that is cancelled in each command goes on after a restore to a time', async () => {
    await apply(fleet, 'stops', SPEC);
    await write('stops', 'one');
    const at = await restorableNow('stops');
    await write('stops', 'two');
    await cancelAt('stops', 'rotate', { keys: ['ca', 'secrets'] }, 'roll/default');
    await post('stops', 'restore', { at });
    expect((await http(fleet, 'POST', '/clusters/stops/rotate', { complete: true })).body.code).toBe(
      'RotationUnderWay',
    );
    await post('stops', 'rotate', { keys: ['ca', 'secrets'] });
    await cancelAt('stops', 'rotate', { complete: true }, 'keys/drop/restart');
    await post('stops', 'restore', { at });
    expect((await clusterNow(fleet, 'stops')).pending).toMatchObject([
      { message: expect.stringContaining('--complete') },
    ]);
    await post('stops', 'rotate', { complete: true });
    expect(await dataOf('stops')).toEqual(['one']);
    await expectOnlyNewKeys('stops');
    await expectSettled(fleet, 'stops', SPEC);
  });

  test.concurrent('a rotation that is cancelled as it signs goes on after growth and an upgrade', async () => {
    await apply(fleet, 'grows', { ...SPEC, kubernetesVersion: '1.33' });
    await write('grows', 'one');
    await cancelAt('grows', 'rotate', { keys: ['ca', 'secrets'] }, 'keys/sign/restart');
    await apply(fleet, 'grows', { ...THREE, kubernetesVersion: '1.33' });
    expect(distrust(await new Machines(fleet, 'grows').list())).toEqual([]);
    const spec = { ...THREE, kubernetesVersion: '1.34' };
    await apply(fleet, 'grows', spec);
    await post('grows', 'rotate', { keys: ['ca', 'secrets'] });
    await post('grows', 'rotate', { complete: true });
    expect(await dataOf('grows')).toEqual(['one']);
    await expectOnlyNewKeys('grows');
    await expectSettled(fleet, 'grows', spec);
  });

  test.concurrent('a cluster that is deleted between the commands has an heir at a time, which rotates in its turn', async () => {
    await apply(fleet, 'ended', SPEC);
    const fromBackup = await backUp('ended');
    await post('ended', 'rotate', { keys: ['ca', 'secrets'] });
    await write('ended', 'one');
    const at = await restorableNow('ended');
    const { rotation } = await pkiOf('ended');
    await succeed(fleet, 'DELETE', '/clusters/ended');
    await succeed(fleet, 'POST', `/clusters?${new URLSearchParams({ fromBackup, at })}`, specOf('ended', SPEC));
    expect([await dataOf('ended'), (await pkiOf('ended')).ca]).toEqual([['one'], rotation.next.ca]);
    await post('ended', 'rotate', { keys: ['secrets'] });
    await post('ended', 'rotate', { complete: true });
    expect((await pkiOf('ended')).retired.secretsKeys).toHaveLength(2);
    await expectSettled(fleet, 'ended', SPEC);
  });

  test.concurrent('a record that `recover` brings back goes on with its rotation', async () => {
    await apply(fleet, 'recovered', SPEC);
    await cancelAt('recovered', 'rotate', { keys: ['secrets', 'service-account'] }, 'keys/published');
    const { rotation } = await pkiOf('recovered');
    await fleet.table.delete({ TableName: fleet.stack.table, Key: clusterKey('recovered') });
    await until(async () => (await fleet.cli('recover')) && idOf('recovered'), 60);
    await post('recovered', 'rotate', { keys: ['secrets', 'service-account'] });
    expect((await pkiOf('recovered')).rotation).toEqual({ ...rotation, step: 'sign' });
  });

  test.concurrent('the audit log outlasts its setting and its cluster, and goes with a purge', async () => {
    const audited = (auditLogs?: object) => ({ ...SPEC, api: { auditLogs } });
    const days = async () =>
      (await fleet.aws.logs.describeLogGroups({ logGroupNamePrefix: '/slipway/' })).logGroups
        .filter(({ logGroupName }) => logGroupName.includes('/audited/'))
        .map(({ retentionInDays }) => retentionInDays);
    await apply(fleet, 'audited', audited({}));
    for (const [setting, kept] of [
      [{ keep: '30d' }, 30],
      [undefined, 30],
      [{ keep: '7d' }, 7],
      [{ cloudWatch: false }, 7],
    ] as const) {
      await apply(fleet, 'audited', audited(setting));
      expect(await days()).toEqual([kept]);
      await expectSettled(fleet, 'audited', audited(setting));
    }
    await succeed(fleet, 'DELETE', '/clusters/audited');
    await fleet.sweep();
    expect(await days()).toEqual([7]);
    await succeed(fleet, 'DELETE', '/clusters/audited?purge=true');
    expect(await days()).toEqual([]);
  });

  test.concurrent('a creator without access gets no credential, also after a restore from before', async () => {
    await apply(fleet, 'leaver', SPEC);
    const backup = await backUp('leaver');
    const access = [{ principal: 'arn:aws:iam::123456789012:role/ops', role: 'admin' }];
    await apply(fleet, 'leaver', { ...SPEC, access, creatorAccess: 'none' });
    expect(
      (await http(fleet, 'PUT', '/clusters/leaver', specOf('leaver', { ...SPEC, creatorAccess: 'none' }))).status,
    ).toBe(400);
    await post('leaver', 'restore', { backup });
    expect((await fleet.cli('get', 'leaver', '--spec')).stdout).toContain('creatorAccess: none');
    expect((await fleet.cli('credential', 'leaver')).stderr).toContain('has no access');
  });
});
