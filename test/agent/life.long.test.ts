// The real agent, kubeadm, etcd and API server on process machines.

import { generateKeyPairSync } from 'node:crypto';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { runProgram } from '../../lib/agent/base/program';
import { preflight } from '../../lib/inspect/preflight';
import { signClientCertificate } from '../../lib/pki/certificates';
import { keys } from '../../lib/protocol/layout';
import { Bucket } from '../../lib/store/bucket/bucket';
import { ensureKubernetes } from '../../local-cloud/tools';
import { eventually, launchCluster, prepareAccount } from '../local-cloud/machines/support';
import { startEndpoint } from '../support/endpoint';
import { testStack } from '../support/resources';
import { step } from '../support/story';
import { temporaryFolder } from './fixtures';

const MEMBERS = ['control-plane-1', 'control-plane-2', 'control-plane-3'];
const BOOT_SECONDS = 400;
jest.setTimeout(900_000);

const folder = temporaryFolder();
let endpoint;
let cluster;
let backup;

const booted = (groups, status = 'done') =>
  Promise.all(groups.map((group) => cluster.booted(group, status, BOOT_SECONDS)));
const result = async (...command) => {
  const outcome = await cluster.command(...command);
  expect(outcome).toEqual(expect.objectContaining({ status: 'succeeded' }));
  return outcome.result;
};

/** As a person would: with a certificate of the user CA, through the load balancer. */
async function kubectl(...args) {
  const { id, state } = cluster.record;
  const { publicKey, privateKey } = generateKeyPairSync('ec', {
    namedCurve: 'P-256',
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
  const request = { publicKey, user: 'test', groups: ['kubeadm:cluster-admins'], seconds: 3600 };
  const files = {
    'certificate-authority': (await cluster.bucket.read(keys.caCertificate(id))).body,
    'client-certificate': (await signClientCertificate(await cluster.bucket.readJson(keys.userCa(id)), request))
      .certificate,
    'client-key': privateKey,
  };
  const flags = Object.entries(files).map(([name, pem]) => {
    writeFileSync(join(folder, name), pem);
    return `--${name}=${join(folder, name)}`;
  });
  flags.push(
    `--server=https://${state['load-balancer/public'].dnsName}:6443`,
    '--kubeconfig=/dev/null',
    `--cache-dir=${folder}`,
  );
  const program = join(await ensureKubernetes(), 'kubectl');
  return eventually(() => runProgram(program, [...args, ...flags, '--request-timeout=20s']), 120);
}
const secrets = () => kubectl('get', 'secrets', '--output=jsonpath={.items[*].metadata.name}');
const writeSecret = (name) => kubectl('create', 'secret', 'generic', name, '--from-literal=key=plain-text-marker');

async function changeSpec(change) {
  const { record, bucket } = cluster;
  change(record.spec);
  const { resolved, problems } = await preflight({ ...record, stack: testStack, bucket });
  expect(problems).toEqual([]);
  record.resolved = resolved;
  await cluster.converge();
}

async function replace(groups, { blank = false } = {}) {
  for (const group of groups) await cluster.removeHooks(group);
  for (const group of blank ? groups : []) {
    const volume = join(dirname(endpoint.callLog), 'machines/volumes', cluster.record.state[`etcd-volume/${group}`].id);
    for (const name of readdirSync(volume)) rmSync(join(volume, name), { recursive: true, maxRetries: 5 });
  }
  await cluster.terminate(...groups);
}

async function expectWhole(members) {
  const instances = (await Promise.all([...members, 'default'].map(cluster.instancesOf))).flat();
  await eventually(async () => {
    const { etcd, nodes, problems } = await result('status');
    expect(etcd.members.sort((a, b) => a.name.localeCompare(b.name))).toMatchObject(
      members.map((name) => ({ name, healthy: true, learner: false })),
    );
    expect(nodes.map(({ instanceId }) => instanceId).sort()).toEqual(instances.sort());
    expect(problems).toEqual([]);
  }, 120);
}

beforeAll(async () => {
  endpoint = await startEndpoint({ machines: 'process' });
  await prepareAccount(endpoint);
  testStack.allowed.buckets.push('arn:aws:s3:::elsewhere');
  await endpoint.context.aws.s3.createBucket({ Bucket: 'elsewhere' });
  cluster = await launchCluster(endpoint, {
    kubernetesVersion: '1.33.4',
    network: { zones: ['us-east-1a', 'us-east-1b', 'us-east-1c'], egress: 'single-nat' },
    backup: { every: '20s', keep: '1h', copyTo: 's3://elsewhere/copies' },
    workers: [{ name: 'default', min: 1, max: 1, labels: { 'node-role.kubernetes.io/gpu': 'yes' } }],
  });
});
afterAll(() => endpoint?.stop());

test(
  'a cluster is founded, backed up, upgraded and grown, loses members and volumes, and is restored',
  async () => {
    await step('one member founds the cluster, and gives the worker its restricted label', async () => {
      await booted(['control-plane-1', 'default']);
      await expectWhole(['control-plane-1']);
      const [worker] = await cluster.instancesOf('default');
      expect(await kubectl('get', 'nodes', '--selector=node-role.kubernetes.io/gpu=yes', '--output=name')).toBe(
        `node/${worker}\n`,
      );
    });

    await step('snapshots and drills run by their schedule', async () => {
      await eventually(async () => {
        expect(await cluster.bucket.readJson(keys.drill(cluster.record.id))).toMatchObject({ ok: true });
      }, 180);
      expect((await result('status')).newestBackup).toBeDefined();
    });

    await step('a snapshot holds Secrets only encrypted, and is copied', async () => {
      await writeSecret('a');
      backup = await result('snapshot');
      const { body } = await new Bucket('elsewhere').read(`copies/${backup.id}/snapshot.db.gz`);
      expect(gunzipSync(body).includes('/registry/secrets/default/a')).toBe(true);
      expect(gunzipSync(body).includes('plain-text-marker')).toBe(false);
    });

    await step('a drill finds a damaged backup', async () => {
      const { id } = await result('snapshot');
      await cluster.bucket.write(keys.backup(id, 'snapshot.db.gz'), 'damaged');
      expect(await result('drill', { backupId: id })).toMatchObject({ ok: false, error: { code: 'BackupDamaged' } });
    });

    await step('retained volumes are listed', async () => {
      const items = ['Retain', 'Delete'].map((policy, index) => ({
        apiVersion: 'v1',
        kind: 'PersistentVolume',
        metadata: { name: `volume-${index}` },
        spec: {
          accessModes: ['ReadWriteOnce'],
          capacity: { storage: '1Gi' },
          persistentVolumeReclaimPolicy: policy,
          csi: { driver: 'ebs.csi.aws.com', volumeHandle: `vol-0${index}` },
        },
      }));
      writeFileSync(join(folder, 'volumes.json'), JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
      await kubectl('apply', '--validate=false', `--filename=${join(folder, 'volumes.json')}`);
      expect(await result('retained-volumes')).toEqual({ volumeIds: ['vol-00'], deletableIds: ['vol-01'] });
    });

    await step('the only member is replaced by one of the next version, and loses no write', async () => {
      await writeSecret('b');
      await result('prepare-upgrade', { version: '1.34.3' });
      expect(await cluster.command('finish-upgrade', { version: '1.34.3' })).toMatchObject({
        status: 'failed',
        retryable: true,
      });
      await changeSpec((spec) => Object.assign(spec, { kubernetesVersion: '1.34.3' }));
      await replace(['control-plane-1']);
      await booted(['control-plane-1']);
      await result('finish-upgrade', { version: '1.34.3' });

      expect(await secrets()).toBe('a b');
      const proxy = await kubectl('get', 'daemonset/kube-proxy', '--namespace=kube-system', '--output=yaml');
      expect(proxy).toMatch(/kube-proxy:v1\.34\.3[\s\S]*mountPath: \/etc\/hosts/);
      await expectWhole(['control-plane-1']);
    });

    await step(
      'a superseded member stops its API server, and starts it again when the restore is taken back',
      async () => {
        const key = keys.settings(cluster.record.id);
        const settings = await cluster.bucket.readJson(key);
        await cluster.restoreFrom(backup.id);
        await eventually(async () => expect(await cluster.targetStates()).toEqual(['unhealthy']));
        expect(await result('status')).toMatchObject({ generation: 1, apiReady: false, etcd: { quorum: true } });
        await cluster.bucket.writeJson(key, settings);
        expect(await secrets()).toBe('a b');
      },
    );

    await step('the control plane grows from one member to three', async () => {
      await changeSpec((spec) => Object.assign(spec.controlPlane, { count: 3 }));
      await booted(MEMBERS);
      await expectWhole(MEMBERS);
    });

    await step(
      'the founder loses its volume and its record, is removed through a survivor, and joins again',
      async () => {
        await cluster.bucket.remove([keys.founder(cluster.record.id, 1)]);
        await replace(['control-plane-1'], { blank: true });
        await booted(['control-plane-1']);
        await expectWhole(MEMBERS);
        expect(await secrets()).toBe('a b');
      },
    );

    await step('all members are lost at once, and their volumes bring back every write', async () => {
      await writeSecret('c');
      await replace(MEMBERS);
      await booted(MEMBERS);
      await expectWhole(MEMBERS);
      expect(await secrets()).toBe('a b c');
    });

    await step('with two volumes lost, nothing starts empty, and the report says to restore', async () => {
      await replace(MEMBERS.slice(0, 2), { blank: true });
      for (const [report] of await booted(MEMBERS.slice(0, 2), 'failed')) {
        expect(report.error).toMatchObject({
          code: 'EtcdQuorumLost',
          hint: expect.stringContaining('slipway restore'),
        });
      }
    });

    await step('a restore shows only the snapshot, with a higher revision, and no dead node or endpoint', async () => {
      await replace(['default']);
      await cluster.restoreFrom(backup.id);
      await replace(MEMBERS);
      await booted([...MEMBERS, 'default']);
      await expectWhole(MEMBERS);

      expect(await secrets()).toBe('a');
      const { metadata } = JSON.parse(await kubectl('get', '--raw=/api/v1/namespaces'));
      expect(Number(metadata.resourceVersion)).toBeGreaterThan(1_000_000_000);
      const listed = await kubectl('get', 'endpointslice/kubernetes', '--output=jsonpath={.endpoints[*].addresses[*]}');
      const addresses = MEMBERS.map((member) => cluster.record.state[`network-interface/${member}`].address);
      expect(listed.split(' ').sort()).toEqual(addresses.sort());
    });

    await step("a lost worker's node is removed", async () => {
      const instanceIds = await cluster.instancesOf('default');
      await replace(['default']);
      await result('remove-nodes', { instanceIds });
      expect(await kubectl('get', 'nodes', '--output=name')).not.toContain(instanceIds[0]);
    });
  },
  13 * 900_000,
);
