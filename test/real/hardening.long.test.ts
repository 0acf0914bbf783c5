// What a security review asks of a running cluster. The real API server judges.
import { X509Certificate } from 'node:crypto';
import { paginateFilterLogEvents } from '@aws-sdk/client-cloudwatch-logs';
import { parse, stringify } from 'yaml';
import { newRequest } from '../../lib/pki/certificates';
import { instanceArn, keys } from '../../lib/protocol/layout';
import { sha256 } from '../../lib/sha256';
import { startCloud } from '../support/cloud';
import { sharedSetUp } from '../support/story';
import { accountOf, clusterNow, expectAccount, SMALL, until } from '../support/workflows';
import { cisChecks, metRows } from './cis';
import { fileOn, rootOf } from './inside';
import {
  exits,
  fileIn,
  instancesOf,
  kubeconfigOf,
  kubectlOf,
  kubectlWith,
  MINUTES,
  slipway,
  specFile,
} from './support';

jest.setTimeout(15 * MINUTES);

const NAME = 'hard';
const ANA = 'arn:aws:iam::123456789012:user/ana';
const SPEC = {
  ...SMALL,
  api: { auditLogs: { keep: '30d' } },
  addons: [{ name: 'ebs-csi', enabled: false }],
  access: [{ principal: ANA, role: 'admin' }],
};

let cloud;
let before;
let kubectl;
const machine = async (group: string) => (await instancesOf(cloud, NAME, group))[0];

const setUp = sharedSetUp(
  async () => {
    cloud = await startCloud({ machines: 'process' });
    before = await accountOf(cloud);
    await slipway(cloud, 'create', '-f', specFile(cloud, NAME, SPEC));
    kubectl = await kubectlOf(cloud, NAME, ANA, '--static');
  },
  () => cloud?.stop(),
);

test('each control that the manual calls met is met', async () => {
  const checks = cisChecks(rootOf(cloud, await machine('control-plane-1')), rootOf(cloud, await machine('default')));
  expect(Object.keys(checks)).toEqual(metRows());
  for (const check of Object.values(checks)) check();
});

test("the API server verifies each kubelet's certificate, and refuses one for another name", async () => {
  const [member, worker] = [await machine('control-plane-1'), await machine('default')];
  for (const node of [member, worker])
    expect(await kubectl(`get --raw=/api/v1/nodes/${node}/proxy/healthz`)).toBe('ok');
  const { subjectAltName } = new X509Certificate(fileOn(cloud, worker, 'var/lib/kubelet/pki/kubelet-serving.pem'));
  const address = await kubectl(`get node ${worker} --output=jsonpath={.status.addresses[0].address}`);
  expect(subjectAltName).toBe(`DNS:${worker}, IP Address:${address}`);

  // It leads to the member's own kubelet.
  const status = { addresses: [{ type: 'Hostname', address: 'api.slipway.internal' }] };
  await kubectl(
    'create --filename',
    fileIn(cloud, 'node.json', { apiVersion: 'v1', kind: 'Node', metadata: { name: 'other' }, status }),
  );
  await expect(kubectl('get --raw=/api/v1/nodes/other/proxy/healthz')).rejects.toThrow(/certificate is valid for/);
  await kubectl('delete node other');
});

test("a worker gets no certificate for another's name, with the join token or with its own certificate", async () => {
  const [member, worker] = [await machine('control-plane-1'), await machine('default')];
  const kubeconfig = parse((await kubeconfigOf(cloud, NAME, ANA, '--static')).stdout);
  const as = (user: object) =>
    kubectlWith(cloud, stringify({ ...kubeconfig, users: [{ ...kubeconfig.users[0], user }] }));
  const pem = btoa(fileOn(cloud, worker, 'var/lib/kubelet/pki/kubelet-client-current.pem'));
  const byToken = as({ token: JSON.parse(fileOn(cloud, worker, 'var/lib/slipway/join.json')).token });
  const byCertificate = as({ 'client-certificate-data': pem, 'client-key-data': pem });
  const statusOf = async (name: string) => JSON.parse(await kubectl(`get csr ${name} --output=json`)).status;

  async function ask(asker, name: string, request: string, signerName: string, labels = {}) {
    const spec = { request: btoa(request), signerName, usages: ['digital signature', 'client auth'] };
    const object = {
      apiVersion: 'certificates.k8s.io/v1',
      kind: 'CertificateSigningRequest',
      metadata: { name, labels },
      spec,
    };
    await asker('create --validate=false --filename', fileIn(cloud, `${name}.json`, object));
  }

  // As a kubelet asks, which kubeadm's clusters approve.
  const { request: kubelets } = await kubeletRequest(member);
  await ask(byToken, 'by-token', kubelets, 'kubernetes.io/kube-apiserver-client-kubelet');
  await expect(
    ask(byCertificate, 'by-certificate', kubelets, 'kubernetes.io/kube-apiserver-client-kubelet'),
  ).rejects.toThrow('forbidden');

  // The worker can prove a request only in its own folder.
  const { request } = await newRequest(`system:node:${member}`);
  const Key = keys.proof((await clusterNow(cloud, NAME)).id, instanceArn(cloud.stack, worker));
  await cloud.clients.s3.putObject({ Bucket: cloud.stack.bucket, Key, Body: sha256(request) });
  await ask(byToken, 'as-member', request, 'slipway.io/node', { 'slipway.io/asking-for': member });
  await ask(byToken, 'as-itself', request, 'slipway.io/node', { 'slipway.io/asking-for': worker });

  expect(await until(async () => (await statusOf('as-member')).conditions)).toMatchObject([{ type: 'Denied' }]);
  const issued = await until(async () => (await statusOf('as-itself')).certificate);
  expect(new X509Certificate(atob(issued)).subject).toBe(`O=system:nodes\nCN=system:node:${worker}`);

  // The controller manager is at work: it answers the worker's renewal of its own name.
  await ask(
    byCertificate,
    'renewal',
    (await kubeletRequest(worker)).request,
    'kubernetes.io/kube-apiserver-client-kubelet',
  );
  await until(async () => (await statusOf('renewal')).certificate);
  expect(await statusOf('by-token')).toEqual({});
});

async function kubeletRequest(node: string) {
  const { Pkcs10CertificateRequestGenerator } = await import('@peculiar/x509');
  const signingAlgorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const pair = await crypto.subtle.generateKey(signingAlgorithm, false, ['sign', 'verify']);
  const name = `O=system:nodes, CN=system:node:${node}`;
  return {
    request: (await Pkcs10CertificateRequestGenerator.create({ name, keys: pair, signingAlgorithm })).toString('pem'),
  };
}

test("creatorAccess: none takes the rights from the creator's certificate, and gives them no other", async () => {
  const creator = await kubectlOf(cloud, NAME, undefined, '--static');
  await creator('get nodes');
  const file = specFile(cloud, NAME, { ...SPEC, creatorAccess: 'none' });
  expect((await slipway(cloud, 'plan', '-f', file)).takenAway).toMatchObject([
    { kind: 'access', detail: expect.stringContaining('admin') },
  ]);
  await slipway(cloud, 'apply', '-f', file);
  await expect(creator('get nodes')).rejects.toThrow(/forbidden/i);
  expect((await exits(2, cloud, 'kubeconfig', NAME, '--static')).error.code).toBe('NoAccess');
  await kubectl('get nodes');
});

test('the audit log outlasts a roll and a delete, holds no Secret, and goes with a purge', async () => {
  setUp.useUp();
  const logGroupName = `/slipway/${cloud.stack.name}/${NAME}/${(await clusterNow(cloud, NAME)).id}`;
  const old = await machine('control-plane-1');
  await kubectl('create secret generic audited --from-literal=word=never-logged');
  const written = fileOn(cloud, old, 'var/log/kubernetes/audit/audit.log').split('\n').slice(0, -1);
  await slipway(cloud, 'roll', NAME, '--node', old);
  const { notes } = await slipway(cloud, 'delete', NAME, '--yes');
  expect(notes.join()).toContain(`${logGroupName}, where each event stays for 30 days`);

  const events = [];
  for await (const page of paginateFilterLogEvents({ client: cloud.clients.logs }, { logGroupName }))
    events.push(...page.events);
  const shipped = new Set(events.map(({ message }) => message));
  expect(written.filter((line) => !shipped.has(line))).toEqual([]);
  expect(new Set(events.map(({ logStreamName }) => logStreamName)).size).toBe(2);
  const creation = [...shipped].map((line) => JSON.parse(line)).find(({ objectRef }) => objectRef?.name === 'audited');
  expect(creation).toMatchObject({ verb: 'create', level: 'Metadata', user: { username: ANA } });
  expect([...shipped].join()).not.toContain(btoa('never-logged'));

  await slipway(cloud, 'delete', NAME, '--purge', '--yes');
  await expectAccount(cloud, before);
});
