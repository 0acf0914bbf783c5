// A real etcd, API server and controller manager on loopback, and an agent that is pointed at them. No kubelet runs.
import { spawn } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { agentContext } from '../../lib/agent/base/context';
import { Files } from '../../lib/agent/base/files';
import { paths } from '../../lib/agent/base/paths';
import { KubeApi } from '../../lib/agent/kubernetes/api';
import { newAuthority, newServerCertificate, signClientCertificate } from '../../lib/pki/certificates';
import { ensureEtcd, ensureHelm, ensureKubernetes, NEWEST_KUBERNETES_VERSION } from '../../local-cloud/tools';

export async function until(poll, seconds = 100) {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    try {
      return await poll();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await delay(100);
    }
  }
}

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

const keyPair = (type, options) =>
  generateKeyPairSync(type, {
    ...options,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });

export async function startControlPlane(mirror?, moreControllers: string[] = []) {
  const [kubernetes, etcd, helm] = await Promise.all([ensureKubernetes(), ensureEtcd(), ensureHelm()]);
  const root = mkdtempSync(join(tmpdir(), 'slipway-addons-'));
  const files = new Files(root);
  const [clientPort, peerPort, port] = await freePorts(3);
  const ca = await newAuthority('kubernetes');
  const serving = await newServerCertificate(ca, ['127.0.0.1'], 86_400);
  const pki = {
    'ca.crt': ca.certificate,
    'signer.crt': ca.certificate,
    'signer.key': ca.key,
    'server.crt': serving.certificate,
    'server.key': serving.key,
    'sa.key': keyPair('rsa', { modulusLength: 2048 }).privateKey,
  };
  for (const [name, text] of Object.entries(pki)) await files.write(`${paths.pki}/${name}`, text);

  async function connect(identity, into = new Files(mkdtempSync(join(root, 'user-')))) {
    const { publicKey, privateKey } = keyPair('ec', { namedCurve: 'P-256' });
    const { certificate } = await signClientCertificate(ca, { seconds: 86_400, ...identity, publicKey });
    const cluster = { server: `https://127.0.0.1:${port}`, 'certificate-authority-data': btoa(ca.certificate) };
    const user = { 'client-certificate-data': btoa(certificate), 'client-key-data': btoa(privateKey) };
    const kubeconfig = {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name: 'test', cluster }],
      users: [{ name: 'test', user }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
      'current-context': 'test',
    };
    await into.write(paths.agentKubeconfig, JSON.stringify(kubeconfig));
    return KubeApi.open({ files: into });
  }
  const api = await connect({ user: 'agent', groups: ['system:masters'] }, files);

  const children = [];
  const log = openSync(join(root, 'log'), 'a');
  const start = (program, flags) => {
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    const child = spawn(program, args, { stdio: ['ignore', log, log] });
    children.push({ child, ended: once(child, 'exit') });
  };
  const stop = async () => {
    for (const { child } of children) child.kill('SIGKILL');
    await Promise.all(children.map(({ ended }) => ended));
    rmSync(root, { recursive: true, force: true });
  };
  const at = (name) => files.path(`${paths.pki}/${name}`);
  const [clientUrl, peerUrl] = [clientPort, peerPort].map((each) => `http://127.0.0.1:${each}`);

  start(join(etcd, 'etcd'), {
    'data-dir': join(root, 'etcd'),
    'listen-client-urls': clientUrl,
    'advertise-client-urls': clientUrl,
    'listen-peer-urls': peerUrl,
    'initial-advertise-peer-urls': peerUrl,
    'initial-cluster': `default=${peerUrl}`,
    'unsafe-no-fsync': true,
  });
  start(join(kubernetes, 'kube-apiserver'), {
    'etcd-servers': clientUrl,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'secure-port': port,
    'endpoint-reconciler-type': 'none',
    // Webhooks are called at their endpoints, of which there are none, so nothing leaves loopback.
    'enable-aggregator-routing': true,
    'service-cluster-ip-range': '10.96.0.0/24',
    'allow-privileged': true,
    'authorization-mode': 'RBAC',
    'client-ca-file': at('ca.crt'),
    'tls-cert-file': at('server.crt'),
    'tls-private-key-file': at('server.key'),
    'service-account-issuer': 'https://issuer.example.com',
    'service-account-key-file': at('sa.key'),
    'service-account-signing-key-file': at('sa.key'),
  });
  try {
    await until(() => api.get('/apis/rbac.authorization.k8s.io/v1/clusterroles/view'));
    start(join(kubernetes, 'kube-controller-manager'), {
      kubeconfig: files.path(paths.agentKubeconfig),
      controllers: ['clusterrole-aggregation-controller', 'serviceaccount-controller', ...moreControllers].join(','),
      'leader-elect': false,
      'secure-port': 0,
    });
    await until(() => api.get('/api/v1/namespaces/default/serviceaccounts/default'));
  } catch (cause) {
    const ending = readFileSync(join(root, 'log'), 'utf8').slice(-3_000);
    await stop();
    throw new Error(`The control plane did not start:\n${ending}`, { cause });
  }

  const host = { root, toolPath: (tool) => (tool === 'helm' ? helm : join(kubernetes, tool)) };
  const config = { cluster: { region: 'us-east-1', kubernetesVersion: NEWEST_KUBERNETES_VERSION, mirror } };
  const agent = { ...agentContext(host, { instanceId: 'i-0member' }, config), log: () => {} };
  return { agent, api, ca, connect, stop };
}
