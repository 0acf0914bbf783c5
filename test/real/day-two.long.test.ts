// What can befall a cluster of one member and its backups, through the CLI, on real etcd.

import { keys } from '../../lib/protocol/layout';
import { startCloud } from '../support/cloud';
import { sharedSetUp, step } from '../support/story';
import { accountOf, expectAccount, until } from '../support/workflows';
import {
  apiAddresses,
  exits,
  fileIn,
  healed,
  instancesOf,
  itemsOf,
  kubectlOf,
  lose,
  MINUTES,
  namesOf,
  slipway,
  specFile,
  valid,
} from './support';

jest.setTimeout(20 * MINUTES);

const NAME = 'first';
const MEMBERS = ['control-plane-1', 'control-plane-2', 'control-plane-3'];
const [MEMBER] = MEMBERS;
const COPIES = 'copies';
const ONE_WORKER = { workers: [{ name: 'default', min: 1, max: 1 }] };
const SPEC = {
  ...ONE_WORKER,
  kubernetesVersion: '1.33',
  backup: { copyTo: `s3://${COPIES}/etcd` },
  timeouts: { drain: '20s' },
};

let cloud;
let kubectl;
let old;
let last;
let atDelete;

const create = (...items) =>
  kubectl('create --validate=false --filename', fileIn(cloud, 'list.json', { apiVersion: 'v1', kind: 'List', items }));
const machines = (name = NAME) => instancesOf(cloud, name, MEMBER, 'default');
const secrets = async () =>
  Object.fromEntries((await itemsOf(kubectl, 'secrets')).map(({ metadata, data }) => [metadata.name, atob(data.key)]));
const minor = async () => JSON.parse(await kubectl('get --raw=/version')).minor;
const writeSecret = (name) => kubectl(`create secret generic ${name} --from-literal=key=${name}-value`);
const holding = (...names) => Object.fromEntries(names.map((name) => [name, `${name}-value`]));

async function overwrite(backupId, file, change) {
  const at = { Bucket: cloud.stack.bucket, Key: keys.backup(backupId, file) };
  const { Body } = await cloud.clients.s3.getObject(at);
  await cloud.clients.s3.putObject({ ...at, Body: change(Buffer.from(await Body.transformToByteArray())) });
}

const setUp = sharedSetUp(
  async () => {
    cloud = await startCloud({ machines: 'process' });
    await cloud.clients.s3.createBucket({ Bucket: COPIES });
    await slipway(cloud, 'create', '-f', specFile(cloud, NAME, SPEC));
    kubectl = await kubectlOf(cloud, NAME);
    await writeSecret('a');
    old = await slipway(cloud, 'backup', NAME);
    await writeSecret('b');
  },
  () => cloud?.stop(),
);

test('a drill restores the newest backup and reads it back', async () => {
  await setUp.unused();
  const { notes } = await slipway(cloud, 'drill', NAME);
  expect(notes).toEqual([
    expect.stringMatching(new RegExp(`${old.id} was restored and read back \\([1-9]\\d+ keys`)),
    expect.stringMatching(/^With \d+ changes? replayed, all [1-9]\d+ keys were as the live etcd had them/),
  ]);
});

test('a damaged backup fails its drill and the validation, and is not restored; a new one mends that', async () => {
  const before = await machines();
  const { id } = await slipway(cloud, 'backup', NAME);
  await overwrite(id, 'snapshot.db.gz', (bytes) => bytes.subarray(0, -100));
  expect((await exits(1, cloud, 'restore', NAME, '--backup', id, '--yes')).error.code).toBe('DamagedBackup');
  expect(await slipway(cloud, 'get', NAME)).toMatchObject({ phase: 'ready' });
  expect(await machines()).toEqual(before);
  expect(await secrets()).toEqual(holding('a', 'b'));

  expect((await exits(1, cloud, 'drill', NAME)).error.code).toBe('DrillFailed');
  expect((await exits(1, cloud, 'validate', NAME)).failures).toMatchObject([{ kind: 'Drill', name: id }]);
  await slipway(cloud, 'backup', NAME);
  await slipway(cloud, 'drill', NAME);
  await valid(cloud, NAME);
});

test.each([
  [{ kubernetesVersion: '1.34.3' }, /kubernetesVersion is 1\.34, and the cluster's is 1\.33/],
  [{ kubernetesVersion: '1.31.0' }, /kubernetesVersion is 1\.31, and the cluster's is 1\.33/],
  [{ serviceCidr: '10.96.0.0/12' }, /serviceCidr is 10\.96\.0\.0\/12/],
  [{ formatVersion: 2 }, /a later release/],
])('a backup with %j is refused, and starts nothing', async (fields, message) => {
  const { id } = await slipway(cloud, 'backup', NAME);
  let manifest;
  await overwrite(id, 'manifest.json', (bytes) => {
    manifest = bytes;
    return JSON.stringify({ ...JSON.parse(bytes), ...fields });
  });
  const operations = await slipway(cloud, 'operations', NAME);
  const error = { code: 'IncompatibleBackup', message: expect.stringMatching(message) };
  expect(await exits(2, cloud, 'restore', NAME, '--backup', id, '--yes')).toMatchObject({ error });
  const unfit = specFile(cloud, 'unfit', SPEC);
  expect(await exits(2, cloud, 'create', '-f', unfit, '--from-backup', id)).toMatchObject({ error });
  expect(await slipway(cloud, 'operations', NAME)).toEqual(operations);
  expect(await slipway(cloud, 'list')).toMatchObject([{ name: NAME }]);
  await overwrite(id, 'manifest.json', () => manifest);
});

test("a lost worker's node goes, and its replacement joins", async () => {
  await healed(kubectl, await lose(cloud, NAME, 'default'), 2);
  expect(await namesOf(kubectl, 'nodes')).toEqual(await machines());
});

test('the only member is lost, and its volume brings back every write', async () => {
  await healed(kubectl, await lose(cloud, NAME, MEMBER), 2);
  await valid(cloud, NAME);
  expect(await secrets()).toEqual(holding('a', 'b'));
});

test('a disruption budget stops a roll, which names it and keeps the machine, until --force', async () => {
  const [worker] = await instancesOf(cloud, NAME, 'default');
  const labels = { app: 'web' };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'web', image: 'web' }] } };
  const selector = { matchLabels: labels };
  await create(
    { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web' }, spec: { selector, template } },
    {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { name: 'always' },
      spec: { selector, minAvailable: 1 },
    },
  );
  const running = async () => (await itemsOf(kubectl, 'pods --field-selector=status.phase=Running'))[0];
  const pod = await until(running);

  const { error } = await exits(1, cloud, 'roll', NAME, '--group', 'default');
  expect(error.message).toContain(pod.metadata.name);
  expect(error.message).toContain('always');
  expect(error.hint).toContain('--force');
  expect(await running()).toMatchObject({ metadata: { uid: pod.metadata.uid }, spec: { nodeName: worker } });
  const surged = await instancesOf(cloud, NAME, 'default');

  await slipway(cloud, 'roll', NAME, '--group', 'default', '--force');
  expect(await instancesOf(cloud, NAME, 'default')).toEqual(surged);
  expect(await namesOf(kubectl, 'nodes')).toEqual(await machines());
  expect((await until(running)).spec.nodeName).toBe(surged[0]);
  await kubectl('delete poddisruptionbudget always');
});

async function expectCreatedFrom(name, backup, version, data) {
  const before = await accountOf(cloud);
  await slipway(cloud, 'create', '-f', specFile(cloud, name, ONE_WORKER), '--from-backup', backup);
  kubectl = await kubectlOf(cloud, name);
  expect(await secrets()).toEqual(data);
  expect(await minor()).toBe(version);
  expect(await namesOf(kubectl, 'nodes')).toEqual(await machines(name));
  const { listed, running } = await apiAddresses(cloud, name, kubectl, [MEMBER]);
  expect(listed).toEqual(running);
  await slipway(cloud, 'delete', name, '--yes', '--purge');
  await expectAccount(cloud, before);
}

test(
  'it is upgraded, restored, grown and deleted, and new clusters start from its backups',
  async () => {
    setUp.useUp();
    await step('the only member is upgraded to 1.34, and a downgrade is then refused', async () => {
      await slipway(cloud, 'apply', '-f', specFile(cloud, NAME, { ...SPEC, kubernetesVersion: '1.34' }));
      expect(await minor()).toBe('34');
      expect(await secrets()).toEqual(holding('a', 'b'));
      const { error } = await exits(2, cloud, 'apply', '-f', specFile(cloud, NAME, SPEC));
      expect(error.message).toContain('cannot downgrade');
    });

    await step(
      'a backup from before the upgrade is restored, and the worker that joined since is a node again',
      async () => {
        const workers = await instancesOf(cloud, NAME, 'default');
        const { notes } = await slipway(cloud, 'restore', NAME, '--backup', old.id, '--yes');
        expect(notes).toContainEqual(expect.stringMatching(/^The safety snapshot is /));
        expect(await secrets()).toEqual(holding('a'));
        expect(await namesOf(kubectl, 'nodes')).toEqual(await machines());
        expect(await kubectl('get daemonset/kube-proxy --namespace=kube-system --output=yaml')).toContain(
          'proxy:v1.34.',
        );
        expect(await instancesOf(cloud, NAME, 'default')).toEqual(workers);
      },
    );

    await step('the control plane grows from one member to three', async () => {
      const spec = { ...SPEC, kubernetesVersion: '1.34', controlPlane: { count: 3 } };
      await slipway(cloud, 'apply', '-f', specFile(cloud, NAME, spec));
      expect(await namesOf(kubectl, 'nodes')).toEqual(await instancesOf(cloud, NAME, ...MEMBERS, 'default'));
      const { listed, running } = await apiAddresses(cloud, NAME, kubectl, MEMBERS);
      expect(listed).toEqual(running);
      expect(await secrets()).toEqual(holding('a'));
    });

    await step(
      'a delete takes a last backup, and keeps and lists the backups and the volume marked Retain',
      async () => {
        const { id } = await slipway(cloud, 'get', NAME);
        const volumes = {};
        for (const policy of ['Retain', 'Delete']) {
          const Tags = [{ Key: `kubernetes.io/cluster/${id}`, Value: 'owned' }];
          const TagSpecifications = [{ ResourceType: 'volume', Tags }];
          const { VolumeId } = await cloud.clients.ec2.createVolume({
            AvailabilityZone: 'us-east-1a',
            Size: 1,
            TagSpecifications,
          });
          volumes[policy] = VolumeId;
          const spec = {
            accessModes: ['ReadWriteOnce'],
            capacity: { storage: '1Gi' },
            persistentVolumeReclaimPolicy: policy,
            csi: { driver: 'ebs.csi.aws.com', volumeHandle: VolumeId },
          };
          await create({ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: VolumeId }, spec });
        }
        await writeSecret('c');
        atDelete = { version: await minor(), data: await secrets() };

        const notes = (await slipway(cloud, 'delete', NAME, '--yes')).notes.join('\n');
        const backups = await slipway(cloud, 'backups', NAME);
        [last] = backups;
        expect(notes).toContain(`The last backup is ${last.id}`);
        expect(notes).toContain(`Kept ${backups.length} backups`);
        expect(notes).toContain(`marked Retain: ${volumes.Retain}.`);
        expect(backups).toContainEqual(old);
        expect((await accountOf(cloud)).volumes.map(({ VolumeId }) => VolumeId)).toEqual([volumes.Retain]);
      },
    );

    await step("a new cluster of one member starts from the deleted one's last backup", () =>
      expectCreatedFrom('second', last.id, atDelete.version, atDelete.data),
    );

    await step(
      "on a new stack, a cluster starts from the copy in another bucket, with that backup's version",
      async () => {
        // Each local cloud is an account of its own, so the copies are carried over.
        const { Contents } = await cloud.clients.s3.listObjectsV2({ Bucket: COPIES, Prefix: `etcd/${old.id}/` });
        const copies = [];
        for (const { Key } of Contents) {
          const { Body } = await cloud.clients.s3.getObject({ Bucket: COPIES, Key });
          copies.push({ Bucket: COPIES, Key, Body: await Body.transformToByteArray() });
        }
        await cloud.stop();
        cloud = await startCloud({ machines: 'process' });
        await cloud.clients.s3.createBucket({ Bucket: COPIES });
        for (const copy of copies) await cloud.clients.s3.putObject(copy);
        await expectCreatedFrom('third', `s3://${COPIES}/etcd/${old.id}`, '33', holding('a'));
      },
    );
  },
  6 * 20 * MINUTES,
);
