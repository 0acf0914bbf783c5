// A full etcd of one member, on real etcd and the real API server, through the CLI and the deployed workflows.
import { keys } from '../../lib/protocol/layout';
import { Bucket } from '../../lib/store/bucket/bucket';
import { startCloud } from '../support/cloud';
import { step } from '../support/story';
import { clusterNow, SMALL, until } from '../support/workflows';
import { CONFIG_MAPS, churn, configMapNames, hoard, MIB, takesWrites } from './etcd-filling';
import { apiOf, exits, instancesOf, lose, MINUTES, slipway, specFile, valid } from './support';

jest.setTimeout(15 * MINUTES);

const NAME = 'full';
const MEMBER = 'control-plane-1';
const withQuota = (quotaMiB: number) => ({ ...SMALL, controlPlane: { etcd: { quotaMiB } } });

let cloud;
let bucket;
let api;

beforeEach(async () => {
  cloud = await startCloud({ machines: 'process' });
  bucket = new Bucket(cloud.stack.bucket, cloud.clients.s3);
  await slipway(cloud, 'apply', '-f', specFile(cloud, NAME, withQuota(16)));
  api = await apiOf(cloud, NAME);
});
afterEach(() => cloud?.stop());

/** As the first release wrote it. */
async function withoutSizes(backupId: string) {
  const key = keys.backup(backupId, 'manifest.json');
  const { dataBytes: _, alarms: __, ...manifest } = await bucket.readJson(key);
  await bucket.writeJson(key, manifest);
}

test('an etcd that history has filled is named, brought back, and restored from', async () => {
  const kept = await hoard(api, 'kept', 3);
  let backup;

  await step('validation names it, with its sizes', async () => {
    await churn(api);
    const { failures, etcd } = await exits(1, cloud, 'validate', NAME);
    expect(failures[0]).toMatchObject({ kind: 'EtcdSpace', message: expect.stringContaining('slipway defrag full') });
    expect(failures.filter(({ kind }) => kind === 'Etcd')).toEqual([]);
    expect(etcd).toMatchObject({ quotaBytes: 16 * MIB, alarms: ['NOSPACE'], members: [{ name: MEMBER }] });
    expect(etcd.members[0].sizeBytes).toBeGreaterThan(15 * MIB);
    backup = await slipway(cloud, 'backup', NAME);
    await slipway(cloud, 'sweep');
    expect((await clusterNow(cloud, NAME)).phase).toBe('degraded');
  });

  await step('a roll is refused untouched, with the remedy', async () => {
    const [member] = await instancesOf(cloud, NAME, MEMBER);
    const { error } = await exits(1, cloud, 'roll', NAME, '--node', member);
    expect(error).toMatchObject({ code: 'PreflightFailed', message: expect.stringContaining('slipway defrag full') });
  });

  await step('a defrag brings it back, and the cluster is ready without a sweep', async () => {
    expect(await takesWrites(api)).toBe(false);
    const { notes } = await slipway(cloud, 'defrag', NAME);
    expect(notes).toContain('The alarm is cleared, and etcd has taken a write again.');
    expect(await takesWrites(api)).toBe(true);
    expect(await configMapNames(api)).toEqual(expect.arrayContaining([...kept, 'churn']));
    expect((await clusterNow(cloud, NAME)).phase).toBe('ready');
  });

  await step("the first release's backup of it is refused untouched, until a drill has measured it", async () => {
    await withoutSizes(backup.id);
    const before = await instancesOf(cloud, NAME, MEMBER);
    const { error } = await exits(1, cloud, 'restore', NAME, '--backup', backup.id, '--yes');
    expect(error).toMatchObject({ code: 'BackupTooLarge', hint: expect.stringContaining('slipway drill') });
    expect(await instancesOf(cloud, NAME, MEMBER)).toEqual(before);
    await slipway(cloud, 'drill', NAME, '--backup', backup.id);
  });

  await step('it restores into a cluster that takes writes', async () => {
    await slipway(cloud, 'restore', NAME, '--backup', backup.id, '--yes');
    expect(await takesWrites(api)).toBe(true);
    expect(await configMapNames(api)).toEqual(expect.arrayContaining(kept));
    expect((await valid(cloud, NAME)).etcd.alarms).toEqual([]);
  });
});

test('an etcd that data has filled says what to do, and that works', async () => {
  const hoarded: string[] = [];
  let backup;

  await step('a defrag fails once only data is left', async () => {
    // Each defrag that works frees a little, which is filled again.
    const error = await until(async () => {
      hoarded.push(...(await hoard(api, `round-${hoarded.length}`)));
      return (await cloud.cli('defrag', NAME, '--json')).json().error;
    });
    expect(error).toMatchObject({ code: 'EtcdFull', hint: expect.stringMatching(/quotaMiB.*delete objects/) });
    expect(await takesWrites(api)).toBe(false);
  });

  await step('its backup fails a drill, and is refused untouched', async () => {
    backup = await slipway(cloud, 'backup', NAME);
    expect((await exits(1, cloud, 'drill', NAME)).error.code).toBe('EtcdFull');
    const before = await instancesOf(cloud, NAME, MEMBER);
    expect((await exits(1, cloud, 'restore', NAME, '--backup', backup.id, '--yes')).error.code).toBe('BackupTooLarge');
    expect(await instancesOf(cloud, NAME, MEMBER)).toEqual(before);
  });

  await step('deleting objects and another defrag bring it back', async () => {
    for (const name of hoarded.slice(0, 60)) expect((await api('DELETE', `${CONFIG_MAPS}/${name}`)).status).toBe(200);
    await slipway(cloud, 'defrag', NAME);
    expect(await takesWrites(api)).toBe(true);
    expect(await configMapNames(api)).toEqual(expect.arrayContaining(hoarded.slice(60)));
  });

  await step("with a larger quota, the first release's backup of it makes a cluster that takes writes", async () => {
    await withoutSizes(backup.id);
    await slipway(cloud, 'delete', NAME, '--yes');
    await slipway(cloud, 'create', '-f', specFile(cloud, 'larger', withQuota(64)), '--from-backup', backup.id);
    const larger = await apiOf(cloud, 'larger');
    expect(await takesWrites(larger)).toBe(true);
    expect(await configMapNames(larger)).toEqual(expect.arrayContaining(hoarded));
  });
});

test('a member that is lost while etcd is full comes back, and takes writes', async () => {
  const kept = await hoard(api, 'kept', 3);
  await churn(api);
  expect(await takesWrites(api)).toBe(false);
  await lose(cloud, NAME, MEMBER);
  await until(() => takesWrites(api));
  expect(await configMapNames(api)).toEqual(expect.arrayContaining(kept));
});

test('an apply raises the quota of a full etcd in place, and refuses one that the database does not fit', async () => {
  const before = await instancesOf(cloud, NAME, MEMBER);
  const hoarded = await hoard(api, 'data');
  const refuses = async (quotaMiB: number) => {
    const file = specFile(cloud, NAME, withQuota(quotaMiB));
    const { problems } = (await cloud.cli('plan', '-f', file, '--json')).json();
    expect(problems).toMatchObject([{ path: 'spec.controlPlane.etcd.quotaMiB' }]);
    expect((await exits(1, cloud, 'apply', '-f', file)).error.code).toBe('PreflightFailed');
  };

  await step('a raise that would leave it full is refused', async () => {
    await exits(1, cloud, 'validate', NAME);
    await refuses(17);
  });

  await step('a larger one clears the alarm, on the same machine', async () => {
    await slipway(cloud, 'apply', '-f', specFile(cloud, NAME, withQuota(32)));
    expect(await takesWrites(api)).toBe(true);
    expect(await configMapNames(api)).toEqual(expect.arrayContaining(hoarded));
    expect((await valid(cloud, NAME)).etcd).toMatchObject({ quotaBytes: 32 * MIB, alarms: [] });
    expect(await instancesOf(cloud, NAME, MEMBER)).toEqual(before);
  });

  await step('the earlier quota is now refused, and the stored spec stays', async () => {
    await refuses(16);
    expect(await clusterNow(cloud, NAME)).toMatchObject({ phase: 'ready', spec: withQuota(32) });
  });
});

test('a member that is lost while data fills etcd ends its boot once an apply has raised the quota', async () => {
  const hoarded: string[] = [];
  await until(async () => {
    hoarded.push(...(await hoard(api, `round-${hoarded.length}`)));
    return (await cloud.cli('defrag', NAME, '--json')).json().error;
  });
  await lose(cloud, NAME, MEMBER);
  // The replacement serves reads, and cannot register its node.
  await until(() => configMapNames(api));
  const replacement = await instancesOf(cloud, NAME, MEMBER);
  await exits(1, cloud, 'validate', NAME);

  await slipway(cloud, 'apply', '-f', specFile(cloud, NAME, withQuota(32)));
  expect(await takesWrites(api)).toBe(true);
  expect(await configMapNames(api)).toEqual(expect.arrayContaining(hoarded));
  expect(await instancesOf(cloud, NAME, MEMBER)).toEqual(replacement);
});
