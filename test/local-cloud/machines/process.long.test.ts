// Three real members and a worker.

import { generateKeyPairSync } from 'node:crypto';
import { mkdtempSync, readdirSync, readlinkSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runProgram } from '../../../lib/agent/base/program';
import { signClientCertificate } from '../../../lib/pki/certificates';
import { keys } from '../../../lib/protocol/layout';
import { whyNoProcessMachines } from '../../../local-cloud/machines/process/support';
import { ensureKubernetes } from '../../../local-cloud/tools';
import { startEndpoint } from '../../support/endpoint';
import { step } from '../../support/story';
import { eventually, launchCluster, prepareAccount } from './support';

const MEMBERS = ['control-plane-1', 'control-plane-2', 'control-plane-3'];
const BOOT_SECONDS = 400;
jest.setTimeout(900_000);

let endpoint;
let cluster;
let kubectl;
const folder = mkdtempSync(join(tmpdir(), 'slipway-kubectl-'));

const allBooted = (groups) => Promise.all(groups.map((group) => cluster.booted(group, 'done', BOOT_SECONDS)));
const status = async (member = 'control-plane-1') => (await cluster.command('status', {}, { member })).result;
const configMaps = async () => (await kubectl('get', 'configmaps', '-l', 'test', '-o', 'name')).trim().split('\n');
const write = (name) => apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, labels: { test: 'yes' } } });

function apply(object) {
  const file = join(folder, 'object.json');
  writeFileSync(file, JSON.stringify(object));
  return eventually(() => kubectl('apply', '--server-side', '--validate=false', '-f', file));
}

function daemonSet(name) {
  const labels = { app: name };
  const spec = { hostNetwork: true, tolerations: [{ operator: 'Exists' }], containers: [{ name, image: 'none' }] };
  return {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name, namespace: 'kube-system' },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  };
}

async function kubectlThroughLoadBalancer() {
  const { ca } = await cluster.bucket.readJson(keys.pki(cluster.record.id));
  const { publicKey, privateKey } = generateKeyPairSync('ec', {
    namedCurve: 'P-256',
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
  const request = { publicKey, user: 'test', groups: ['system:masters'], seconds: 3600 };
  const { certificate } = await signClientCertificate(ca, request);
  const files = {
    'certificate-authority': ca.certificate,
    'client-certificate': certificate,
    'client-key': privateKey,
  };
  const flags = Object.entries(files).map(([name, pem]) => {
    writeFileSync(join(folder, name), pem);
    return `--${name}=${join(folder, name)}`;
  });
  flags.push(`--server=https://${cluster.record.state['load-balancer/public'].dnsName}:6443`);
  flags.push('--kubeconfig=/dev/null', `--cache-dir=${folder}`, '--request-timeout=20s');
  const program = join(await ensureKubernetes(), 'kubectl');
  return (...args) => runProgram(program, [...args, ...flags]);
}

/** A machine's processes are known by their root folder. */
function processesOf(instanceIds) {
  return readdirSync('/proc').filter((pid) => {
    try {
      return instanceIds.some((id) => readlinkSync(`/proc/${pid}/root`).endsWith(id));
    } catch {
      return false;
    }
  });
}

beforeAll(async () => {
  expect(await whyNoProcessMachines()).toBeUndefined();
  endpoint = await startEndpoint({ machines: 'process' });
  await prepareAccount(endpoint);
  cluster = await launchCluster(endpoint, {
    controlPlane: { count: 3 },
    workers: [{ name: 'default', min: 1, max: 1, labels: { team: 'web' }, taints: ['only=web:NoSchedule'] }],
  });
  kubectl = await kubectlThroughLoadBalancer();
  for (const group of MEMBERS) await cluster.removeHooks(group);
});

afterAll(async () => {
  await endpoint?.stop();
  rmSync(folder, { recursive: true });
});

test(
  'process machines form a cluster, run pods, are replaced and restored, and end with the cloud',
  async () => {
    await step(
      'three members form one etcd cluster, and nodes wait for a network plugin and a cloud controller',
      async () => {
        await allBooted([...MEMBERS, 'default']);
        const { etcd, nodes } = await status();
        expect(etcd.members.filter(({ healthy, learner }) => healthy && !learner)).toHaveLength(3);
        expect(nodes).toEqual(
          Array(4).fill(expect.objectContaining({ ready: false, lacksOnlyNetwork: true, uninitialized: true })),
        );

        await eventually(async () => expect(await cluster.targetStates()).toEqual(['healthy', 'healthy', 'healthy']));
        await apply(daemonSet('cilium'));
        await apply(daemonSet('aws-cloud-controller-manager'));
        await eventually(async () => {
          expect((await status()).nodes).toEqual(
            Array(4).fill(expect.objectContaining({ ready: true, uninitialized: false })),
          );
        }, 120);
        const [worker] = JSON.parse(await kubectl('get', 'nodes', '-l', 'team=web', '-o', 'json')).items;
        expect(worker.spec.taints).toContainEqual({ key: 'only', value: 'web', effect: 'NoSchedule' });
      },
    );

    await step('pods are reported running, and their deletion is finished', async () => {
      const spec = { tolerations: [{ operator: 'Exists' }], containers: [{ name: 'web', image: 'none' }] };
      await apply({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'web' }, spec });
      await kubectl('wait', 'pod/web', '--for=condition=Ready', '--timeout=100s');
      await kubectl('delete', 'pod/web', '--timeout=100s');
      expect(await kubectl('get', 'pods', '-o', 'name')).toBe('');
      const mirrors = await kubectl('get', 'pods', '-n', 'kube-system', '-l', 'tier=control-plane', '-o', 'name');
      expect(mirrors.trim().split('\n')).toHaveLength(12);
    });

    await step('a terminated member leaves no process, and its replacement resumes over the volume', async () => {
      await write('a');
      const [id] = await cluster.instancesOf('control-plane-1');
      expect(processesOf([id]).length).toBeGreaterThan(4);
      await cluster.terminate('control-plane-1');
      await eventually(() => expect(processesOf([id])).toEqual([]));
      expect(await eventually(configMaps)).toEqual(['configmap/a']);
      await allBooted(['control-plane-1']);
      expect((await status()).etcd.members.filter(({ healthy }) => healthy)).toHaveLength(3);
    });

    await step('new members of a new generation show only what the snapshot held', async () => {
      const snapshot = await cluster.command('snapshot');
      expect(snapshot).toMatchObject({ status: 'succeeded' });
      expect(await cluster.command('drill')).toMatchObject({ result: { ok: true } });
      await write('b');
      await cluster.restoreFrom(snapshot.result.id);
      await cluster.terminate(...MEMBERS);
      await allBooted(MEMBERS);
      expect(await eventually(configMaps)).toEqual(['configmap/a']);
      await eventually(
        async () => expect((await status()).nodes.map(({ ready }) => ready)).toEqual([true, true, true, true]),
        120,
      );
    });

    await step('stopping the cloud leaves no process', async () => {
      const ids = (await Promise.all([...MEMBERS, 'default'].map(cluster.instancesOf))).flat();
      await endpoint.stop();
      endpoint = undefined;
      await eventually(() => expect(processesOf(ids)).toEqual([]), 10);
    });
  },
  5 * 900_000,
);
