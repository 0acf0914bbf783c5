// What keeps a cluster's data, on real etcd, through the CLI and the deployed workflows.

import { randomBytes } from 'node:crypto';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { instanceArn, keys } from '../../lib/protocol/layout';
import { sha256 } from '../../lib/sha256';
import { Bucket } from '../../lib/store/bucket/bucket';
import { startCloud } from '../support/cloud';
import { sharedSetUp } from '../support/story';
import { clusterNow, SMALL, until } from '../support/workflows';
import { apiOf, exits, instancesOf, lose, MINUTES, slipway, specFile, valid } from './support';

jest.setTimeout(15 * MINUTES);

const NAME = 'data';
const MEMBER = 'control-plane-1';
const SECRETS = '/api/v1/namespaces/default/secrets';
const MEGABYTE = 1_000_000;

let cloud;
let bucket;
let id;

const setUp = sharedSetUp(
  async () => {
    cloud = await startCloud({ machines: 'process' });
    await slipway(cloud, 'apply', '-f', specFile(cloud, NAME, SMALL));
    bucket = new Bucket(cloud.stack.bucket, cloud.clients.s3);
    ({ id } = await clusterNow(cloud, NAME));
  },
  () => cloud?.stop(),
);

test('a failed drill fails validation, even of an older backup, until a drill passes', async () => {
  const older = await slipway(cloud, 'backup', NAME);
  await slipway(cloud, 'backup', NAME);
  await bucket.write(keys.backup(older.id, 'snapshot.db.gz'), 'damaged');
  await exits(1, cloud, 'drill', NAME, '--backup', older.id);
  const { failures } = await exits(1, cloud, 'validate', NAME);
  expect(failures).toEqual([expect.objectContaining({ kind: 'Drill', name: older.id })]);
  await slipway(cloud, 'drill', NAME);
  await valid(cloud, NAME);
});

test('an etcd of 200 MB is backed up, drilled and restored', async () => {
  const api = await apiOf(cloud, NAME);
  const written = new Map();
  // Random, so that the snapshot does not shrink.
  for (let index = 0; index < 200; index++) {
    const [name, value] = [`large-${index}`, randomBytes(MEGABYTE).toString('base64')];
    expect((await api('POST', SECRETS, { metadata: { name }, data: { value } })).status).toBe(201);
    written.set(name, sha256(value));
  }
  const backup = await slipway(cloud, 'backup', NAME);
  expect(backup.bytes).toBeGreaterThan(200 * MEGABYTE);

  await slipway(cloud, 'drill', NAME);
  const report = await bucket.readJson(keys.drill(id));
  expect(report).toMatchObject({ backupId: backup.id, ok: true });
  expect(report.keysRead).toBeGreaterThan(400);

  expect((await api('DELETE', `${SECRETS}/large-0`)).status).toBe(200);
  await slipway(cloud, 'restore', NAME, '--backup', backup.id, '--yes');
  for (const [name, hash] of written) {
    const { data } = JSON.parse((await api('GET', `${SECRETS}/${name}`)).body);
    expect([name, sha256(data.value)]).toEqual([name, hash]);
  }
});

test("a member that comes up blank starts no etcd when the founder's record is missing", async () => {
  setUp.useUp();
  const { generation, members } = await bucket.readJson(keys.settings(id));
  await bucket.remove([keys.founder(id, generation)]);
  const volume = join(cloud.home, 'local/machines/volumes', members[0].etcdVolumeId);
  for (const name of readdirSync(volume)) rmSync(join(volume, name), { recursive: true, maxRetries: 5 });
  const [lost] = await lose(cloud, NAME, MEMBER);

  const report = await until(async () => {
    const next = (await instancesOf(cloud, NAME, MEMBER)).find((instanceId) => instanceId !== lost);
    const boot = next && (await bucket.readJson(keys.boot(id, instanceArn(cloud.stack, next))));
    return boot?.status !== 'running' && boot;
  });
  expect(report).toMatchObject({
    status: 'failed',
    error: { code: 'EtcdQuorumLost', hint: expect.stringContaining('slipway restore') },
  });
});
