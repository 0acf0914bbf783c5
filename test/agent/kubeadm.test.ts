// The real kubeadm judges what a member writes. It runs in namespaces of its own, with a folder as its root.

import { spawnSync } from 'node:child_process';
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { agentContext } from '../../lib/agent/base/context';
import { paths } from '../../lib/agent/base/paths';
import { certificateExpiries, prepareCredentials, renewCertificates } from '../../lib/agent/components/certificates';
import { ensureServingCertificate, writeManifest, writeSettings } from '../../lib/agent/components/files';
import { keepWayBack, takeWayBack } from '../../lib/agent/components/way-back';
import { writeEtcdPod } from '../../lib/agent/etcd/pod';
import { initPhase } from '../../lib/agent/kubernetes/control-plane-files';
import { newPki, newUserCa } from '../../lib/pki/cluster-pki';
import type { Pki } from '../../lib/protocol/machine-config';
import { Bucket } from '../../lib/store/bucket/bucket';
import { ensureKubernetes } from '../../local-cloud/tools';
import { AWKWARD, fakeHost, identity, memberConfig } from './fixtures';

const DAY = 86_400_000;
const hasNamespaces = spawnSync('unshare', ['-Urn', 'true']).status === 0;

(hasNamespaces ? describe : describe.skip)('a member (needs user namespaces)', () => {
  const restartStaticPod = jest.fn();
  const host = fakeHost({ restartStaticPod, toolPath: (tool) => join(host.root, tool) });
  const values = {
    etcdQuotaMiB: 2048,
    certSans: ['api.example.com'],
    controllerManagerArgs: {},
    schedulerArgs: {},
    oidc: { issuerUrl: 'https://id.example.com', clientId: 'no' },
    auditPolicy: 'apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata}]\n',
    apiServerArgs: { 'event-ttl': '168h', profiling: 'true', 'oidc-username-prefix': AWKWARD },
  };
  const settings = { formatVersion: 1, values, revisions: { certSans: 'first', auditPolicy: 'first' } };
  const agent = agentContext(host, identity, memberConfig(), new Bucket('unused'));
  const commandOf = async (pod: string) =>
    parse(await agent.files.text(`${paths.manifests}/${pod}.yaml`)).spec.containers[0].command;
  const members = [{}, {}, {}];
  let pki: Pki;

  beforeAll(async () => {
    agent.log = () => {};
    const script = `#!/bin/sh\nexec unshare -Urn ${await ensureKubernetes()}/kubeadm "$@"\n`;
    await agent.files.write('/kubeadm', script, 0o755);
    pki = await newPki((await newUserCa()).certificate);
    agent.bucket.readJson = async (key) => (key.endsWith('pki.json') ? pki : { members });
    await writeSettings(agent, settings);
    await prepareCredentials(agent);
  }, 600_000);

  test('its configuration passes `kubeadm config validate`', async () => {
    expect(await agent.kubeadm(['config', 'validate', `--config=${paths.kubeadmConfig}`])).toBe('ok\n');
  });

  test("its API server's certificate comes from the cluster's CA, with every name", async () => {
    const certificate = new X509Certificate(await agent.files.text(`${paths.pki}/apiserver.crt`));
    expect(certificate.verify(new X509Certificate(pki.ca.certificate).publicKey)).toBe(true);
    for (const name of ['api.example.com', 'api.slipway.internal', identity.address]) {
      expect(certificate.subjectAltName).toContain(name);
    }
  });

  test("its kubelet starts with a node's certificate, behind a link that it can renew", async () => {
    const pem = await agent.files.text(paths.kubeletCertificate);
    const certificate = new X509Certificate(pem);
    expect(certificate.subject).toBe(`O=system:nodes\nCN=system:node:${identity.instanceId}`);
    expect(certificate.checkPrivateKey(createPrivateKey(pem))).toBe(true);
    expect(lstatSync(agent.files.path(paths.kubeletCertificate)).isSymbolicLink()).toBe(true);
  });

  test("the user's flags win, and stay text", async () => {
    await initPhase(agent, ['control-plane', 'all']);
    const command = await commandOf('kube-apiserver');
    expect(command).toEqual(
      expect.arrayContaining([
        '--event-ttl=168h',
        '--oidc-client-id=no',
        `--oidc-username-prefix=${AWKWARD.replaceAll('$', '$$$$')}`,
      ]),
    );
    expect(
      command.filter((flag: string) => /^--(profiling|service-account-issuer|client-ca-file)=/.test(flag)).sort(),
    ).toEqual([
      '--client-ca-file=/etc/kubernetes/apiserver/client-ca.crt',
      '--profiling=true',
      '--service-account-issuer=https://issuer.example.com/demo',
    ]);
  });

  test('with peers, its API server has a shutdown delay, and the kubelet gives it the time', async () => {
    await initPhase(agent, ['control-plane', 'apiserver']);
    const { spec } = parse(await agent.files.text(paths.apiServerManifest));
    expect(spec.containers[0].command).toContain('--shutdown-delay-duration=50s');
    expect(spec.terminationGracePeriodSeconds).toBe(80);
  });

  test('its etcd is named after the member, and cannot start empty unless it founds', async () => {
    await writeEtcdPod(agent, 2, 'existing', [{ name: 'control-plane-2', address: '10.0.64.10' }]);
    expect(await commandOf('etcd')).toEqual(
      expect.arrayContaining([
        '--name=control-plane-1',
        '--data-dir=/var/lib/etcd/data',
        '--initial-cluster=control-plane-1=https://10.0.32.10:2380,control-plane-2=https://10.0.64.10:2380',
        '--initial-cluster-state=existing',
      ]),
    );
  });

  test.each([
    ['20 days before they expire', 345],
    ['a day after they expired', 366],
  ])('certificates are listed, and renewed with no API %s', async (_, days) => {
    const names = (await certificateExpiries(agent)).map(({ name }) => name);
    expect(names).toEqual(
      expect.arrayContaining(['ca.crt', 'apiserver.crt', 'etcd/peer.crt', 'scheduler.conf', 'user-ca.crt']),
    );
    const read = () =>
      Promise.all(
        [`${paths.pki}/apiserver.crt`, `${paths.pki}/etcd/peer.crt`, paths.agentKubeconfig].map((path) =>
          agent.files.text(path),
        ),
      );
    const before = await read();
    restartStaticPod.mockClear();

    expect(await renewCertificates(agent)).toBe(false);
    expect(await renewCertificates(agent, new Date(Date.now() + days * DAY))).toBe(true);
    expect((await read()).filter((text) => before.includes(text))).toEqual([]);
    expect(restartStaticPod).toHaveBeenCalledWith('kube-apiserver');
  });

  test('a change makes a new certificate and restarts the pod, and one that was never proven is put back whole', async () => {
    await writeManifest(agent, 'kube-apiserver');
    const watched = [
      paths.apiServerManifest,
      `${paths.pki}/apiserver.crt`,
      `${paths.pki}/apiserver.key`,
      `${paths.apiServerFiles}/audit-policy.yaml`,
      paths.kubeadmConfig,
      paths.componentSettings,
    ];
    const read = () => Promise.all(watched.map((path) => agent.files.text(path)));
    const before = await read();

    await keepWayBack(agent);
    const changed = { ...values, certSans: ['new.example.com'], auditPolicy: 'other' };
    await writeSettings(agent, { ...settings, values: changed, revisions: { certSans: 'next', auditPolicy: 'next' } });
    await ensureServingCertificate(agent);
    await writeManifest(agent, 'kube-apiserver');
    const after = await read();
    expect(after.filter((text) => before.includes(text))).toEqual([]);
    expect(new X509Certificate(after[1]).subjectAltName).toContain('new.example.com');

    await takeWayBack(agent);
    expect(await read()).toEqual(before);
  });

  test('after a reboot it keeps its certificates', async () => {
    const before = await agent.files.text(`${paths.pki}/apiserver.crt`);
    await agent.files.write(paths.kubeletKubeconfig, 'what the kubelet wrote');
    await prepareCredentials(agent);
    expect(await agent.files.text(`${paths.pki}/apiserver.crt`)).toBe(before);
    const { subject } = new X509Certificate(await agent.files.text(paths.kubeletCertificate));
    expect(subject).toContain(`system:node:${identity.instanceId}`);
  });
});
