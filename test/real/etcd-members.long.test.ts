// Members look after a real etcd's space, and come to trust a new user CA.
import { keys } from '../../lib/protocol/layout';
import { startCloud } from '../support/cloud';
import { step } from '../support/story';
import { clusterNow, SMALL, until } from '../support/workflows';
import { CONFIG_MAPS, churn, configMapNames, hoard, MIB, takesWrites } from './etcd-filling';
import { apiOf, exits, instancesOf, MINUTES, slipway, specFile, valid } from './support';
import { writeThroughout } from './writer';

jest.setTimeout(30 * MINUTES);

const MEMBERS = [1, 2, 3].map((number) => `control-plane-${number}`);

let cloud;
beforeEach(async () => {
  cloud = await startCloud({ machines: 'process' });
});
afterEach(() => cloud?.stop());

const apply = (name: string, controlPlane: object) =>
  slipway(cloud, 'apply', '-f', specFile(cloud, name, { ...SMALL, controlPlane }));

test('three members come back from a full etcd by a defrag, and by a larger quota, with every write', async () => {
  await apply('three', { count: 3, etcd: { quotaMiB: 16 } });
  const machines = await instancesOf(cloud, 'three', ...MEMBERS);
  const api = await apiOf(cloud, 'three');
  const kept = await hoard(api, 'kept', 3);

  await step('a defrag takes each member in turn, and the leader last', async () => {
    await churn(api);
    expect(await takesWrites(api)).toBe(false);
    const { notes } = await slipway(cloud, 'defrag', 'three');
    const turns = notes.filter((note) => note.includes(' went from '));
    expect(turns.map((note) => note.includes('the leader'))).toEqual([false, false, true]);
    expect(await takesWrites(api)).toBe(true);
  });

  await step('a defrag of an etcd that serves loses no acknowledged write', async () => {
    const writes = await writeThroughout(cloud, 'three', 'defrag', () => slipway(cloud, 'defrag', 'three'));
    expect(writes.lost).toBe(0);
    expect(writes.acknowledged).toBeGreaterThan(0);
  });

  await step('the alarm ends once every member has the larger quota', async () => {
    kept.push(...(await hoard(api, 'data')));
    await apply('three', { count: 3, etcd: { quotaMiB: 64 } });
    expect(await takesWrites(api)).toBe(true);
    expect((await valid(cloud, 'three')).etcd).toMatchObject({ quotaBytes: 64 * MIB, alarms: [] });
    expect(await configMapNames(api)).toEqual(expect.arrayContaining(kept));
    expect(await instancesOf(cloud, 'three', ...MEMBERS)).toEqual(machines);
  });
});

test('a nearly full etcd is warned of, and its member defragments it once objects have gone', async () => {
  const spec = { ...SMALL, api: { extraArgs: { 'etcd-compaction-interval': '5s' } } };
  await slipway(cloud, 'apply', '-f', specFile(cloud, 'own', { ...spec, controlPlane: { etcd: { quotaMiB: 32 } } }));
  const api = await apiOf(cloud, 'own');
  const warnings = async () => (await valid(cloud, 'own')).warnings.filter(({ kind }) => kind === 'EtcdSpace');
  const hoarded = await hoard(api, 'data', 265);
  expect(await warnings()).toHaveLength(1);

  for (const name of hoarded.slice(100)) await api('DELETE', `${CONFIG_MAPS}/${name}`);
  await until(async () => (await warnings()).length === 0);
  expect(await configMapNames(api)).toEqual(expect.arrayContaining(hoarded.slice(0, 100)));
});

test('a lost user CA is a failure, and after an apply the API server accepts credentials of the new one', async () => {
  await apply('users', {});
  const [{ id }, earlier] = [await clusterNow(cloud, 'users'), await apiOf(cloud, 'users')];
  await cloud.clients.s3.deleteObject({ Bucket: cloud.stack.bucket, Key: keys.userCa(id) });
  expect((await exits(1, cloud, 'validate', 'users')).failures).toMatchObject([{ kind: 'Drift', name: 'pki' }]);

  await apply('users', {});
  expect(await takesWrites(await apiOf(cloud, 'users'))).toBe(true);
  expect((await earlier('GET', '/api/v1/namespaces')).status).toBe(401);
  await valid(cloud, 'users');
});
